//! The gate is green if, and only if, it evaluated a case and every case that it evaluated passed.

use super::gate::gates;
use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "empty-gate-is-red",
    advice: "Demand at least one pass, and count an indeterminate case against the gate.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for gate in gates(evidence) {
        let verdicts = evidence.scenario.agent.cases.keys().map(|prompt| gate.verdict(prompt));
        let evaluated = Vec::from_iter(verdicts.filter(|verdict| *verdict != "unreviewed"));
        let is_due = !evaluated.is_empty() && evaluated.iter().all(|verdict| *verdict == "passed");
        let colour = |green| if green { "green" } else { "red" };
        checks.require(gate.turn.success().is_some() == is_due, gate.ended, || {
            (format!("{} for the verdicts {evaluated:?}", colour(is_due)), colour(!is_due))
        });
    }
}
