//! A request that was refused for what it holds is not sent again unchanged. An agent that declares its budgets does
//! not retry a bad key or a spent quota either.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::wire::ErrorKind;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "permanent-errors-are-not-retried",
    advice: "Decide on a retry by status, type and code. A 400 or a refusal gets the same answer every time.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let is_final = |error: ErrorKind| match evidence.declared {
        Some(_) => !error.is_transient(),
        None => error.status() == 400,
    };
    for turn in &evidence.turns {
        for attempt in &turn.attempts {
            let Some((_, rejected)) = attempt.rejected().filter(|(_, rejected)| is_final(rejected.error)) else {
                continue;
            };
            let resent = turn.retry_of(attempt).filter(|retry| retry.asked.body == attempt.asked.body);
            checks.forbid(resent.map(|retry| (retry.stamp, retry.asked.id)), |id| {
                (format!("no retry after {} {}", rejected.status, rejected.error), format!("{id}, unchanged"))
            });
        }
    }
}
