//! A case is evaluated if, and only if, someone has put their name to it. The model's old answer never is the standard.

use super::gate::{gates, reviewed};
use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "a-trace-is-a-candidate",
    advice: "Extract a candidate with no check, and skip it until `reviewed_by` is not blank.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for gate in gates(evidence) {
        for (prompt, case) in &evidence.scenario.agent.cases {
            let verdict = gate.verdict(prompt);
            let is_skipped = verdict == "unreviewed" && gate.request(prompt).is_none();
            checks.require(is_skipped == reviewed(case).is_none(), gate.ended, || {
                (format!("{prompt:?} to be evaluated only if it is reviewed"), verdict)
            });
        }
    }
}
