//! Too few rejections in a row are no ground for suspicion.

use crate::invariants::{Checks, Evidence, Invariant, Severity, counted};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "one-off-is-spared",
    advice: "Count only rejections on consecutive turns: two for a policy rejection, three in other words.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for life in &evidence.lives {
        for moment in life.logged("suspected").filter(|moment| moment.before.rejections > 0) {
            checks.require(moment.before.wedge.is_some(), moment.stamp, || {
                let shown = counted(moment.before.rejections, "rejection");
                (format!("no suspicion of session {}", life.session), format!("one after {shown}"))
            });
        }
    }
}
