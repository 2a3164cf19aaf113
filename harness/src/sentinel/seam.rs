//! Everything that the sentinel needs from the machine around it.

use std::time::SystemTime;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use super::classify::Observation;
use super::event::Event;

/// The sessions under watch. Calls for one session never overlap.
pub trait Sessions {
    /// Names every session that may be watched and started, running or not. Asked once.
    fn list(&self) -> Vec<SessionName>;

    /// Looks at a session. `None` means that it is not running.
    fn observe(&self, session: &SessionName) -> impl Future<Output = io::Result<Option<Observation>>>;

    /// Saves the session's resume entry, and stops the session if it is running.
    fn kill(&self, session: &SessionName) -> impl Future<Output = io::Result<()>>;

    /// Forgets the resume entry, so that the next spawn starts a new conversation.
    fn clear_resume(&self, session: &SessionName) -> impl Future<Output = io::Result<()>>;

    /// Starts the session, resuming its conversation if it has a resume entry, and then sends it `follow_up`.
    fn spawn(&self, session: &SessionName, follow_up: Option<&str>) -> impl Future<Output = io::Result<()>>;
}

/// What outlasts the sentinel's process, and the way to a person.
pub trait Records {
    /// The time of day.
    fn now(&self) -> SystemTime;

    /// Appends to the audit log.
    fn audit(&self, event: &Event);

    /// Tells a person.
    fn escalate(&self, event: &Event) -> impl Future<Output = io::Result<()>>;

    /// The times last saved for this session.
    fn refreshes(&self, session: &SessionName) -> Vec<SystemTime>;

    /// Durably replaces the times of the session's recent refreshes.
    fn save_refreshes(&self, session: &SessionName, times: Vec<SystemTime>) -> io::Result<()>;
}

/// From 1 to 200 ASCII letters, digits, `-` and `_`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SessionName(String);

impl SessionName {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SessionName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        if (1..=200).contains(&name.len()) && name.chars().all(allowed) {
            Ok(Self(name))
        } else {
            Err("a session name has 1 to 200 letters, digits, `-` and `_`")
        }
    }
}

impl fmt::Display for SessionName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
