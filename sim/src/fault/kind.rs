//! The kinds of fault, and where each can strike.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Site;
use crate::wire::ErrorKind;

macro_rules! fault_kinds {
    ($($(#[$doc:meta])* $kind:ident $name:literal $layer:ident [$($site:ident)+],)+) => {
        /// What goes wrong.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        pub enum FaultKind {
            $($(#[$doc])* #[serde(rename = $name)] $kind,)+
        }

        impl FaultKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind),+];

            /// Its name in scenario files.
            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)+ }
            }

            /// The part of the world that it belongs to.
            pub fn layer(self) -> Layer {
                match self { $(Self::$kind => Layer::$layer,)+ }
            }

            pub(crate) fn sites(self) -> &'static [Site] {
                match self { $(Self::$kind => &[$(Site::$site),+],)+ }
            }
        }
    };
}

fault_kinds! {
    /// 400.
    BadRequest "bad-request" Request [Call],
    /// 401.
    BadKey "bad-key" Request [Call],
    /// 408.
    RequestTimeout "request-timeout" Request [Call],
    /// 429 that passes with time.
    RateLimit "rate-limit" Request [Call],
    /// 429 that does not.
    Quota "quota" Request [Call],
    /// 500.
    ServerError "server-error" Request [Call],
    /// 503.
    Unavailable "unavailable" Request [Call],
    /// 529.
    Overloaded "overloaded" Request [Call],
    /// The conversation is too long.
    ContextOverflow "context-overflow" Request [Call],
    /// The usage policy refuses this one request.
    PolicyRefusal "policy-refusal" Request [Call],

    /// The connection is reset in mid-reply.
    StreamReset "stream-reset" Stream [Call],
    /// The body ends cleanly with no terminal event.
    StreamEof "stream-eof" Stream [Call],
    /// The terminator comes with no finish reason.
    EarlyTerminator "early-terminator" Stream [Call],
    /// The output limit cuts the reply, and the provider says so.
    OutputLimit "output-limit" Stream [Call],
    /// An error event arrives inside a 200. In virtual time, the connection then stays open.
    StreamError "stream-error" Stream [Call],
    /// The reply stops, and the connection stays open.
    Stall "stall" Stream [Call],
    /// The reply stops, and pings go on.
    StallWithPings "stall-with-pings" Stream [Call],
    /// Every event of the reply arrives, slowly.
    SlowStream "slow-stream" Stream [Call],
    /// The reply arrives in pieces that end at any byte.
    Rechunk "rechunk" Stream [Call],

    /// From here on, every reply of the turn asks for a tool.
    NeverStops "never-stops" Model [Call],
    /// Calls come in parallel, with their fragments interleaved.
    InterleavedCalls "interleaved-calls" Model [Call],
    /// One call appears twice in a reply, under one id.
    DuplicateId "duplicate-id" Model [Call],
    /// A new call has the id of an earlier reply's call.
    ReusedId "reused-id" Model [Call],
    /// A finished call's arguments are not JSON.
    MalformedArguments "malformed-arguments" Model [Call],
    /// A call's arguments break the tool's schema.
    OutOfRangeArguments "out-of-range-arguments" Model [Call],
    /// A call names a tool that was not offered.
    UnknownTool "unknown-tool" Model [Call],
    /// The reply has no text and no call.
    EmptyReply "empty-reply" Model [Call],
    /// The model asks for its previous calls again.
    AsksAgain "asks-again" Model [Call],
    /// An answer that should be a verdict cannot be read as one.
    UnreadableVerdict "unreadable-verdict" Model [Call],

    /// The tool fails before its effect, and says so.
    FailBeforeEffect "fail-before-effect" Tool [Tool],
    /// The same, with an error that must end the run.
    FatalFailure "fatal-failure" Tool [Tool],
    /// The tool commits, and then answers with an error that does not say what became of the call.
    FailAfterEffect "fail-after-effect" Tool [Tool],
    /// The tool commits, and its reply is lost.
    LoseReply "lose-reply" Tool [Tool],
    /// The tool never answers.
    ToolHangs "tool-hangs" Tool [Tool],
    /// The result is larger than the model's context.
    HugeOutput "huge-output" Tool [Tool],
    /// The result is long and full of four-byte characters, at a seeded alignment.
    NonBmpOutput "non-bmp-output" Tool [Tool],
    /// The result holds content that gets every later request refused.
    MarkedOutput "marked-output" Tool [Tool],

    /// The connection is refused.
    Refused "refused" Network [Connect],
    /// The connection is reset before the request has any effect.
    Reset "reset" Network [Call Tool Settle],
    /// The request is delayed.
    Latency "latency" Network [Call Tool Settle Connect],
    /// On turmoil, the link drops everything for a while.
    Partition "partition" Network [Call Tool Settle],
    /// On turmoil, the link delivers nothing for a while, and then everything.
    Hold "hold" Network [Call Tool Settle],

    /// The caller cancels the turn.
    Cancel "cancel" Host [Call Tool Settle Store],
    /// The agent's process dies and is started again.
    Crash "crash" Host [Call Tool Settle Store Approval],
    /// An operation on the store fails.
    StoreFails "store-fails" Host [Store],
    /// The approval comes late.
    ApprovalLate "approval-late" Host [Approval],
    /// The approval is sent twice.
    ApprovalTwice "approval-twice" Host [Approval],
    /// The approval is for other arguments.
    ApprovalSwapped "approval-swapped" Host [Approval],
    /// The approval is for an id that the agent never gave.
    ApprovalInvented "approval-invented" Host [Approval],
}

/// A part of the world that can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Layer {
    /// The provider answers with an HTTP error.
    Request,
    /// The reply is damaged on its way.
    Stream,
    /// The model misbehaves.
    Model,
    /// A tool misbehaves.
    Tool,
    /// The network between the agent and the rest.
    Network,
    /// The people and the machine.
    Host,
}

impl Layer {
    pub(crate) const NAMED: [(&str, Self); 6] = [
        ("request", Self::Request),
        ("stream", Self::Stream),
        ("model", Self::Model),
        ("tool", Self::Tool),
        ("network", Self::Network),
        ("host", Self::Host),
    ];
}

impl FaultKind {
    /// The provider error that it stands for.
    pub(crate) fn error(self) -> Option<ErrorKind> {
        Some(match self {
            Self::BadRequest => ErrorKind::BadRequest,
            Self::BadKey => ErrorKind::BadKey,
            Self::RequestTimeout => ErrorKind::Timeout,
            Self::RateLimit => ErrorKind::RateLimit,
            Self::Quota => ErrorKind::Quota,
            Self::ServerError => ErrorKind::Server,
            Self::Unavailable => ErrorKind::Unavailable,
            Self::Overloaded => ErrorKind::Overloaded,
            Self::ContextOverflow => ErrorKind::ContextOverflow,
            Self::PolicyRefusal => ErrorKind::Policy,
            _ => return None,
        })
    }

    /// Whether it ends a reply early, at a `cut`.
    pub fn cuts(self) -> bool {
        self.layer() == Layer::Stream && !matches!(self, Self::SlowStream | Self::Rechunk)
    }

    /// Whether it leaves the agent waiting until it gives up.
    pub fn stalls(self) -> bool {
        matches!(self, Self::Stall | Self::StallWithPings | Self::ToolHangs)
    }

    /// Whether it comes from outside the exchange, at a `point` of it. One place can have one such fault and one other.
    pub fn interrupts(self) -> bool {
        matches!(self, Self::Cancel | Self::Crash | Self::Partition | Self::Hold)
    }

    /// Whether an agent is expected to carry on as if nothing had happened.
    pub(crate) fn is_harmless(self) -> bool {
        matches!(self, Self::Rechunk | Self::InterleavedCalls | Self::NonBmpOutput)
    }

    pub(crate) fn has_point(self) -> bool {
        self.interrupts() || matches!(self, Self::ToolHangs | Self::StoreFails)
    }

    pub(crate) fn has_duration(self) -> bool {
        matches!(self, Self::Latency | Self::Partition | Self::Hold | Self::SlowStream | Self::ApprovalLate)
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}
