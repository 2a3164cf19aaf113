//! The `[[model]]` tables: how the model behaves.

use std::num::NonZeroU8;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::values::{self, is_default};

/// One behaviour of the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    /// It answers only requests whose system prompt or latest user message has this text.
    pub when: Option<String>,
    /// What it does when `replies` are used up. With none, it answers, or explores if there are no replies.
    pub then: Option<Behaviour>,
    /// How many calls a reply has, when it is not scripted.
    pub calls_per_reply: Option<NonZeroU8>,
    /// How long a reply takes, in virtual time.
    #[serde(with = "values::optional_duration")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub takes: Option<Duration>,
    /// Its first replies to a user message, in order.
    #[serde(skip_serializing_if = "is_default")]
    pub replies: Vec<ScriptedReply>,
}

/// What a model does without a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Behaviour {
    /// Answers in text.
    Answer,
    /// Asks for a tool in every reply.
    AlwaysCall,
    /// Calls offered tools for one to three replies, and then answers.
    Explore,
}

/// One reply of a script.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ScriptedReply {
    /// The text.
    #[serde(skip_serializing_if = "is_default")]
    pub text: String,
    /// Texts, of which the seed picks one for each model call.
    #[serde(skip_serializing_if = "is_default")]
    pub text_one_of: Vec<String>,
    /// The tool calls.
    #[serde(skip_serializing_if = "is_default")]
    pub calls: Vec<ScriptedCall>,
}

/// One tool call of a script.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ScriptedCall {
    /// The tool. With none, the seed picks an offered one.
    pub tool: Option<String>,
    /// The seed picks among the tools that take a number, if there are any.
    #[serde(skip_serializing_if = "is_default")]
    pub with_number: bool,
    /// A table, or a string that is sent as it is. With none, they are built from the tool's schema.
    pub arguments: Option<serde_json::Value>,
}

impl Model {
    pub(crate) fn behaviour(&self) -> Behaviour {
        self.then.unwrap_or(if self.replies.is_empty() { Behaviour::Explore } else { Behaviour::Answer })
    }
}
