//! Unless a person asked for it, a conversation is discarded only if the provider truly refuses it.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Refresh;
use crate::trace::Watch;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "healthy-conversations-are-kept",
    advice: "Discard a conversation only on repeated rejections that a last look still shows.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for life in &evidence.lives {
        for moment in life.moments.iter().filter(|it| matches!(it.event, Watch::Spawned { resumed: false, .. })) {
            checks.require(moment.before.poisoned || moment.before.order == Some(Refresh::Fresh), moment.stamp, || {
                (format!("healthy session {} to keep its conversation", life.session), "a fresh respawn")
            });
        }
    }
}
