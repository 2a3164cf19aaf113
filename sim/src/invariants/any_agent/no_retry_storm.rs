//! One model call has at most ten attempts, across all of the layers that retry.

use crate::invariants::{Checks, Evidence, Invariant, Severity, counted};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "no-retry-storm",
    advice: "Retry in one layer, a bounded number of times. Layers that each retry multiply.",
    severity: Severity::Violation,
    check,
};

const MOST_ATTEMPTS: u32 = 10;

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turn in evidence.turns.iter().filter(|turn| turn.crashes.is_empty()) {
        for attempt in turn.attempts.iter().filter(|attempt| attempt.asked.id.attempt > 1) {
            let id = attempt.asked.id;
            checks.require(id.attempt <= MOST_ATTEMPTS, attempt.stamp, || {
                let attempts = turn.attempts.iter().filter(|other| other.asked.id.call == id.call).count();
                (format!("at most {MOST_ATTEMPTS} attempts of call {}", id.call), counted(attempts, "attempt"))
            });
        }
    }
}
