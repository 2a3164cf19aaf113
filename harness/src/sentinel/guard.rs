//! Admits refreshes: one at a time for each session, and only so many.

use std::io;
use std::time::Duration;

use tokio::sync::Notify;

use super::seam::{Records, SessionName};
use crate::lock::Lock;

const REFRESHES_MAX: usize = 5;
const PERIOD: Duration = Duration::from_secs(600);

/// How to bring a session back.
pub(super) struct Order {
    pub fresh: bool,
    pub follow_up: Option<String>,
    pub reason: Option<String>,
}

/// Why a refresh will not happen.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("no such session is configured")]
    Unknown,
    #[error("the session is already being refreshed or stopped")]
    InProgress,
    #[error("the session has had {REFRESHES_MAX} refreshes in 10 minutes")]
    TooMany { retry_after: Duration },
    #[error("the sentinel is shutting down")]
    Closed,
    #[error("the refresh could not be recorded: {0}")]
    Unrecorded(#[from] io::Error),
}

/// Who may kill a session next. The route and the session's watcher share it.
#[derive(Default)]
pub(super) struct Slot {
    state: Lock<State>,
    pub ordered: Notify,
}

#[derive(Default)]
pub(super) enum State {
    #[default]
    Free,
    /// The route has promised this refresh.
    Ordered(Order),
    /// The watcher is acting.
    Taken,
    /// The watcher has ended.
    Closed,
}

impl Slot {
    /// Takes the slot for the watcher's own act, unless the route was first.
    pub(super) fn take(&self) -> bool {
        let mut state = self.state.lock();
        let free = matches!(*state, State::Free);
        if free {
            *state = State::Taken;
        }
        free
    }

    /// Hands a refresh to the watcher.
    pub(super) fn order(&self, records: &impl Records, session: &SessionName, order: Order) -> Result<(), Refusal> {
        let mut state = self.state.lock();
        match *state {
            State::Free => count_refresh(records, session)?,
            State::Closed => return Err(Refusal::Closed),
            _ => return Err(Refusal::InProgress),
        }
        *state = State::Ordered(order);
        self.ordered.notify_one();
        Ok(())
    }

    /// Takes the slot to carry out the route's order. With no order, leaves it as `otherwise`.
    pub(super) fn take_order(&self, otherwise: State) -> Option<Order> {
        let mut state = self.state.lock();
        let State::Ordered(order) = std::mem::replace(&mut *state, otherwise) else { return None };
        *state = State::Taken;
        Some(order)
    }
}

/// Counts a refresh against the session's allowance, before it happens, so that a restart can't forget it.
pub(super) fn count_refresh(records: &impl Records, session: &SessionName) -> Result<(), Refusal> {
    let now = records.now();
    let mut recent = records.refreshes(session);
    recent.retain(|at| now < *at + PERIOD);
    if recent.len() >= REFRESHES_MAX {
        return Err(Refusal::TooMany { retry_after: (recent[0] + PERIOD).duration_since(now).unwrap_or_default() });
    }
    recent.push(now);
    Ok(records.save_refreshes(session, recent)?)
}
