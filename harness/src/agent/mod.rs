//! The auto-invocation loop.

mod ask;
mod dispatch;
mod outcome;
mod settle;
mod step;

use std::convert::Infallible;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

pub use outcome::{Decision, Outcome, PendingApproval, StopReason, Turn, TurnError};
use step::Step;

use crate::conversation::{CallState, Message, Reply};
use crate::interrupt::Interrupt;
use crate::provider::Transcript;
use crate::{
    Authorizer, CancellationToken, Clock, Conversation, ConversationStore, Decimal, Denial, Meter, Model, Retry,
    StoreError, Toolbox,
};

/// A model, its tools and the host's limits on both. It holds no conversation, so it can serve many at once.
#[derive(Clone)]
pub struct Agent {
    /// The model that is asked first.
    pub model: Model,
    /// Models that get one attempt each, in order, once the retries are spent. The last is the last resort.
    pub fallbacks: Vec<Model>,
    /// When to ask a cheaper model instead.
    pub soft_budget: Option<SoftBudget>,
    /// The system prompt.
    pub system: Option<String>,
    /// What the model may call.
    pub tools: Toolbox,
    /// Limits on each turn.
    pub limits: Limits,
    /// The retry budget.
    pub retry: Retry,
    /// Accounts for spend, and holds the hard ceilings on it.
    pub meter: Arc<Meter>,
    /// Without one, every call that needs a capability is denied.
    pub authorizer: Option<Authorizer>,
    /// Where conversations are saved: before each request to a model or a tool, and at the end of the turn.
    pub conversations: Option<Arc<dyn ConversationStore>>,
    /// The wall clock.
    pub clock: Arc<dyn Clock>,
}

/// Routes to a cheaper model once the finished calls have cost this much. It stops nothing, and it overshoots by the
/// calls that start below it. For a limit, use [`Ceilings::cost`](crate::Ceilings::cost).
#[derive(Clone)]
pub struct SoftBudget {
    /// The cost at which the routing changes.
    pub cost: Decimal,
    /// The model that is asked from then on.
    pub cheaper: Model,
}

/// Limits on one turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Tool calls that may run. Default no limit.
    pub tool_budget: Option<usize>,
    /// Replies that may call tools, before one closing call that may not. Default 128.
    pub max_rounds: usize,
    /// Calls of one reply that run at once. Default 8.
    pub parallel_calls: NonZeroUsize,
    /// How long a tool may take. Default 1 minute.
    #[serde(with = "humantime_serde")]
    pub tool_timeout: Duration,
    /// How long one `send`, `resume` or `decide` may take. Default no limit.
    #[serde(with = "humantime_serde")]
    pub max_time: Option<Duration>,
    /// Where a tool's output is cut, on a character boundary. Default 64 KiB.
    pub max_result_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            tool_budget: None,
            max_rounds: 128,
            parallel_calls: const { NonZeroUsize::new(8).unwrap() },
            tool_timeout: Duration::from_secs(60),
            max_time: None,
            max_result_bytes: 65_536,
        }
    }
}

impl Agent {
    /// An agent with no tools and the default limits.
    pub fn new(model: Model, clock: Arc<dyn Clock>) -> Self {
        Self {
            model,
            fallbacks: Vec::new(),
            soft_budget: None,
            system: None,
            tools: Toolbox::default(),
            limits: Limits::default(),
            retry: Retry::default(),
            meter: Arc::default(),
            authorizer: None,
            conversations: None,
            clock,
        }
    }

    /// Starts a turn with the user's `message`. Calls that the last turn left waiting never run.
    pub async fn send(&self, conversation: &mut Conversation, message: &str, cancel: &CancellationToken) -> Turn {
        if message.trim().is_empty() {
            return refused(TurnError::NoMessage, cancel);
        }
        conversation.messages.push(Message::User(message.to_owned()));
        self.resume(conversation, cancel).await
    }

    /// Goes on with the latest turn, after a crash, a cancel or a failure. No call runs twice, and a turn that is over
    /// gives its outcome again.
    pub async fn resume(&self, conversation: &mut Conversation, cancel: &CancellationToken) -> Turn {
        if conversation.messages.is_empty() {
            return refused(TurnError::NoMessage, cancel);
        }
        let Err(outcome) = self.drive(conversation, Interrupt::new(cancel, self.limits.max_time)).await;
        self.finish(conversation, outcome, cancel).await
    }

    /// Decides about a waiting call, and resumes. `approval` must equal the stored request in every field.
    pub async fn decide(
        &self,
        conversation: &mut Conversation,
        approval: &PendingApproval,
        decision: Decision,
        cancel: &CancellationToken,
    ) -> Turn {
        let same_turn = conversation.last_reply().is_some();
        let waiting = conversation.open_calls().find(|call| step::pending(call).as_ref() == Some(approval));
        let Some(call) = waiting.filter(|_| same_turn) else {
            return refused(TurnError::NotPending, cancel);
        };
        call.state = match decision {
            Decision::Approve => CallState::Approved,
            Decision::Deny => CallState::Denied(Denial::NotApproved),
        };
        self.resume(conversation, cancel).await
    }

    /// The conversation that was last saved under `id`, if the agent has a store.
    pub async fn load(&self, id: &str) -> Result<Option<Conversation>, StoreError> {
        match &self.conversations {
            Some(store) => store.load(id).await,
            None => Ok(None),
        }
    }

    async fn finish(&self, conversation: &Conversation, mut outcome: Outcome, cancel: &CancellationToken) -> Turn {
        if let Outcome::Partial { text, .. } = &mut outcome {
            *text = conversation.last_reply().map(Reply::text).unwrap_or_default();
        }
        if let Err(error) = self.save(conversation).await {
            outcome = error.into();
        }
        if cancel.is_cancelled() {
            outcome = Outcome::Cancelled;
        }
        Turn { outcome, fallback: conversation.turn().find_map(|reply| reply.fallback.clone()) }
    }

    async fn drive(&self, conversation: &mut Conversation, interrupt: Interrupt<'_>) -> Result<Infallible, Outcome> {
        if conversation.last_reply().is_none() {
            // A call of the turn before that stays unknown is shown as unknown, and does not block the conversation.
            self.settle(conversation, interrupt).await?;
        }
        let transcript = Transcript::default();
        loop {
            match step::next(conversation, &self.limits)? {
                Step::Ask { closing } => self.ask(conversation, &transcript, closing, interrupt).await?,
                Step::Run(count) => self.dispatch(conversation, count, interrupt).await?,
                // The model is not told: it might ask again, under a new key.
                Step::Settle => self.settle(conversation, interrupt).await?.map(Outcome::Failed).map_or(Ok(()), Err)?,
            }
        }
    }

    async fn save(&self, conversation: &Conversation) -> Result<(), StoreError> {
        match &self.conversations {
            Some(store) => store.save(conversation).await,
            None => Ok(()),
        }
    }
}

/// A cancel outranks every other outcome, even of a turn that never began.
fn refused(error: TurnError, cancel: &CancellationToken) -> Turn {
    Turn::unstarted(if cancel.is_cancelled() { Outcome::Cancelled } else { Outcome::Failed(error) })
}
