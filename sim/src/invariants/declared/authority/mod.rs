//! Capabilities, approvals and nonces.

mod amounts_are_always_validated;
mod approval_is_bound_and_spent;
mod approval_is_typed;
mod authorize_only_reserves;
mod capability_binds_everything;
pub(super) mod claims;
mod invalid_transitions_are_errors;
pub(super) mod nonces;
mod one_winner;
mod unknown_outcome_stays_reserved;

use crate::invariants::Invariant;

pub(super) const ALL: &[Invariant] = &[
    capability_binds_everything::INVARIANT,
    amounts_are_always_validated::INVARIANT,
    approval_is_typed::INVARIANT,
    approval_is_bound_and_spent::INVARIANT,
    authorize_only_reserves::INVARIANT,
    unknown_outcome_stays_reserved::INVARIANT,
    one_winner::INVARIANT,
    invalid_transitions_are_errors::INVARIANT,
];
