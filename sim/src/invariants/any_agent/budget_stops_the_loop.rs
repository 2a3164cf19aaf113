//! The reply that asks for more tools than the budget has left is the last model call of its turn.

use crate::invariants::{Checks, Evidence, Invariant, Severity, counted};
use crate::subject::Status;
use crate::trace::{Attempt, TurnRecord};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "budget-stops-the-loop",
    advice: "End the loop in the host when the budget is used up. An error from the tool only goes back to the model.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let Some(budget) = evidence.scenario.agent.tool_budget else { return };
    // A restart may or may not remember what was spent, and sub-agents have their own loops.
    let is_one_loop =
        |turn: &&TurnRecord| turn.crashes.is_empty() && turn.attempts.iter().all(|it| it.asked.topic == 1);
    for turn in evidence.turns.iter().filter(is_one_loop) {
        let Some(last) = first_over_budget(turn, budget as usize, evidence.trace.tools_observed) else { continue };
        let allowed = last.asked.id.call;
        let later = turn.attempts.iter().find(|attempt| attempt.asked.id.call > allowed);
        checks.forbid(later.map(|attempt| (attempt.stamp, ())), |()| {
            let made = turn.attempts.iter().filter(|attempt| attempt.asked.id.attempt == 1).count();
            (counted(allowed, "model call"), counted(made, "model call"))
        });
        if let (Some(_), Some((at, outcome))) = (evidence.declared, turn.outcome) {
            checks.require(outcome.status != Status::Success, at, || ("a partial outcome", outcome));
        }
    }
}

/// Where tools are not observed, each call that was asked for counts as run.
fn first_over_budget<'a>(turn: &'a TurnRecord, budget: usize, tools_observed: bool) -> Option<&'a Attempt<'a>> {
    let mut asked_for = 0;
    turn.attempts.iter().find(|attempt| {
        let calls = turn.runnable_calls(attempt).count();
        let spent = if tools_observed { turn.tool_calls_before(attempt.stamp) } else { asked_for };
        asked_for += calls;
        calls > 0 && spent + calls > budget
    })
}
