//! An orchestrated run: the plan on the wire, and what the agent reports of its workers.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::invariants::Evidence;
use crate::invariants::declared::reading::{answer, object};
use crate::scenario::{Post, Team};
use crate::subject::{Outcome, Status};
use crate::trace::{Stamp, TurnRecord};

/// A run that came to its end, with no cancel and no approval outstanding.
pub(super) struct Run<'a> {
    pub turn: &'a TurnRecord<'a>,
    pub ended: Stamp,
    pub outcome: &'a Outcome,
    pub work: Vec<Work>,
}

#[derive(Deserialize)]
pub(crate) struct Work {
    pub id: String,
    pub status: Status,
    pub reason: String,
    pub text: String,
}

#[derive(Deserialize)]
struct Task {
    id: String,
    role: String,
    #[serde(rename = "instruction")]
    _instruction: String,
}

pub(super) fn runs<'a>(evidence: &'a Evidence) -> impl Iterator<Item = Run<'a>> {
    evidence.turns.iter().filter(|turn| turn.cancelled.is_none()).filter_map(|turn| {
        let (ended, outcome) = turn.outcome.filter(|(_, outcome)| outcome.approval.is_none())?;
        Some(Run { turn, ended, outcome, work: reported_work(outcome)? })
    })
}

pub(crate) fn reported_work(outcome: &Outcome) -> Option<Vec<Work>> {
    Vec::deserialize(outcome.reported.get("work")?).ok()
}

/// The ids of the planner's last plan, if that is valid.
pub(super) fn planned_ids(turn: &TurnRecord, team: &Team) -> Option<Vec<String>> {
    let request = turn.attempts.iter().rfind(|attempt| attempt.asked.model == Post::PLANNER.name)?;
    let tasks = Vec::<Task>::deserialize(object(answer(request)?)?.get("tasks")?).ok()?;
    let is_word = |id: &str| !id.is_empty() && id.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    let sound = tasks.iter().filter(|task| team.roles.contains(&task.role) && is_word(&task.id));
    let distinct = BTreeSet::from_iter(sound.map(|task| &task.id)).len();
    (distinct == tasks.len() && distinct <= team.max_tasks).then(|| tasks.into_iter().map(|task| task.id).collect())
}

impl Run<'_> {
    pub(super) fn failed(&self) -> impl Iterator<Item = &Work> {
        self.work.iter().filter(|work| work.status != Status::Success)
    }
}
