//! The wall clock. Waits and timeouts use tokio's clock instead.

use std::time::SystemTime;

/// Tells the date, for the expiry of capabilities and for a `Retry-After` that is a date.
pub trait Clock: Send + Sync {
    /// The present moment.
    fn now(&self) -> SystemTime;
}

impl<F: Fn() -> SystemTime + Send + Sync> Clock for F {
    fn now(&self) -> SystemTime {
        self()
    }
}

/// The operating system's clock.
#[derive(Debug, Clone, Copy)]
pub struct SystemClock;

impl Clock for SystemClock {
    #[expect(clippy::disallowed_methods, reason = "this is the clock that production supplies")]
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }
}
