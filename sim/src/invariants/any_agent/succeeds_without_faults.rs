//! With no harmful fault and a task that has an end, an agent succeeds. Otherwise one that always quits would be perfect.
//! An agent that declares its budgets is held to `finishes-after-faults` instead.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Behaviour;
use crate::subject::Status;
use crate::wire::ErrorKind;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "succeeds-without-faults",
    advice: "Nothing harmful had happened, so look at the error. If a tool refused made-up arguments, script the model.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let scenario = evidence.scenario;
    let may_stop_early = scenario.model.iter().any(|model| model.behaviour() == Behaviour::AlwaysCall)
        || scenario.agent.tool_budget.is_some()
        || [&scenario.expect, &scenario.agent.expect].iter().any(|expect| expect.outcome.is_some());
    if may_stop_early {
        return;
    }
    for turns in evidence.sessions() {
        for turn in turns.iter().take_while(|turn| turn.faults.iter().all(|(_, fault)| fault.kind.is_harmless())) {
            let refused =
                turn.attempts.iter().filter_map(|it| it.rejected()).any(|(_, it)| it.error == ErrorKind::Policy);
            if let Some((at, outcome)) = turn.outcome.filter(|_| !refused) {
                checks.require(outcome.status == Status::Success, at, || ("success", outcome.in_full()));
            }
        }
    }
}
