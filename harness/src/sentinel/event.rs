//! The lines of the audit log.

use std::time::SystemTime;

use serde::Serialize;

use super::seam::SessionName;

/// One transition of one session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Event {
    /// When it happened.
    #[serde(with = "humantime_serde")]
    pub at: SystemTime,
    /// The session that it happened to.
    pub session: SessionName,
    /// The kind of wedge that the session has, or `none`.
    pub kind: String,
    /// What happened.
    #[serde(flatten)]
    pub transition: Transition,
}

/// What happened to a session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Transition {
    /// It looks wedged, and the confirm window has opened.
    Suspected,
    /// It stayed wedged through the window.
    Confirmed,
    /// It made progress or ended, so the case is closed.
    Cleared,
    /// `live` would have respawned it now.
    WouldRespawn,
    /// A refresh was accepted over HTTP.
    RefreshRequested {
        /// The caller's reason.
        reason: Option<String>,
    },
    /// It is about to be killed and started again.
    Respawning {
        /// The conversation will not be resumed.
        fresh: bool,
        /// Messages that it never answered, and that nobody will send again.
        dropped: Vec<String>,
    },
    /// It is running again.
    Respawned,
    /// It needs a person.
    Escalated {
        /// Why the sentinel can do no more.
        cause: String,
    },
    /// The escalation was not delivered. It is tried again at each scan.
    EscalationFailed {
        /// What went wrong.
        error: String,
    },
    /// It is idle, and about to be stopped.
    Reaping,
    /// It is idle, and `live` would have stopped it.
    WouldReap,
    /// It can't be observed, so nothing is decided about it for now.
    Unreadable {
        /// What went wrong.
        error: String,
    },
}
