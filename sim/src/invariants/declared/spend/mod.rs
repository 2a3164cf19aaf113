//! What model calls cost.

mod bill;
mod ceilings_hold_before_the_call;
mod every_call_is_accounted;
mod soft_budget_is_soft;

use crate::invariants::Invariant;

pub(super) const ALL: &[Invariant] =
    &[ceilings_hold_before_the_call::INVARIANT, every_call_is_accounted::INVARIANT, soft_budget_is_soft::INVARIANT];
