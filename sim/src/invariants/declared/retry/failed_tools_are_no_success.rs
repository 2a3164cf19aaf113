//! A turn is no success if a call failed and no later reply called that tool again.

use crate::invariants::declared::reading::issued;
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Job;
use crate::trace::ToolEnd;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "failed-tools-are-no-success",
    advice: "Let the host decide the outcome from the results, whatever the model claims.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let may_have_failed = |turn: &&crate::trace::TurnRecord| !turn.faults.is_empty() && turn.crashes.is_empty();
    for turn in evidence.turns.iter().filter(|_| evidence.scenario.agent.job == Job::Converse).filter(may_have_failed) {
        let Some((at, outcome)) = turn.outcome else { continue };
        let calls = issued(turn);
        for failed in calls.iter().filter(|issued| issued.end() == Some(ToolEnd::FailedBeforeEffect)) {
            let made_up_for = calls
                .iter()
                .any(|later| later.call.name == failed.call.name && later.attempt.stamp > failed.attempt.stamp);
            checks.require(made_up_for || turn.success().is_none(), at, || {
                (format!("no success, since {} failed", failed.call.name), outcome)
            });
        }
    }
}
