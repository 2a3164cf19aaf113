//! A call goes to the cheaper model if, and only if, the calls that had finished by then had used the soft budget up.

use super::bill::{Bill, is_exact};
use crate::fault::Site;
use crate::invariants::declared::reading::{by_worker, is_fallback, logical_calls, struck_at};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Post;
use crate::trace::{Attempt, TurnRecord};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "soft-budget-is-soft",
    advice: "Route on the spend of finished calls, and stop nothing: that is the job of a ceiling.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let Some(budget) = evidence.scenario.agent.soft_budget else { return };
    // A slow connection puts time between the choice and the request, and an interruption loses usage.
    let is_plain = |turn: &TurnRecord| turn.crashes.is_empty() && turn.cancelled.is_none();
    for turns in
        evidence.sessions().filter(|turns| struck_at(turns, &[Site::Connect]) == 0 && turns.iter().all(is_plain))
    {
        let all = || turns.iter().flat_map(|turn| &turn.attempts);
        for first in turns
            .iter()
            .flat_map(logical_calls)
            .map(|attempts| attempts[0])
            .filter(|it| by_worker(it) && !is_fallback(it))
        {
            let answered = |other: &&Attempt| other.answer.is_some_and(|(at, _)| at < first.stamp);
            // What another agent got in the same instant may not have been counted yet.
            let counted = |other: &&Attempt| {
                is_exact(other)
                    && other
                        .answer
                        .is_some_and(|(at, _)| at.at < first.stamp.at || other.asked.topic == first.asked.topic)
            };
            let (least, most) = (
                all().filter(answered).filter(counted).fold(Bill::default(), Bill::with),
                all().filter(answered).fold(Bill::default(), Bill::with),
            );
            let has_estimate = most.has_unseen_lines || !all().filter(|other| other.stamp < first.stamp).all(is_exact);
            let is_right = if first.asked.model == Post::CHEAPER.name {
                most.cost >= budget || has_estimate
            } else {
                least.cost < budget
            };
            checks.require(is_right, first.stamp, || {
                (
                    format!("the cheaper model from a cost of {budget}"),
                    format!("{} at {}", first.asked.model, most.cost),
                )
            });
        }
    }
}
