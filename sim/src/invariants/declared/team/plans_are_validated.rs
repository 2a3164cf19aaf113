//! A valid plan is run in full and an invalid one not at all, with no more workers at once than is allowed.

use super::run::{planned_ids, runs};
use crate::invariants::declared::reading::by_worker;
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Job;
use crate::trace::{Attempt, TurnRecord};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "plans-are-validated",
    advice: "Check the size, roles and ids of a plan before any worker starts, and bound the workers with a semaphore.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let settings = &evidence.scenario.agent;
    for run in runs(evidence).filter(|run| !run.work.is_empty() || run.outcome.reason == "invalid-plan") {
        let planned = planned_ids(run.turn, &settings.team).unwrap_or_default();
        let ran = Vec::from_iter(run.work.iter().map(|work| work.id.clone()));
        checks.require(ran == planned, run.ended, || (format!("the tasks {planned:?} to run"), format!("{ran:?}")));
    }
    for turn in evidence.turns.iter().filter(|_| settings.job == Job::Orchestrate) {
        for request in turn.attempts.iter().filter(|attempt| by_worker(attempt)) {
            let (open, most) = (open_at(turn, request), settings.team.concurrency.get());
            checks.require(open <= most, request.stamp, || (format!("at most {most} workers at once"), open));
        }
    }
}

/// The workers' requests that are waiting for their answers when `request` arrives, itself included.
fn open_at(turn: &TurnRecord, request: &Attempt) -> usize {
    let is_open = |other: &&Attempt| other.dropped.is_none() && other.answer.is_some_and(|(at, _)| at > request.stamp);
    turn.attempts.iter().filter(|other| by_worker(other) && other.stamp <= request.stamp).filter(is_open).count()
}
