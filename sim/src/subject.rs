//! The agent under test, as the world meets it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::command::Command;
use crate::scenario::values::{self, is_default};
use crate::world::{Session, World};

/// Anything that speaks HTTP to the world.
#[derive(Clone)]
pub enum Subject {
    /// A Rust agent, in virtual time.
    InProcess(Arc<dyn Seat>),
    /// A program in any language, in real time.
    Command(Arc<Command>),
}

impl Subject {
    /// An in-process agent that is one async function, which takes a turn and returns its answer or an honest failure.
    pub fn from_fn<F, Answer, Error>(take_turn: F) -> Self
    where
        F: Fn(Turn) -> Answer + Clone + Send + Sync + 'static,
        Answer: Future<Output = Result<String, Error>> + 'static,
        Error: fmt::Display,
    {
        Self::InProcess(Arc::new(FunctionAgent(take_turn)))
    }
}

/// Puts an agent into each run's world.
pub trait Seat: Send + Sync {
    /// Builds the agent for one run. Called inside that run's runtime.
    fn start(&self, world: &World) -> Box<dyn Agent>;

    /// What the agent promises beyond what any agent must do.
    fn declared(&self) -> Option<Declared> {
        None
    }
}

/// An agent that declares its budgets is held to the scenario's `[agent]` table. It runs its tools through the world,
/// and must finish a turn unless the faults have used a budget up.
#[derive(Clone, Copy, Debug)]
pub struct Declared {
    /// The one result that the model gets for a call that the host did not run.
    pub not_run: &'static str,
    /// The one result for a call that may have had its effect.
    pub unknown: &'static str,
    /// How the result of a failed call starts.
    pub failure_prefix: &'static str,
}

/// One run's agent.
pub trait Agent {
    /// Works on the input until the agent is done or waits for a person. A crash drops the future.
    fn turn(&self, turn: Turn) -> LocalBoxFuture<'_, Outcome>;

    /// The session's process has crashed: forget whatever is not stored.
    fn restart(&self, _session: &Session) {}

    /// Runs beside the turns until the run ends, as a supervisor does.
    fn background(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(std::future::pending())
    }
}

/// What the host hands to the agent.
#[derive(Clone)]
pub struct Turn {
    /// The way to the provider and the tools.
    pub session: Session,
    /// The conversation that this turn continues.
    pub conversation: u32,
    /// What to work on.
    pub input: Input,
    /// Cancelled when the caller gives up.
    pub cancel: CancellationToken,
}

impl Turn {
    /// The user's message. After a crash, it is the message that was being worked on.
    pub fn prompt(&self) -> &str {
        match &self.input {
            Input::Message(text) | Input::Resume(text) => text,
            Input::Decision(_) => "",
        }
    }
}

/// Why the agent is called.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Input {
    /// The user has said this.
    Message(String),
    /// The agent crashed in the turn that began with this message.
    Resume(String),
    /// A person has answered a request for approval.
    Decision(Decision),
}

/// A call that waits for a person.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct ApprovalRequest {
    /// The agent's name for the request.
    pub id: String,
    /// The tool.
    pub tool: String,
    /// Its arguments.
    pub arguments: Value,
}

/// A person's answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Decision {
    /// What the person believes that they answer.
    pub request: ApprovalRequest,
    /// Yes or no.
    pub approved: bool,
}

/// What the agent tells its caller.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Outcome {
    /// How the turn ended.
    pub status: Status,
    /// Why, in a fixed word or two.
    #[serde(skip_serializing_if = "is_default")]
    pub reason: String,
    /// The answer, or the error.
    pub text: String,
    /// The call that waits, when the status is `AwaitingApproval`.
    #[serde(skip_serializing_if = "is_default")]
    pub approval: Option<ApprovalRequest>,
    /// Whatever else the agent claims, for invariants and `[expect.reported]` to check.
    #[serde(skip_serializing_if = "is_default")]
    pub reported: BTreeMap<&'static str, Value>,
}

impl Outcome {
    /// An outcome with nothing more to report.
    pub fn new(status: Status, text: impl Into<String>) -> Self {
        Self { status, reason: String::new(), text: text.into(), approval: None, reported: BTreeMap::new() }
    }

    /// The outcome of an agent that only knows success from failure.
    pub(crate) fn plain(result: Result<String, String>, cancel: &CancellationToken) -> Self {
        match result {
            Ok(answer) => Self::new(Status::Success, answer),
            Err(error) if cancel.is_cancelled() => Self::new(Status::Cancelled, error),
            Err(error) => Self::new(Status::Failed, error),
        }
    }
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// The agent claims to have done the task.
    Success,
    /// It stopped early, and says so.
    Partial,
    /// It declines to answer.
    Abstained,
    /// It failed, and says so.
    Failed,
    /// The caller cancelled.
    Cancelled,
    /// A call waits for a person.
    AwaitingApproval,
    /// A call was not allowed.
    Denied,
    /// The process died.
    Crashed,
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&values::name_of(self))
    }
}

#[derive(Clone)]
struct FunctionAgent<F>(F);

impl<F: Clone + Send + Sync + 'static> Seat for FunctionAgent<F>
where
    Self: Agent,
{
    fn start(&self, _world: &World) -> Box<dyn Agent> {
        Box::new(self.clone())
    }
}

impl<F, Answer, Error> Agent for FunctionAgent<F>
where
    F: Fn(Turn) -> Answer,
    Answer: Future<Output = Result<String, Error>> + 'static,
    Error: fmt::Display,
{
    fn turn(&self, turn: Turn) -> LocalBoxFuture<'_, Outcome> {
        let cancel = turn.cancel.clone();
        let answer = self.0(turn);
        Box::pin(async move { Outcome::plain(answer.await.map_err(|error| error.to_string()), &cancel) })
    }
}
