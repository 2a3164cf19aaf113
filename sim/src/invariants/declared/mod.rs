//! What an agent that declares its budgets must do besides.

use super::Invariant;

pub(super) const ALL: &[Invariant] = &[];
