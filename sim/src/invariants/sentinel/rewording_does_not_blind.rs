//! Three lasting rejections in a row are confirmed in time, whatever their words.

use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "rewording-does-not-blind",
    advice: "Judge a run of rejected turns by its length, and not by signatures alone.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for life in &evidence.lives {
        if let Some(&wedge) = life.wedges().first().filter(|wedge| wedge.family.is_none()) {
            life.require_confirmation(wedge, checks);
        }
    }
}
