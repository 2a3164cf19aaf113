//! The two things that end a turn from outside: a cancel, and the time ceiling.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::{Outcome, StopReason};

#[derive(Clone, Copy)]
pub(crate) struct Interrupt<'a> {
    cancel: &'a CancellationToken,
    started: Instant,
    max_time: Option<Duration>,
}

impl<'a> Interrupt<'a> {
    pub(crate) fn new(cancel: &'a CancellationToken, max_time: Option<Duration>) -> Self {
        Self { cancel, started: Instant::now(), max_time }
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.max_time.map_or(Duration::MAX, |most| most.saturating_sub(self.started.elapsed()))
    }

    /// Fails if nothing new may start.
    pub(crate) fn check(&self) -> Result<(), Outcome> {
        if self.cancel.is_cancelled() {
            return Err(Outcome::Cancelled);
        }
        if self.time_left().is_zero() {
            return Err(StopReason::TimeCeiling.into());
        }
        Ok(())
    }

    /// Runs `work` until it is interrupted. Work that is interrupted already never starts.
    pub(crate) async fn guard<T>(&self, work: impl Future<Output = T>) -> Result<T, Outcome> {
        self.check()?;
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(Outcome::Cancelled),
            () = self.out_of_time() => Err(StopReason::TimeCeiling.into()),
            done = work => Ok(done),
        }
    }

    async fn out_of_time(&self) {
        match self.max_time {
            Some(_) => sleep(self.time_left()).await,
            None => std::future::pending().await,
        }
    }
}
