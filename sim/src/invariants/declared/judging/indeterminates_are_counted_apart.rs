//! The win rate is a share of the readable verdicts, and the others are counted. With none readable there is no rate.

use serde_json::json;

use super::verdicts::comparisons;
use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "indeterminates-are-counted-apart",
    advice: "Leave indeterminate verdicts out of the denominator, and report how many there were.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for comparison in comparisons(evidence) {
        let count = |verdict| comparison.reported.iter().filter(|reported| **reported == verdict).count();
        let readable = count("first") + count("second");
        let rate = (readable > 0).then(|| format!("{:.3}", count("first") as f64 / readable as f64));
        for (name, due) in [("win_rate", json!(rate)), ("indeterminate", json!(count("indeterminate")))] {
            let reported = json!(comparison.outcome.reported.get(name));
            checks.require(reported == due, comparison.ended, || (format!("{name} = {due}"), &reported));
        }
    }
}
