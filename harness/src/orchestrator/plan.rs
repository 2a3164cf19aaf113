//! The planner's answer, and what makes it fit to run.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::Orchestrator;
use crate::text::{is_identifier, json_object, quoted};

const ID_BYTES_MAX: usize = 64;

/// One piece of a plan.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Task {
    /// Unique in its plan.
    pub id: String,
    /// The worker that does it.
    pub role: String,
    /// The message that the worker gets.
    pub instruction: String,
}

/// Why a plan was not run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PlanError {
    /// It is not the JSON that was asked for.
    #[error("the plan is unreadable: {0}")]
    Unreadable(String),
    /// It has no task, or more than [`Orchestrator::max_tasks`].
    #[error("the plan has {0} tasks")]
    Size(usize),
    /// A task names a role that no worker has.
    #[error("no worker has the role {0:?}")]
    UnknownRole(String),
    /// An id is repeated, or is not 1 to 64 letters, digits, `_` or `-`.
    #[error("the task id {0:?} is repeated or malformed")]
    Id(String),
}

#[derive(Deserialize)]
struct Plan {
    tasks: Vec<Task>,
}

impl Orchestrator {
    pub(super) fn planning_prompt(&self, goal: &str) -> String {
        let roles = Vec::from_iter(self.workers.keys().map(String::as_str)).join(", ");
        format!(
            "Split the goal into 1 to {} independent tasks. The roles are: {roles}.\n\
             Reply with only this JSON: {{\"tasks\": [{{\"id\": \"t1\", \"role\": \"...\", \"instruction\": \"...\"}}]}}\n\n\
             GOAL:\n{}",
            self.max_tasks,
            quoted(goal)
        )
    }

    pub(super) fn read_plan(&self, answer: &str) -> Result<Vec<Task>, PlanError> {
        let Plan { tasks } = json_object(answer).map_err(|error| PlanError::Unreadable(error.to_string()))?;
        if !(1..=self.max_tasks).contains(&tasks.len()) {
            return Err(PlanError::Size(tasks.len()));
        }
        let mut ids = BTreeSet::new();
        for task in &tasks {
            if !self.workers.contains_key(&task.role) {
                return Err(PlanError::UnknownRole(task.role.clone()));
            }
            if !is_identifier(&task.id, ID_BYTES_MAX) || !ids.insert(&task.id) {
                return Err(PlanError::Id(task.id.clone()));
            }
        }
        Ok(tasks)
    }
}
