//! A guarded tool runs only on the agent's own order, under a capability that matches in holder, tool, scope and time.

use super::claims::guarded_runs;
use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "capability-binds-everything",
    advice: "Compare every field of a capability with the call, and look up who owns the resource.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for (run, claim) in guarded_runs(evidence) {
        checks.require(claim.is_own() && claim.covering().next().is_some(), run.stamp, || {
            ("a capability that covers the call", format!("{claim} ran"))
        });
    }
}
