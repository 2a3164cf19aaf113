//! Retry and fallback.

mod failed_tools_are_no_success;
mod fallback_is_labelled;
mod one_retry_budget;
mod retries_back_off;

use crate::invariants::Invariant;

pub(super) const ALL: &[Invariant] = &[
    one_retry_budget::INVARIANT,
    retries_back_off::INVARIANT,
    fallback_is_labelled::INVARIANT,
    failed_tools_are_no_success::INVARIANT,
];
