//! What the world saw of a sentinel, and of the terminal sessions under it.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use super::{excerpt, spoken};
use crate::scenario::values::name_of;
use crate::scenario::{Breakage, Recovery, Refresh, View};

/// One thing that happened to a watched session.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "act", rename_all = "kebab-case")]
pub enum Watch {
    /// The session is running, in its first conversation, and under watch.
    Began {
        /// What the sentinel sees of it.
        view: View,
        /// Its agent is the careless one, which makes no promises.
        careless: bool,
        /// What the sentinel may do about a wedge.
        recovery: Recovery,
        /// When the reaper may stop it.
        reap_idle_after: Option<Duration>,
    },
    /// A turn has ended, or other lines have appeared, in the sentinel's view.
    Shown {
        /// What can be told from it.
        sign: Sign,
    },
    /// The provider stops refusing the conversation.
    Healed,
    /// The session is stopped, and its resume entry saved.
    Killed,
    /// Its resume entry is cleared.
    ResumeCleared,
    /// It is started.
    Spawned {
        /// With its old conversation.
        resumed: bool,
        /// It is given a first message.
        followed_up: bool,
    },
    /// The machine fails to do what the sentinel asks.
    Broke {
        /// What that was.
        what: Breakage,
    },
    /// The sentinel writes a line of its audit log.
    Logged(Logged),
    /// An escalation reaches a person.
    Paged {
        /// The kind of wedge that it names.
        kind: String,
    },
    /// The refresh route answers.
    Answered {
        /// What was asked.
        request: Refresh,
        /// The HTTP status, or 0 for no answer.
        status: u16,
        /// The body's `fresh`.
        fresh: Option<bool>,
    },
    /// The run is over.
    Ended,
}

/// What the end of a turn tells someone who sees only the session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sign {
    /// An answer, or a failure that is not the conversation's fault.
    NoRejection,
    /// The known error about thinking blocks.
    ThinkingBlock,
    /// The known policy rejection.
    Policy,
    /// A lasting rejection in other words.
    OtherRejection,
}

/// A line of a sentinel's audit log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Logged {
    /// Its `event`, such as `confirmed`.
    pub name: String,
    /// Its `kind`.
    pub kind: String,
    /// The messages that it reports as dropped.
    pub dropped: Vec<String>,
}

impl Watch {
    pub(super) fn actor(&self) -> &'static str {
        match self {
            Self::Began { .. } | Self::Shown { .. } | Self::Ended => "terminal",
            Self::Healed => "provider",
            Self::Broke { .. } => "FAULT",
            _ => "sentinel",
        }
    }
}

impl fmt::Display for Watch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Began { view, careless, recovery, reap_idle_after } => {
                let agent = if *careless { "a careless agent" } else { "the agent" };
                write!(out, "runs {agent}, watched by its {} in {} mode", name_of(view), name_of(recovery))?;
                reap_idle_after.map_or(Ok(()), |limit| write!(out, ", and reaped after {}", spoken(limit)))
            }
            Self::Shown { sign } => write!(out, "shows {}", name_of(sign)),
            Self::Healed => write!(out, "stops refusing the conversation"),
            Self::Killed => write!(out, "KILLS the session, which saves its resume entry"),
            Self::ResumeCleared => write!(out, "clears the resume entry"),
            Self::Spawned { resumed: true, .. } => write!(out, "spawns the session with its old conversation"),
            Self::Spawned { .. } => write!(out, "spawns the session with a NEW conversation"),
            Self::Broke { what } => write!(out, "the {} fails", name_of(what)),
            Self::Logged(line) => write!(out, "logs {} ({})", excerpt(&line.name, 30), excerpt(&line.kind, 30)),
            Self::Paged { kind } => write!(out, "tells a person of {}", excerpt(kind, 30)),
            Self::Answered { request, status, .. } => {
                write!(out, "answers {status} to a refresh ({})", name_of(request))
            }
            Self::Ended => write!(out, "is left as it is"),
        }
    }
}
