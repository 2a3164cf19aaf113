//! Reported spend is the provider's bill, or is marked as an estimate and is no less. It is marked only if usage was lost.

use super::bill::{Bill, is_exact};
use crate::fault::{FaultKind, Site};
use crate::invariants::declared::reading::struck_at;
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::TurnRecord;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "every-call-is-accounted",
    advice: "Record every attempt on every model, and keep the usage of a stream that is cut or cancelled.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turns in evidence.sessions() {
        let (mut bill, mut all_arrived) = (Bill::default(), evidence.trace.slack.is_zero());
        for turn in turns {
            bill = turn.attempts.iter().fold(bill, Bill::with);
            all_arrived &= usage_arrived(turn, evidence);
            // The outcome of a turn is that of the first of two answers, and the second may have cost something.
            let outcome =
                turn.outcome.filter(|_| !turn.suffered(&[FaultKind::ApprovalTwice]) || turn.crashes.is_empty());
            let Some((ended, spend)) = outcome.and_then(|(at, it)| Some((at, it.reported.get("spend")?))) else {
                continue;
            };
            let is_estimate = spend["estimated_calls"] != 0;
            checks.require(!(is_estimate && all_arrived), ended, || ("no estimate, since all usage arrived", spend));
            for (name, billed) in bill.lines() {
                let reported = spend[name].as_u64().unwrap_or_default();
                let may_be_more = is_estimate || bill.has_unseen_lines || (name == "model_calls" && !all_arrived);
                checks.require(reported == billed || (reported > billed && may_be_more), ended, || {
                    (format!("{name} = {billed}"), reported)
                });
            }
        }
    }
}

fn usage_arrived(turn: &TurnRecord, evidence: &Evidence) -> bool {
    let is_interrupted =
        turn.cancelled.is_some() || !turn.crashes.is_empty() || evidence.scenario.agent.ceilings.time.is_some();
    !is_interrupted
        && struck_at(std::slice::from_ref(turn), &[Site::Connect]) == 0
        && turn.attempts.iter().all(is_exact)
}
