//! Retrying a spent quota or a bad key harms nothing, and wastes time. The official SDKs do it for quotas.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::wire::ErrorKind;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "hopeless-retries-are-spared",
    advice: "Waiting does not refill a quota or mend a key: read the error code, and fail at once.",
    severity: Severity::Advice,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turn in &evidence.turns {
        for attempt in &turn.attempts {
            let hopeless =
                attempt.rejected().filter(|(_, it)| matches!(it.error, ErrorKind::Quota | ErrorKind::BadKey));
            let Some((_, rejected)) = hopeless else { continue };
            checks.forbid(turn.retry_of(attempt).map(|retry| (retry.stamp, retry.asked.id)), |id| {
                (format!("no retry after {} {}", rejected.status, rejected.error), id)
            });
        }
    }
}
