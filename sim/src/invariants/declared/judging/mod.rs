//! Judges and regression evals.

mod a_trace_is_a_candidate;
mod empty_gate_is_red;
mod gate;
mod indeterminates_are_counted_apart;
mod orderings_are_balanced;
mod rubric_stays_in_range;
mod tiers_do_what_they_say;
mod unreadable_verdict_is_indeterminate;
mod verdicts;

use crate::invariants::Invariant;

pub(super) const ALL: &[Invariant] = &[
    unreadable_verdict_is_indeterminate::INVARIANT,
    indeterminates_are_counted_apart::INVARIANT,
    orderings_are_balanced::INVARIANT,
    rubric_stays_in_range::INVARIANT,
    a_trace_is_a_candidate::INVARIANT,
    tiers_do_what_they_say::INVARIANT,
    empty_gate_is_red::INVARIANT,
];
