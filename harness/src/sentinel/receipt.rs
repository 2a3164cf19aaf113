//! A session's own account of its turns, which spares the sentinel from reading text.

use serde::{Deserialize, Serialize};

use super::wording::{blames_account, squeeze};
use crate::{FailureKind, Outcome};

/// What became of one message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    /// The message that started the turn. It is reported if a respawn drops it.
    #[serde(default)]
    pub message: String,
    /// How the turn ended.
    pub end: TurnEnd,
}

impl From<&Outcome> for TurnEnd {
    fn from(outcome: &Outcome) -> Self {
        match outcome.provider_failure() {
            None => Self::Answered,
            Some(failure) if failure.kind == FailureKind::Policy => Self::Refused,
            // Anthropic sends a spend limit as a plain 400, and only its words set it apart.
            Some(failure) if failure.kind == FailureKind::Rejected && !blames_account(&squeeze(&failure.message)) => {
                Self::Rejected
            }
            Some(_) => Self::Failed,
        }
    }
}

/// How a turn ended, as far as wedges are concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TurnEnd {
    /// It has not ended. The next receipt takes the place of this one.
    Running,
    /// No model call failed.
    Answered,
    /// The provider refused the conversation on grounds of policy.
    Refused,
    /// The provider rejected the conversation for another lasting reason, such as an invalid history.
    Rejected,
    /// It failed for a reason outside the conversation: overload, limits, keys, the network.
    Failed,
}
