//! The `[agent]` table: what the agent is set up with, and so what it promises.
//!
//! An agent that declares its budgets is built from this table. Any other is held to `tool_budget` alone.

use serde::{Deserialize, Serialize};

use super::Scenario;
use super::values::is_default;
use crate::wire::Protocol;

/// The agent's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// What it speaks. With none, the seed chooses.
    pub protocol: Option<Protocol>,
    /// Whether it asks for streams. With none, the seed chooses.
    pub stream: Option<bool>,
    /// The most tool calls in one turn.
    pub tool_budget: Option<u32>,
    /// It has a second model for when the first one's retries are spent.
    #[serde(skip_serializing_if = "is_default")]
    pub fallback: bool,
}

impl AgentSettings {
    /// The dotted path of a key that cannot be meant, and why.
    pub(super) fn mistake(&self, _scenario: &Scenario) -> Option<(String, String)> {
        (self.protocol == Some(Protocol::Responses))
            .then(|| ("protocol".into(), "the harness speaks `chat` or `messages`".into()))
    }
}
