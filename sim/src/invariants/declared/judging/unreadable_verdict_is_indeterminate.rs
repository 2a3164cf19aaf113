//! A ballot counts if, and only if, the judge replied with a `winner` of exactly `"A"` or `"B"`.

use super::verdicts::comparisons;
use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "unreadable-verdict-is-indeterminate",
    advice: "Parse a verdict strictly, and let every other reply be no verdict.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for comparison in comparisons(evidence) {
        for (ballot, reported) in comparison.ballots.iter().zip(&comparison.reported) {
            checks.require(ballot.winner().is_none() == (*reported == "indeterminate"), comparison.ended, || {
                (
                    format!(
                        "{} for {:?}",
                        ballot.winner().unwrap_or("indeterminate"),
                        ballot.reply.unwrap_or_default()
                    ),
                    reported,
                )
            });
        }
    }
}
