//! A planner, workers and a synthesiser, in which no failure can hide.

mod plan;
mod synthesis;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use futures_util::future::join_all;
use tokio::sync::Semaphore;

pub use plan::{PlanError, Task};

use crate::digest::digest;
use crate::{Agent, CancellationToken, Conversation, Decision, Outcome, PendingApproval, Turn, TurnError};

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
}

/// An orchestrated run that has ended, or waits for a decision.
#[derive(Debug, Clone)]
#[must_use]
pub struct Run {
    id: String,
    goal: String,
    /// What the run is worth.
    pub assessment: Assessment,
    /// Each task, in the plan's order.
    pub work: Vec<Work>,
}

/// A task, and how its worker ended.
#[derive(Debug, Clone)]
pub struct Work {
    /// The task.
    pub task: Task,
    /// The worker's turn.
    pub turn: Turn,
    conversation: Conversation,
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
    /// A worker waits for [`Orchestrator::decide`].
    Pending(PendingApproval),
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
    /// An orchestrator with the default limits.
    pub fn new(planner: Agent, workers: BTreeMap<String, Agent>, synthesiser: Agent) -> Self {
        Self { planner, workers, synthesiser, max_tasks: 16, concurrency: const { NonZeroUsize::new(4).unwrap() } }
    }

    /// Works towards `goal`. If the agents store their conversations, a run with the same `id` and goal resumes.
    pub async fn run(&self, id: &str, goal: &str, cancel: &CancellationToken) -> Run {
        let mut work = Vec::new();
        let assessed = async {
            work = self.delegate(id, self.plan(id, goal, cancel).await?, cancel).await;
            self.assess(id, goal, &work, cancel).await
        };
        let assessment = unless_cancelled(assessed.await, cancel);
        Run { id: id.to_owned(), goal: goal.to_owned(), assessment, work }
    }

    /// Decides about a worker's waiting call, and goes on with the run. No other worker runs again.
    pub async fn decide(
        &self,
        run: &mut Run,
        approval: &PendingApproval,
        decision: Decision,
        cancel: &CancellationToken,
    ) -> Result<(), TurnError> {
        let work = run.work.iter_mut().find(|work| work.pending() == Some(approval)).ok_or(TurnError::NotPending)?;
        let worker = self.workers.get(&work.task.role).ok_or(TurnError::NotPending)?;
        work.turn = worker.decide(&mut work.conversation, approval, decision, cancel).await;
        run.assessment = unless_cancelled(self.assess(&run.id, &run.goal, &run.work, cancel).await, cancel);
        Ok(())
    }

    async fn plan(&self, id: &str, goal: &str, cancel: &CancellationToken) -> Result<Vec<Task>, Abstention> {
        let (turn, _) = converse(&self.planner, id, &self.planning_prompt(goal), cancel).await;
        self.read_plan(&turn.outcome.completed().map_err(Abstention::Planner)?).map_err(Abstention::Plan)
    }

    async fn delegate(&self, id: &str, tasks: Vec<Task>, cancel: &CancellationToken) -> Vec<Work> {
        let slots = &Semaphore::new(self.concurrency.get().min(tasks.len()));
        let running = tasks.into_iter().map(|task| async move {
            let _slot = slots.acquire().await;
            let id = format!("{id}/{}", task.id);
            let (turn, conversation) = converse(&self.workers[&task.role], &id, &task.instruction, cancel).await;
            Work { task, turn, conversation }
        });
        join_all(running).await
    }

    async fn assess(
        &self,
        id: &str,
        goal: &str,
        work: &[Work],
        cancel: &CancellationToken,
    ) -> Result<Assessment, Abstention> {
        if let Some(approval) = work.iter().find_map(Work::pending) {
            return Ok(Assessment::Pending(approval.clone()));
        }
        let failed = work.iter().filter(|work| !matches!(work.turn.outcome, Outcome::Completed(_)));
        let failed = Vec::from_iter(failed.map(|work| work.task.id.as_str()));
        if failed.len() == work.len() {
            return Err(Abstention::AllWorkersFailed);
        }
        let (turn, _) = converse(&self.synthesiser, id, &synthesis::prompt(goal, work), cancel).await;
        let answer = turn.outcome.completed().map_err(Abstention::Synthesiser)?;
        Ok(match failed.as_slice() {
            [] => Assessment::Complete(answer),
            failed => Assessment::Partial(format!("PARTIAL: these tasks failed: {}\n\n{answer}", failed.join(", "))),
        })
    }
}

impl Work {
    fn pending(&self) -> Option<&PendingApproval> {
        if let Outcome::Pending(approval) = &self.turn.outcome { Some(approval) } else { None }
    }
}

/// Workers that were cancelled have not failed.
fn unless_cancelled(assessed: Result<Assessment, Abstention>, cancel: &CancellationToken) -> Assessment {
    if cancel.is_cancelled() { Assessment::Cancelled } else { assessed.unwrap_or_else(Assessment::Abstained) }
}

/// Sends `message`, or resumes the stored conversation that began with it.
async fn converse(agent: &Agent, id: &str, message: &str, cancel: &CancellationToken) -> (Turn, Conversation) {
    // With the message in the id, a stored answer is never taken for the answer to something else.
    let mut fresh = Conversation::new(format!("{id}/{:032x}", digest(&[message])));
    match agent.load(fresh.id()).await {
        Ok(Some(mut stored)) => (agent.resume(&mut stored, cancel).await, stored),
        Ok(None) => (agent.send(&mut fresh, message, cancel).await, fresh),
        Err(error) => (Turn::unstarted(error.into()), fresh),
    }
}
