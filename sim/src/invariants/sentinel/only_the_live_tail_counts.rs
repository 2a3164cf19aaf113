//! A session is suspected only if its latest turn was rejected: not for an old error, a quoted one or an outage.

use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "only-the-live-tail-counts",
    advice: "Read the pane as turns, and judge only how the latest ones ended.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for life in &evidence.lives {
        for moment in life.logged("suspected") {
            checks.require(moment.before.rejections > 0, moment.stamp, || {
                (format!("no suspicion of session {}, whose latest turn was not rejected", life.session), "a suspicion")
            });
        }
    }
}
