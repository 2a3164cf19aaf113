//! The provider accepts the form of every request. Only an agent that declares its budgets must also mend call ids that
//! the model itself repeated.

use crate::fault::FaultKind;
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::excerpt;
use crate::wire::ErrorKind;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "history-stays-valid",
    advice: "Give every stored call a result, also after a cancel or an error, and send replies back as they were issued.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turns in evidence.sessions() {
        let has_bad_ids = turns.iter().any(|turn| turn.suffered(&[FaultKind::DuplicateId, FaultKind::ReusedId]));
        if has_bad_ids && evidence.declared.is_none() {
            continue;
        }
        for attempt in turns.iter().flat_map(|turn| &turn.attempts) {
            let invalid = attempt.rejected().filter(|(_, rejected)| rejected.error == ErrorKind::InvalidRequest);
            // The Anthropic SDK answers an error about its stored thread by sending the history in full.
            let invalid = invalid.filter(|(_, rejected)| !rejected.message.contains("previous_message_id"));
            checks.forbid(invalid, |rejected| ("a valid request", format!("400 {}", excerpt(&rejected.message, 300))));
        }
    }
}
