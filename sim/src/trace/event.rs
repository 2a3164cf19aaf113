//! What the world saw.

use std::time::Duration;

use bytes::Bytes;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::Watch;
use crate::fault::{Fault, FaultKind};
use crate::subject::{Input, Outcome};
use crate::wire::{ErrorKind, Protocol, Reply};

/// One line of a trace.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Event {
    /// The time since the run began.
    #[serde(rename = "at_ms", serialize_with = "milliseconds")]
    pub at: Duration,
    /// The session, from 1.
    pub session: u32,
    /// The session's turn that caused it, from 1, even if that turn is over.
    pub turn: u32,
    /// What happened.
    #[serde(flatten)]
    pub kind: EventKind,
}

/// What happened.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum EventKind {
    /// The host calls the agent.
    Input {
        /// The conversation that it continues.
        conversation: u32,
        /// With what.
        input: Input,
    },
    /// The agent returns, and the turn goes on: it waits for a person, or has answered a decision that was not due.
    Returned(Outcome),
    /// The turn is over.
    TurnEnded(Outcome),
    /// A fault fires.
    Fault(Fault),
    /// A cancellation reaches a turn in progress.
    Cancelled,
    /// The agent's process dies.
    Crashed,
    /// A connection could not be made.
    Unreachable {
        /// To where.
        host: String,
    },
    /// A request is for nothing that the world has.
    Unrouted {
        /// Its method and path.
        request: String,
    },
    /// A request reaches the provider.
    Asked(Asked),
    /// The provider answers with an error.
    Rejected(Rejected),
    /// The provider has sent all that it will send of a reply.
    Replied(Replied),
    /// A request to the provider ends with its connection.
    Dropped {
        /// Which.
        #[serde(flatten)]
        attempt: AttemptId,
        /// The agent left; otherwise the network broke.
        by_agent: bool,
        /// Part of a reply had been sent.
        began: bool,
    },
    /// A request reaches a tool.
    ToolStarted(ToolStarted),
    /// A line in the ledger: the tool's effect is durable, whether or not the agent hears of it.
    Effect {
        /// The tool request, counted in its turn.
        number: u32,
    },
    /// The tool has done all that it will do.
    ToolEnded {
        /// The tool request, counted in its turn.
        number: u32,
        /// How.
        end: ToolEnd,
    },
    /// The agent asks what became of an idempotency key.
    Settled {
        /// The key.
        key: String,
        /// Its effect happened. Otherwise it never will.
        committed: bool,
    },
    /// The agent uses its store.
    Stored {
        /// The agent's name for the operation.
        operation: String,
        /// The store carried it out.
        applied: bool,
        /// The agent was told of a failure.
        failed: bool,
    },
    /// Something happens to a session under a sentinel's watch.
    Watch(Watch),
    /// The world ends the run.
    Halted(Halt),
}

/// One try of one logical model call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct AttemptId {
    /// The logical call, counted in its turn.
    pub call: u32,
    /// The try, from 1.
    pub attempt: u32,
}

/// A request to the provider.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Asked {
    /// Which.
    #[serde(flatten)]
    pub id: AttemptId,
    /// Its protocol.
    pub protocol: Protocol,
    /// The model that it names.
    pub model: String,
    /// It asks for a stream.
    pub stream: bool,
    /// It lets the model call a tool.
    pub offers_tools: bool,
    /// Counts the turn's distinct pairs of system prompt and latest user message, so it tells sub-agents apart.
    pub topic: u32,
    /// How many replies follow the latest user message.
    pub step: u32,
    /// What the provider counts as its input.
    pub input_tokens: u64,
    /// The results that it holds for the latest reply with calls.
    pub results: Vec<SentResult>,
    /// The body.
    #[serde(serialize_with = "text")]
    pub body: Bytes,
}

/// A call and its result, as the agent tells them to the model.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct SentResult {
    /// The call's id.
    pub call_id: String,
    /// The call's arguments.
    pub arguments: String,
    /// They have every field that the tool's schema requires. Only worked out once a reply has been damaged.
    #[serde(skip)]
    pub arguments_suffice: bool,
    /// The result.
    pub text: String,
    /// The protocol's own mark of a failure is set.
    pub is_error: bool,
}

/// An error from the provider.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Rejected {
    /// Of which request.
    #[serde(flatten)]
    pub id: AttemptId,
    /// The HTTP status. A refusal on Messages has 200.
    pub status: u16,
    /// What it means.
    pub error: ErrorKind,
    /// The request's content is the cause, so every request with that content gets the same.
    pub caused: bool,
    /// Its words.
    pub message: String,
    /// The valid wait that it asks for.
    #[serde(rename = "retry_after_ms", serialize_with = "optional_milliseconds")]
    pub retry_after: Option<Duration>,
}

/// A reply from the provider.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Replied {
    /// To which request.
    #[serde(flatten)]
    pub id: AttemptId,
    /// What the model meant.
    pub reply: Reply,
    /// The fault that kept the agent from getting that: a cut, or malformed arguments.
    pub damage: Option<FaultKind>,
    /// The bytes that were sent.
    #[serde(serialize_with = "text")]
    pub body: Bytes,
}

/// A request to run a tool.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct ToolStarted {
    /// Which, counted in its turn.
    pub number: u32,
    /// The tool.
    pub tool: String,
    /// The arguments. Text that is not JSON is a string.
    pub arguments: Value,
    /// The idempotency key.
    pub key: Option<String>,
}

/// How a tool request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ToolEnd {
    /// With its result.
    Succeeded,
    /// With the result of an earlier request that had the same key.
    Replayed,
    /// With a verified failure before the effect.
    FailedBeforeEffect,
    /// The same, and the run must end.
    Fatal,
    /// With no answer, or one that says nothing, so the agent cannot know whether the effect happened.
    Unanswered,
}

/// Why the world ended a run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "cause", rename_all = "kebab-case")]
pub enum Halt {
    /// A turn used more model calls, or did more of anything, than the cap allows.
    Runaway,
    /// A command's run went on for longer than the cap allows.
    OutOfTime {
        /// The cap.
        #[serde(rename = "after_ms", serialize_with = "milliseconds")]
        after: Duration,
    },
    /// The agent did nothing for too long.
    Hang {
        /// For how long.
        #[serde(rename = "waited_ms", serialize_with = "milliseconds")]
        waited: Duration,
        /// A stalled reply or tool kept it waiting.
        stalled: bool,
    },
    /// The agent, or a task that it spawned, panicked.
    Panic {
        /// With these words.
        message: String,
    },
}

fn milliseconds<S: Serializer>(duration: &Duration, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_u64(duration.as_millis() as u64)
}

fn optional_milliseconds<S: Serializer>(duration: &Option<Duration>, out: S) -> Result<S::Ok, S::Error> {
    duration.map(|duration| duration.as_millis() as u64).serialize(out)
}

fn text<S: Serializer>(bytes: &Bytes, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&String::from_utf8_lossy(bytes))
}
