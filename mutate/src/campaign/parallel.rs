//! Runs checks side by side.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};
use std::thread::ScopedJoinHandle;

use crate::error::Result;

/// How many processes run at once. Plain tests often wait, so they have lanes of their own.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub(super) scenarios: NonZeroUsize,
    /// One, as under cargo, unless the project allows more: two that fought over a port would look like a kill.
    pub(super) plain: NonZeroUsize,
}

/// The results of `work` on each item, in no order; or an error that one of them gave.
pub(super) fn in_parallel<T, R: Send>(
    items: impl Iterator<Item = T> + Send,
    lanes: NonZeroUsize,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let items = Mutex::new(Some(items));
    let items = || items.lock().unwrap_or_else(PoisonError::into_inner);
    let worker = || {
        let claimed = std::iter::from_fn(|| items().as_mut()?.next());
        claimed.map(&work).collect::<Result<Vec<_>>>().inspect_err(|_| *items() = None)
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..lanes.get()).map(|_| scope.spawn(worker)).collect();
        Ok(workers.into_iter().map(joined).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    })
}

/// Runs both at once.
pub(super) fn beside<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let second = scope.spawn(second);
        (first(), joined(second))
    })
}

fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
