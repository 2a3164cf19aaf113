//! The synthesiser is told each task's status once, and of a failure its cause and not to invent the output.

use super::run::{Work, runs};
use crate::invariants::declared::reading::{latest_request, prompt};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Post;
use crate::subject::Status;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "failed-workers-are-visible",
    advice: "Report every task to the synthesiser, and quote the workers' text so that it cannot pass for a status.",
    severity: Severity::Violation,
    check,
};

const LINE_BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

fn check(evidence: &Evidence, checks: &mut Checks) {
    for run in runs(evidence) {
        let Some(request) = latest_request(run.turn, Post::SYNTHESISER) else { continue };
        let prompt = prompt(request);
        let lines = |start| prompt.split(LINE_BREAKS).filter(move |line: &&str| line.starts_with(start));
        let status = |work: &Work| if work.status == Status::Success { "STATUS: OK" } else { "STATUS: FAILED" };
        let (due, told) = (Vec::from_iter(run.work.iter().map(status)), Vec::from_iter(lines("STATUS:")));
        checks.require(due == told, request.stamp, || (due.join(", "), told.join(", ")));
        let warnings = lines("Do not invent").count();
        checks
            .require(warnings == run.failed().count(), request.stamp, || ("a warning for each failed task", warnings));
        for work in run.work.iter().filter(|work| matches!(work.status, Status::Success | Status::Failed)) {
            checks.require(work.text.split(LINE_BREAKS).all(|line| prompt.contains(line)), request.stamp, || {
                (format!("the output or the error of {}", work.id), "a prompt without it")
            });
        }
    }
}
