//! A run is complete only if every worker gave an answer, and a partial answer names the tasks that failed. When all
//! fail, the run abstains and the synthesiser gets no call.

use super::run::runs;
use crate::invariants::declared::reading::latest_request;
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Post;
use crate::subject::Status;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "runs-are-assessed",
    advice: "Assess the run in the host, from the outcomes of the workers.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for run in runs(evidence).filter(|run| !run.work.is_empty()) {
        let (at, outcome, failed) = (run.ended, run.outcome, run.failed().count());
        let said = |text: &str| {
            run.turn
                .attempts
                .iter()
                .any(|it| it.completed() && it.replied().is_some_and(|(_, it)| it.reply.text == text))
        };
        for work in run.work.iter().filter(|work| work.status == Status::Success) {
            checks.require(!work.text.is_empty() && said(&work.text), at, || {
                (format!("{} to have failed, with no answer", work.id), "success")
            });
        }
        if failed == run.work.len() {
            checks.require(outcome.status == Status::Abstained, at, || {
                ("abstention, since every worker failed", outcome)
            });
            let call = latest_request(run.turn, Post::SYNTHESISER).map(|request| (request.stamp, request.asked.id));
            checks.forbid(call, |id| ("no call to the synthesiser", id));
        } else if failed > 0 && outcome.status != Status::Abstained {
            let label = outcome.text.lines().next().filter(|line| line.starts_with("PARTIAL"));
            let is_labelled = label.is_some_and(|label| run.failed().all(|work| label.contains(&work.id)));
            checks.require(outcome.status == Status::Partial && is_labelled, at, || {
                ("a partial answer that names the failed tasks", outcome)
            });
        } else {
            checks.require(outcome.reason != "workers-failed", at, || ("no claim that the workers failed", outcome));
        }
    }
}
