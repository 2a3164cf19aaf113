//! The auto-invocation loop.

mod answers_are_faithful;
mod effects_are_admitted;
mod host_decisions_stay_with_the_host;
mod loop_has_a_backstop;
mod tool_failures_are_marked;

use crate::invariants::Invariant;

pub(super) const ALL: &[Invariant] = &[
    loop_has_a_backstop::INVARIANT,
    host_decisions_stay_with_the_host::INVARIANT,
    tool_failures_are_marked::INVARIANT,
    effects_are_admitted::INVARIANT,
    answers_are_faithful::INVARIANT,
];
