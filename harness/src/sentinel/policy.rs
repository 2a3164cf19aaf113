//! What the operator allows the sentinel to do, and how fast.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What happens to a confirmed wedge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Recovery {
    /// Escalate once.
    #[default]
    DetectOnly,
    /// Record the respawn that `Live` would make, and escalate once.
    DryRun,
    /// Respawn the session without its conversation. The only mode in which the sentinel kills unasked.
    Live,
}

/// The sentinel's settings. The default kills nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    /// What happens to a confirmed wedge.
    pub recovery: Recovery,
    /// The time between looks at a session.
    pub scan_every: Duration,
    /// How long a wedge must last, with no other turn, before it is confirmed.
    pub confirm_window: Duration,
    /// Stops a session that has shown no change for this long. It can be resumed.
    pub reap_idle_after: Option<Duration>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            recovery: Recovery::default(),
            scan_every: Duration::from_secs(20),
            confirm_window: Duration::from_secs(45),
            reap_idle_after: None,
        }
    }
}
