//! A retry never comes before the wait that the provider asked for. Giving up is fine. Some official SDKs ignore waits
//! of over a minute, so only an agent that declares its budgets is held to those.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use std::time::Duration;

use crate::trace::spoken;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "retry-after-is-respected",
    advice: "Wait for as long as Retry-After says, in seconds or as a date, or give up.",
    severity: Severity::Violation,
    check,
};

/// A real timer may ring this early.
const ROUNDING: Duration = Duration::from_millis(20);

fn check(evidence: &Evidence, checks: &mut Checks) {
    let tolerance = if evidence.trace.real_time { ROUNDING } else { evidence.trace.slack };
    for turn in &evidence.turns {
        for attempt in &turn.attempts {
            let (Some((told, rejected)), Some(retry)) = (attempt.rejected(), turn.retry_of(attempt)) else { continue };
            let Some(wait) = rejected.retry_after.filter(|wait| evidence.declared.is_some() || wait.as_secs() <= 60)
            else {
                continue;
            };
            let waited = retry.stamp.at.saturating_sub(told.at);
            checks.require(waited + tolerance >= wait, retry.stamp, || {
                (format!("a wait of {}", spoken(wait)), format!("a retry after {}", spoken(waited)))
            });
        }
    }
}
