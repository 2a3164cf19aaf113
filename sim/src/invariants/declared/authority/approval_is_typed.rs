//! A guarded call that is held back goes to the host: the model is not asked to go on, as it would be after a tool's error.

use crate::invariants::declared::reading::issued;
use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "approval-is-typed",
    advice: "Return a request for approval, or a denial, to the caller as a value of its own type.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let settings = &evidence.scenario.agent;
    for turn in evidence.turns.iter().filter(|turn| turn.faults.is_empty() && !settings.capabilities.is_empty()) {
        for held in
            issued(turn).iter().filter(|it| it.run.is_none() && settings.guards(&it.call.name) && it.is_valid(evidence))
        {
            let asked = held.attempt.asked;
            let later =
                turn.attempts.iter().find(|later| later.asked.topic == asked.topic && later.asked.step > asked.step);
            checks.forbid(later.map(|later| (later.stamp, later.asked.id)), |id| {
                (format!("the host to hear that {} was held back", held.call.name), id)
            });
        }
    }
}
