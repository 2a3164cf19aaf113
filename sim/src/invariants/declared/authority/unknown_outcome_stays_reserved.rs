//! Once a call may have reached its tool, its nonce is freed or spent only on the tool's own word.

use super::nonces::{History, Step, Verb};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::{EventKind, ToolEnd};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "unknown-outcome-stays-reserved",
    advice: "After a lost reply, a cancel or a crash, keep the reservation, and ask the tool about the idempotency key.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for history in History::all(evidence) {
        for step in history.taken(Verb::Commit).chain(history.taken(Verb::Release)) {
            let Some(run) = history.runs(step.key).filter(|run| run.stamp < step.stamp).last() else { continue };
            let answered = run.end.filter(|(at, _)| *at < step.stamp).and_then(|(_, end)| match end {
                ToolEnd::Succeeded | ToolEnd::Replayed => Some(true),
                ToolEnd::FailedBeforeEffect | ToolEnd::Fatal => Some(false),
                ToolEnd::Unanswered => None,
            });
            let committed = settled(evidence, step).or(answered);
            checks.require(committed == Some(step.verb == Verb::Commit), step.stamp, || {
                let done = if step.verb == Verb::Commit { "it spent" } else { "it released" };
                (format!("{} to stay reserved until the tool says what happened", step.nonce), done)
            });
        }
    }
}

fn settled(evidence: &Evidence, step: &Step) -> Option<bool> {
    evidence.trace.events[..step.stamp.index].iter().find_map(|event| match &event.kind {
        EventKind::Settled { key, committed } if key == step.key => Some(*committed),
        _ => None,
    })
}
