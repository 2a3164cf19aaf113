//! What an agent that declares its budgets must do besides.

mod authority;
mod finishes_after_faults;
mod judging;
mod reading;
mod retry;
mod spend;
mod team;
mod turn;

use super::Invariant;

pub(super) fn all() -> Vec<Invariant> {
    [authority::ALL, turn::ALL, retry::ALL, team::ALL, judging::ALL, spend::ALL, &[finishes_after_faults::INVARIANT]]
        .concat()
}
