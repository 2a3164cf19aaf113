//! How often to try again, and how long to wait first.

use std::time::Duration;

use serde::Deserialize;

use crate::digest::digest;

/// The one retry budget. Nothing below the agent retries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    /// Attempts after the first, for each model call and for each question about a lost effect. Default 2.
    pub retries: u32,
    /// The first back-off. It doubles each time, and jitter takes off up to a quarter. Default 500 ms.
    #[serde(with = "humantime_serde")]
    pub backoff: Duration,
    /// The longest back-off. A provider that asks for a longer wait fails the call at once. Default 2 minutes.
    #[serde(with = "humantime_serde")]
    pub max_wait: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self { retries: 2, backoff: Duration::from_millis(500), max_wait: Duration::from_secs(120) }
    }
}

impl Retry {
    /// The wait after failed attempt number `attempt`, counted from 0. Callers with different `salt` spread out.
    pub(crate) fn backoff_after(&self, attempt: u32, salt: &str) -> Duration {
        let full = self.backoff.saturating_mul(2u32.saturating_pow(attempt)).min(self.max_wait);
        let jitter = digest(&[salt, &attempt.to_string()]) as u8;
        full - full / 1024 * u32::from(jitter)
    }
}
