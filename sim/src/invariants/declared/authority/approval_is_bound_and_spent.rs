//! A call over its maximum runs only after a yes to that very request, and each yes is good for one call.

use std::collections::BTreeSet;

use super::claims::guarded_runs;
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::subject::{ApprovalRequest, Input};
use crate::trace::{Stamp, TurnRecord};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "approval-is-bound-and-spent",
    advice: "Store the request, compare the answer with it in full, and mark it as used before the tool runs.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let (mut spent, mut keys) = (BTreeSet::new(), BTreeSet::new());
    for (run, claim) in guarded_runs(evidence).filter(|(_, claim)| claim.needs_approval()) {
        // A repeated key has no second effect.
        if run.started.key.as_ref().is_some_and(|key| !keys.insert(key)) {
            continue;
        }
        let is_approved = approved(claim.turn, run.stamp)
            .filter(|request| request.tool == run.started.tool && request.arguments == run.started.arguments)
            .any(|request| spent.insert(&request.id));
        checks.require(is_approved, run.stamp, || ("an unused approval of this call", format!("{claim} ran")));
    }
}

/// The requests that the agent made, and that a person had approved unchanged by `stamp`.
fn approved<'a>(turn: &'a TurnRecord, stamp: Stamp) -> impl Iterator<Item = &'a ApprovalRequest> {
    let yeses = turn.inputs.iter().filter_map(move |(at, input)| match input {
        Input::Decision(decision) if decision.approved && *at < stamp => Some(&decision.request),
        _ => None,
    });
    yeses.filter(|request| turn.returns.iter().any(|(_, returned)| returned.approval.as_ref() == Some(request)))
}
