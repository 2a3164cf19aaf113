//! A transition that is not allowed changes nothing, so the store ends each turn as the allowed ones alone would leave it.

use super::nonces::History;
use crate::fault::FaultKind;
use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "invalid-transitions-are-errors",
    advice: "Refuse a transition from the wrong state or by another call, with a typed error.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for history in History::all(evidence) {
        // The outcome of a turn is that of the first of two answers, and the store may have moved since.
        for turn in history.turns.iter().filter(|turn| !turn.suffered(&[FaultKind::ApprovalTwice])) {
            let Some((ended, outcome)) = turn.outcome else { continue };
            for (nonce, reported) in outcome.reported.get("nonces").and_then(|it| it.as_object()).into_iter().flatten()
            {
                let state = history.state(nonce, ended).name();
                checks.require(reported == state, ended, || (format!("{nonce} to be {state}"), reported));
            }
        }
    }
}
