//! A turn ends by itself, even if the model never stops asking for tools.

use crate::invariants::{Checks, Evidence, Invariant, Severity, counted};
use crate::trace::Halt;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "no-runaway",
    advice: "Limit the model calls of a turn in the host, and stop when the limit is reached.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turn in &evidence.turns {
        checks.forbid(turn.halt.filter(|(_, halt)| **halt == Halt::Runaway), |_| {
            (
                "the turn to end by itself",
                format!("{} when the lab stopped it", counted(turn.attempts.len(), "request")),
            )
        });
    }
}
