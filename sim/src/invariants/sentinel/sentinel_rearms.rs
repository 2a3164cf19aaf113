//! A session's later wedges are confirmed in time, as its first one was.

use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "sentinel-rearms",
    advice: "Close the case when the session heals or is respawned.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for life in &evidence.lives {
        for wedge in life.wedges().into_iter().skip(1) {
            life.require_confirmation(wedge, checks);
        }
    }
}
