//! How a turn ends.

use serde::{Deserialize, Serialize};

use crate::{Amount, Denial, FailureKind, ProviderFailure, StoreError};

/// The end of a turn.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Turn {
    /// How it ended.
    pub outcome: Outcome,
    /// The name of the fallback model, if one wrote any reply of the turn.
    pub fallback: Option<String>,
}

/// How a turn ended. Only `Completed` is a success.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Outcome {
    /// The model gave this answer.
    #[error("completed")]
    Completed(String),
    /// The work is not all done.
    #[error("{reason}")]
    Partial {
        /// Why.
        reason: StopReason,
        /// The model's last words in this turn, if any.
        text: String,
    },
    /// A call waits for [`Agent::decide`](crate::Agent::decide).
    #[error("a call to {} needs approval", .0.tool)]
    Pending(PendingApproval),
    /// A call was not allowed.
    #[error("a call to {tool} was denied: {denial}")]
    Denied {
        /// The tool that it named.
        tool: String,
        /// Why.
        denial: Denial,
    },
    /// The provider or the model refused the content.
    #[error(transparent)]
    Refused(ProviderFailure),
    /// The caller cancelled.
    #[error("cancelled")]
    Cancelled,
    /// Something broke.
    #[error(transparent)]
    Failed(TurnError),
}

/// Why a turn is partial.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum StopReason {
    /// [`Limits::tool_budget`](crate::Limits::tool_budget).
    #[error("the tool budget ran out")]
    ToolBudget,
    /// [`Limits::max_rounds`](crate::Limits::max_rounds).
    #[error("the round limit was reached")]
    Backstop,
    /// [`Ceilings::model_calls`](crate::Ceilings::model_calls).
    #[error("the ceiling on model calls was reached")]
    ModelCallCeiling,
    /// [`Ceilings::tokens`](crate::Ceilings::tokens).
    #[error("the ceiling on tokens was reached")]
    TokenCeiling,
    /// [`Ceilings::cost`](crate::Ceilings::cost).
    #[error("the ceiling on cost was reached")]
    CostCeiling,
    /// [`Limits::max_time`](crate::Limits::max_time).
    #[error("the ceiling on time was reached")]
    TimeCeiling,
    /// [`Model::max_output_tokens`](crate::Model::max_output_tokens).
    #[error("the reply was cut at the output limit")]
    OutputLimit,
    /// The model answered, but a call had failed, and no later reply made up for it with that tool.
    #[error("a tool failed")]
    ToolFailed,
}

/// A call over its capability's maximum.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PendingApproval {
    /// Names this one call.
    pub id: String,
    /// The tool.
    pub tool: String,
    /// The JSON that the tool will get.
    pub arguments: String,
    /// The maximum that it exceeds.
    pub maximum: Amount,
}

/// The host's answer to a [`PendingApproval`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    /// Run it, once.
    Approve,
    /// End the turn.
    Deny,
}

/// Why a turn failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TurnError {
    /// A model call failed for good.
    #[error(transparent)]
    Provider(ProviderFailure),
    /// A tool failed, and said that the turn must end.
    #[error("the tool {tool} failed fatally: {message}")]
    FatalTool {
        /// The tool.
        tool: String,
        /// Its error.
        message: String,
    },
    /// A call may have had its effect, and the tool cannot say. Resuming asks it again.
    #[error("it is unknown whether the call to {tool} with idempotency key {key} took effect")]
    EffectUnknown {
        /// The tool.
        tool: String,
        /// The call's idempotency key.
        key: String,
    },
    /// A store failed.
    #[error(transparent)]
    Store(StoreError),
    /// The decision is not about a call that is waiting for one. Nothing changed.
    #[error("no such call is waiting for approval")]
    NotPending,
    /// The message is blank, or there is none to resume from. Nothing changed.
    #[error("there is no message to answer")]
    NoMessage,
}

impl Outcome {
    /// The failed model call that ended the turn, if one did.
    pub fn provider_failure(&self) -> Option<&ProviderFailure> {
        match self {
            Self::Refused(failure) | Self::Failed(TurnError::Provider(failure)) => Some(failure),
            _ => None,
        }
    }

    /// The answer of a completed turn, or else the outcome itself.
    pub fn completed(self) -> Result<String, Self> {
        if let Self::Completed(answer) = self { Ok(answer) } else { Err(self) }
    }
}

impl Turn {
    pub(crate) fn unstarted(outcome: Outcome) -> Self {
        Self { outcome, fallback: None }
    }
}

impl From<StopReason> for Outcome {
    fn from(reason: StopReason) -> Self {
        Self::Partial { reason, text: String::new() }
    }
}

impl From<StoreError> for Outcome {
    fn from(error: StoreError) -> Self {
        Self::Failed(TurnError::Store(error))
    }
}

impl From<ProviderFailure> for Outcome {
    fn from(failure: ProviderFailure) -> Self {
        if failure.kind == FailureKind::Policy {
            Self::Refused(failure)
        } else {
            Self::Failed(TurnError::Provider(failure))
        }
    }
}
