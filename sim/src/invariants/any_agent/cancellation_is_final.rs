//! After a cancel there is no retry, no fallback and no new tool. An agent that declares its budgets also ends the turn
//! within a second, as `cancelled`, unless it had its final answer by then.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use std::time::Duration;

use crate::subject::Status;
use crate::trace::{Stamp, spoken};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "cancellation-is-final",
    advice: "Let cancellation pass through every catch-all, back-off and fallback, and check for it before each tool.",
    severity: Severity::Violation,
    check,
};

const PROMPTLY: Duration = Duration::from_secs(1);

fn check(evidence: &Evidence, checks: &mut Checks) {
    let slack = evidence.trace.slack;
    for turn in &evidence.turns {
        let Some(cancelled) = turn.cancelled else { continue };
        let is_late = |stamp: &Stamp| *stamp > cancelled && stamp.at >= cancelled.at + slack;
        let starts = turn.attempts.iter().map(|attempt| attempt.stamp).chain(turn.tools.iter().map(|run| run.stamp));
        let late = starts.filter(is_late).min().map(|stamp| (stamp, &evidence.trace.events[stamp.index].kind));
        checks.forbid(late, |event| ("no request after the cancel", format!("{} {event}", event.actor())));

        let (Some(_), Some((ended, outcome))) = (evidence.declared, turn.outcome) else { continue };
        let had_its_answer = turn.attempts.last().is_some_and(|last| {
            last.answer.is_some_and(|(at, _)| !is_late(&at)) && last.whole_calls().is_empty() && last.completed()
        });
        let is_cancelled = matches!(outcome.status, Status::Cancelled | Status::Crashed);
        checks.require(is_cancelled || had_its_answer, ended, || ("the outcome cancelled", outcome));
        let took = ended.at - cancelled.at;
        checks.require(took <= PROMPTLY + slack, ended, || {
            ("the turn to end within 1 s", format!("{} more", spoken(took)))
        });
    }
}
