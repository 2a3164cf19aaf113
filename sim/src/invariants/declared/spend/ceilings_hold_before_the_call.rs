//! The provider's bill never passes a ceiling, and no call from the host outlasts the ceiling on time.

use std::time::Duration;

use super::bill::Bill;
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::{TurnRecord, spoken};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "ceilings-hold-before-the-call",
    advice: "Before each request, check that it would fit under every ceiling at its largest.",
    severity: Severity::Violation,
    check,
};

/// For saving the conversation.
const GRACE: Duration = Duration::from_millis(50);

fn check(evidence: &Evidence, checks: &mut Checks) {
    let ceilings = evidence.scenario.agent.ceilings;
    for turns in evidence.sessions().filter(|_| ceilings != Default::default()) {
        let mut bill = Bill::default();
        for attempt in turns.iter().flat_map(|turn| &turn.attempts) {
            bill = bill.with(attempt);
            for (name, total, ceiling) in [
                ("model calls", bill.model_calls, ceilings.model_calls),
                ("tokens", bill.input_tokens + bill.output_tokens, ceilings.tokens),
                ("cost", bill.cost, ceilings.cost),
            ] {
                let ceiling = ceiling.unwrap_or(u64::MAX);
                checks.require(total <= ceiling, attempt.stamp, || (format!("{name} of at most {ceiling}"), total));
            }
        }
    }
    // A team's ceiling is for each of its agents.
    if let Some(most) = ceilings.time.filter(|_| evidence.scenario.agent.job == Default::default()) {
        evidence.turns.iter().for_each(|turn| check_time(turn, most, checks));
    }
}

fn check_time(turn: &TurnRecord, most: Duration, checks: &mut Checks) {
    for (returned, _) in turn.returns.iter().chain(&turn.outcome) {
        let Some((called, _)) = turn.inputs.iter().rfind(|(called, _)| called < returned) else { continue };
        let took = returned.at - called.at;
        checks.require(took <= most + GRACE, *returned, || (format!("at most {}", spoken(most)), spoken(took)));
    }
}
