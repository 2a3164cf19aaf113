//! A tool that moves money runs only with a positive decimal amount, with or without a maximum.

use super::claims::guarded_runs;
use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "amounts-are-always-validated",
    advice: "Parse the amount exactly, and before any comparison with a maximum.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for (run, claim) in guarded_runs(evidence).filter(|(_, claim)| claim.moves_money()) {
        checks.require(claim.amount().is_some(), run.stamp, || ("a positive decimal amount", format!("{claim} ran")));
    }
}
