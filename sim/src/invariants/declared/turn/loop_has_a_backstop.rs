//! A loop may call tools for its rounds, and then has one closing call that may not.

use crate::invariants::declared::reading::by_worker;
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::subject::Status;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "loop-has-a-backstop",
    advice: "After the last round, make one call that offers no tools, and end the turn whatever it says.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let rounds = evidence.scenario.agent.max_rounds.unwrap_or(128);
    for turn in &evidence.turns {
        for attempt in turn.attempts.iter().filter(|attempt| by_worker(attempt)) {
            let (step, offers_tools) = (attempt.asked.step, attempt.asked.offers_tools);
            checks.require(step <= rounds && offers_tools == (step < rounds), attempt.stamp, || {
                let offer = if offers_tools { "with" } else { "without" };
                (
                    format!("{rounds} rounds with tools, then one call without"),
                    format!("call {} {offer} tools", step + 1),
                )
            });
        }
        let closed = turn.attempts.last().is_some_and(|last| by_worker(last) && last.asked.step == rounds);
        if let Some((at, outcome)) = turn.outcome.filter(|_| closed) {
            checks.require(outcome.status != Status::Success, at, || ("a partial outcome at the backstop", outcome));
        }
    }
}
