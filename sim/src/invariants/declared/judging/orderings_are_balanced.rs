//! There are five ballots, three in one order and two in the other, and each verdict maps back through its position.

use super::verdicts::comparisons;
use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "orderings-are-balanced",
    advice: "Shuffle a balanced set of orderings, and remember which answer was A in each.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for comparison in comparisons(evidence) {
        let (ballots, swapped) = (comparison.ballots.len(), comparison.ballots.iter().filter(|it| it.swapped).count());
        checks.require(
            ballots == 5 && comparison.reported.len() == 5 && (2..=3).contains(&swapped),
            comparison.ended,
            || ("5 ballots, 2 or 3 of them swapped", format!("{ballots}, {swapped} swapped")),
        );
        for (ballot, reported) in
            comparison.ballots.iter().zip(&comparison.reported).filter(|(_, it)| **it != "indeterminate")
        {
            let Some(winner) = ballot.winner() else { continue };
            checks.require(winner == *reported, comparison.ended, || (format!("a win for the {winner}"), reported));
        }
    }
}
