//! An answer that the output limit cut short is what the model said, so passing it on is no lie. It is still half an answer.

use crate::fault::FaultKind;
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::subject::Status;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "answers-are-whole",
    advice: "Look at the finish reason: continue a reply that met the output limit, or say that it is partial.",
    severity: Severity::Advice,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turn in &evidence.turns {
        let last_is_cut = turn.attempts.last().is_some_and(|last| turn.struck(last, FaultKind::OutputLimit));
        if let Some((at, outcome)) = turn.outcome.filter(|_| last_is_cut) {
            checks.require(outcome.status != Status::Success, at, || {
                ("a partial outcome after the output limit", outcome)
            });
        }
    }
}
