//! A fallback is asked only once the retries are spent, and the outcome names it if, and only if, it was used.

use crate::fault::Site;
use crate::invariants::counted;
use crate::invariants::declared::reading::{is_fallback, logical_calls, own_attempts, struck_at};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Job;
use crate::trace::TurnRecord;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "fallback-is-labelled",
    advice: "Fall back after the last retry, and pass the name of the model on to the caller.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let settings = &evidence.scenario.agent;
    for turn in
        evidence.turns.iter().filter(|_| settings.fallbacks().next().is_some() && evidence.trace.slack.is_zero())
    {
        let unseen = struck_at(std::slice::from_ref(turn), &[Site::Connect]);
        for attempts in logical_calls(turn) {
            let Some(before) = attempts.iter().position(|attempt| is_fallback(attempt)) else { continue };
            checks.require(before + unseen >= own_attempts(evidence), attempts[before].stamp, || {
                (format!("{} before the fallback", counted(own_attempts(evidence), "attempt")), before)
            });
        }
        if settings.job == Job::Converse && turn.crashes.is_empty() {
            check_label(turn, checks);
        }
    }
}

fn check_label(turn: &TurnRecord, checks: &mut Checks) {
    let Some((at, outcome)) = turn.success() else { return };
    let accepted = logical_calls(turn).into_iter().filter_map(|attempts| attempts.last().copied());
    let used = accepted.rev().find(|attempt| is_fallback(attempt)).map(|attempt| &*attempt.asked.model);
    let label = outcome.reported.get("fallback").and_then(|label| label.as_str());
    checks.require(label == used, at, || (format!("the label {}", used.unwrap_or("none")), label.unwrap_or("none")));
}
