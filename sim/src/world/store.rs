//! Faults and delays for an agent's own store, which the agent's seat routes through the world.

use std::time::Duration;

use super::Session;
use crate::chance::fingerprint;
use crate::fault::{Point, Site};
use crate::trace::EventKind;

/// The store failed. The operation may have been carried out all the same.
#[derive(Debug, thiserror::Error)]
#[error("the store failed")]
pub struct StoreFailure;

impl Session {
    /// Carries out one operation on the agent's store. The world may delay it, fail it, or crash on either side of it.
    pub async fn store<T>(&self, operation: &str, apply: impl Future<Output = T>) -> Result<T, StoreFailure> {
        let here = self.visit(Site::Store);
        let (failure, interruption) = (self.strike(here, &|_| true), self.interruption(here));
        self.reach(Point::Before, interruption).await;
        // tokio's queue is first in, first out, so only a delay lets two operations swap.
        self.work(Duration::from_millis(fingerprint((self.world.seed(), here)) % 3)).await;
        let applied = failure.is_none_or(|failure| !failure.strikes(Point::Before));
        let result = if applied { Some(apply.await) } else { None };
        self.record_at(here, EventKind::Stored { operation: operation.to_owned(), applied, failed: failure.is_some() });
        self.reach(Point::During, interruption).await;
        self.set_off(Point::After, interruption);
        result.filter(|_| failure.is_none()).ok_or(StoreFailure)
    }
}
