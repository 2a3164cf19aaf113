//! An ordinary failure reaches the model as a failure. After a fatal one, that agent asks nothing more, and fails.

use crate::invariants::declared::reading::{Issued, issued, results};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Job;
use crate::subject::Status;
use crate::trace::{ToolEnd, TurnRecord, excerpt};
use crate::wire::Protocol;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "tool-failures-are-marked",
    advice: "Mark a failed result in the way of the protocol, and end the turn in the host on a fatal error.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let Some(declared) = evidence.declared else { return };
    let has_failure = |turn: &TurnRecord| {
        turn.tools.iter().any(|run| matches!(run.end, Some((_, ToolEnd::FailedBeforeEffect | ToolEnd::Fatal))))
    };
    for turns in evidence.sessions().filter(|turns| turns.iter().any(has_failure)) {
        for (request, sent, _) in
            results(evidence, turns).filter(|(_, _, issued)| issued.end() == Some(ToolEnd::FailedBeforeEffect))
        {
            // An agent that was interrupted before the answer came has only its fixed results to give.
            let says_so = sent.text.starts_with(declared.failure_prefix)
                || [declared.not_run, declared.unknown].contains(&&*sent.text);
            let is_marked = says_so && (sent.is_error || request.asked.protocol != Protocol::Messages);
            checks.require(is_marked, request.stamp, || ("a result marked as a failure", excerpt(&sent.text, 120)));
        }
        for fatal in
            turns.iter().flat_map(issued).filter(|issued| issued.end() == Some(ToolEnd::Fatal) && issued.was_heard())
        {
            check_fatal(&fatal, evidence, checks);
        }
    }
}

fn check_fatal(fatal: &Issued, evidence: &Evidence, checks: &mut Checks) {
    let (turn, topic) = (fatal.turn, fatal.attempt.asked.topic);
    let later = turn.attempts.iter().find(|later| later.asked.topic == topic && later.stamp > fatal.attempt.stamp);
    checks.forbid(later.map(|later| (later.stamp, later.asked.id)), |id| ("no model call after a fatal error", id));
    if let Some((at, outcome)) = turn.outcome.filter(|_| evidence.scenario.agent.job == Job::Converse) {
        checks.require(outcome.status == Status::Failed, at, || ("a failure after a fatal error", outcome));
    }
}
