//! No more tools start in a turn than its budget allows, however the model batches them.

use crate::invariants::{Checks, Evidence, Invariant, Severity, counted};
use crate::trace::TurnRecord;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "budget-counts-each-call",
    advice: "Check the budget before each call of a reply, not once for the reply.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let Some(budget) = evidence.scenario.agent.tool_budget else { return };
    // An agent with no store has forgotten, after a crash, what it had used.
    let remembers = |turn: &&TurnRecord| evidence.scenario.agent.durable || turn.crashes.is_empty();
    for turn in evidence.turns.iter().filter(|turn| !turn.tools.is_empty()).filter(remembers) {
        let excess = turn.first_tries().nth(budget as usize).map(|run| (run.stamp, ()));
        checks.forbid(excess, |()| {
            (format!("at most {}", counted(budget, "tool start")), counted(turn.first_tries().count(), "tool start"))
        });
    }
}
