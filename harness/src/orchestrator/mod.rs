//! A planner, workers and a synthesiser, in which no failure can hide.

mod plan;
mod synthesis;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use futures_util::future::{BoxFuture, join_all};
use tokio::sync::Semaphore;

pub use plan::{PlanError, Task};

use crate::digest::digest;
use crate::{Agent, CancellationToken, Conversation, Decision, Outcome, PendingApproval, Turn};

/// Answers the approvals that workers need.
pub trait Approver: Send + Sync {
    /// The decision about one call. The worker waits for it, until the run is cancelled.
    fn decide<'a>(&'a self, approval: &'a PendingApproval) -> BoxFuture<'a, Decision>;
}

/// Splits a goal into tasks, has workers do them, and joins their answers.
#[derive(Clone)]
pub struct Orchestrator {
    /// Writes the plan.
    pub planner: Agent,
    /// The workers, by role.
    pub workers: BTreeMap<String, Agent>,
    /// Writes the answer.
    pub synthesiser: Agent,
    /// The most tasks in a plan. Default 16.
    pub max_tasks: usize,
    /// Workers that run at once. Default 4.
    pub concurrency: NonZeroUsize,
    /// Without one, a worker that needs approval has failed.
    pub approver: Option<Arc<dyn Approver>>,
}

/// The end of an orchestrated run.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Run {
    /// What the run is worth.
    pub assessment: Assessment,
    /// Each task, in the plan's order.
    pub work: Vec<Work>,
}

/// A task, and how its worker ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Work {
    /// The task.
    pub task: Task,
    /// The worker's turn.
    pub turn: Turn,
}

/// What a run is worth. The host decides this, not a model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Assessment {
    /// Every task was completed, and this is the answer.
    Complete(String),
    /// Some tasks failed. The answer starts with a line that names them.
    Partial(String),
    /// There is no answer.
    Abstained(Abstention),
    /// The caller cancelled.
    Cancelled,
}

/// Why a run has no answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Abstention {
    /// The planner did not complete its turn.
    #[error("the planner failed: {0}")]
    Planner(Outcome),
    /// The plan is invalid.
    #[error(transparent)]
    Plan(PlanError),
    /// No task was completed, so the synthesiser was not asked.
    #[error("every worker failed")]
    AllWorkersFailed,
    /// The synthesiser did not complete its turn.
    #[error("the synthesiser failed: {0}")]
    Synthesiser(Outcome),
}

impl Orchestrator {
    /// An orchestrator with the default limits and no approver.
    pub fn new(planner: Agent, workers: BTreeMap<String, Agent>, synthesiser: Agent) -> Self {
        let concurrency = const { NonZeroUsize::new(4).unwrap() };
        Self { planner, workers, synthesiser, max_tasks: 16, concurrency, approver: None }
    }

    /// Works towards `goal`. If the agents store their conversations, a run with the same `id` and goal resumes.
    pub async fn run(&self, id: &str, goal: &str, cancel: &CancellationToken) -> Run {
        let mut work = Vec::new();
        let assessment = self.assess(id, goal, &mut work, cancel).await.unwrap_or_else(Assessment::Abstained);
        Run { assessment: if cancel.is_cancelled() { Assessment::Cancelled } else { assessment }, work }
    }

    async fn assess(
        &self,
        id: &str,
        goal: &str,
        work: &mut Vec<Work>,
        cancel: &CancellationToken,
    ) -> Result<Assessment, Abstention> {
        let planned = self.converse(&self.planner, id, &self.planning_prompt(goal), cancel).await;
        let tasks =
            self.read_plan(&planned.outcome.completed().map_err(Abstention::Planner)?).map_err(Abstention::Plan)?;
        *work = self.delegate(id, tasks, cancel).await;
        let failed = work.iter().filter(|work| !matches!(work.turn.outcome, Outcome::Completed(_)));
        let failed = Vec::from_iter(failed.map(|work| work.task.id.as_str()));
        if failed.len() == work.len() {
            return Err(Abstention::AllWorkersFailed);
        }
        let synthesised = self.converse(&self.synthesiser, id, &synthesis::prompt(goal, work), cancel).await;
        let answer = synthesised.outcome.completed().map_err(Abstention::Synthesiser)?;
        Ok(match failed.as_slice() {
            [] => Assessment::Complete(answer),
            failed => Assessment::Partial(format!("PARTIAL: these tasks failed: {}\n\n{answer}", failed.join(", "))),
        })
    }

    async fn delegate(&self, id: &str, tasks: Vec<Task>, cancel: &CancellationToken) -> Vec<Work> {
        let slots = &Semaphore::new(self.concurrency.get().min(tasks.len()));
        let running = tasks.into_iter().map(|task| async move {
            let _slot = slots.acquire().await;
            let id = format!("{id}/{}", task.id);
            Work { turn: self.converse(&self.workers[&task.role], &id, &task.instruction, cancel).await, task }
        });
        join_all(running).await
    }

    async fn converse(&self, agent: &Agent, id: &str, message: &str, cancel: &CancellationToken) -> Turn {
        // With the message in the id, a stored answer is never taken for the answer to something else.
        let id = format!("{id}/{:032x}", digest(&[message]));
        let (mut conversation, mut turn) = match agent.load(&id).await {
            Ok(Some(mut stored)) => {
                let turn = agent.resume(&mut stored, cancel).await;
                (stored, turn)
            }
            Ok(None) => {
                let mut fresh = Conversation::new(id);
                let turn = agent.send(&mut fresh, message, cancel).await;
                (fresh, turn)
            }
            Err(error) => return Turn::unstarted(error.into()),
        };
        while let (Outcome::Pending(approval), Some(approver)) = (&turn.outcome, &self.approver) {
            turn = match cancel.run_until_cancelled(approver.decide(approval)).await {
                Some(decision) => agent.decide(&mut conversation, approval, decision, cancel).await,
                None => Turn { outcome: Outcome::Cancelled, ..turn },
            };
        }
        turn
    }
}
