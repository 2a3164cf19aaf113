//! An LLM agent runtime whose guardrails are enforced by the host.
//!
//! An [`Agent`] drives a [`Conversation`] with a [`Model`] and its [`Tool`]s until the turn has a typed [`Outcome`].
//! The network, the wall clock and storage come from the caller, and no task is spawned: dropping a turn's future stops
//! all of it.

mod agent;
mod auth;
mod clock;
mod conversation;
mod digest;
pub mod evals;
mod interrupt;
mod judge;
mod lock;
mod net;
mod orchestrator;
mod provider;
mod retry;
pub mod sentinel;
mod spend;
mod store;
mod text;
mod tool;
mod version;

pub use agent::{Agent, Decision, Limits, Outcome, PendingApproval, SoftBudget, StopReason, Turn, TurnError};
pub use auth::{
    Amount, AmountError, Authorization, Authorizer, Capability, Claim, Denial, Owners, Principal, Reservation, Scope,
};
pub use clock::{Clock, SystemClock};
pub use conversation::{Conversation, FAILURE_PREFIX, NOT_RUN, OUTCOME_UNKNOWN};
pub use futures_util::future::BoxFuture;
pub use judge::{Comparison, Indeterminate, Judge, Score, Winner};
pub use net::{Connector, Endpoint, Io, TcpConnector};
pub use orchestrator::{Abstention, Assessment, Orchestrator, PlanError, Run, Task, Work};
pub use provider::{FailureKind, Model, Protocol, ProviderFailure};
pub use retry::Retry;
pub use rust_decimal::Decimal;
pub use spend::{Ceilings, Meter, Price, Spend};
pub use store::{
    CapabilityStore, ConversationStore, Grant, MemoryStore, NonceState, SqliteStore, StoreError, StoreFuture,
    Transition,
};
pub use tokio_util::sync::CancellationToken;
pub use tool::{Effect, Handler, HttpTool, Settlement, Tool, ToolError, Toolbox};

/// A setting that cannot work, found before any request is sent.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    /// The URL of an [`Endpoint`] is unusable.
    #[error("{0:?} is not a URL of the form http[s]://host[:port][/path]")]
    Url(String),
    /// The API key cannot be sent in a header.
    #[error("the API key has a character that a header cannot carry")]
    ApiKey,
    /// The providers would refuse this tool name.
    #[error("the tool name {0:?} is not 1 to 64 letters, digits, `_` or `-`")]
    ToolName(String),
    /// Two tools share a name.
    #[error("a tool named {0:?} is already registered")]
    DuplicateTool(String),
}
