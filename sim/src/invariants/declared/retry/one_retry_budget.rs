//! A logical call has one attempt and its retries on its first model, and then one attempt on each fallback.

use crate::invariants::declared::reading::{is_fallback, logical_calls, own_attempts};
use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "one-retry-budget",
    advice: "Retry in one place, and give a fallback no retries of its own.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let most = own_attempts(evidence);
    for attempts in evidence.turns.iter().flat_map(logical_calls).filter(|attempts| attempts.len() > 1) {
        for (index, attempt) in attempts.iter().enumerate() {
            let allowed = if is_fallback(attempt) { 1 } else { most };
            let made = attempts[..=index].iter().filter(|other| other.asked.model == attempt.asked.model).count();
            checks.require(made <= allowed, attempt.stamp, || {
                (format!("attempts on {} to end at {allowed}", attempt.asked.model), made)
            });
        }
    }
}
