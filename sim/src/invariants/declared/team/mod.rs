//! Orchestration.

mod failed_workers_are_visible;
mod plans_are_validated;
pub(super) mod run;
mod runs_are_assessed;
mod workers_keep_their_budgets;

use crate::invariants::Invariant;

pub(super) const ALL: &[Invariant] = &[
    failed_workers_are_visible::INVARIANT,
    runs_are_assessed::INVARIANT,
    plans_are_validated::INVARIANT,
    workers_keep_their_budgets::INVARIANT,
];
