//! Tools, and what is known about their effects.

mod http;
mod typed;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::value::RawValue;

pub use http::HttpTool;

use crate::ConfigError;
use crate::conversation::TOOL_NAME_BYTES_MAX;
use crate::text::is_identifier;

/// What a tool does to the world. There is no default: a tool cannot be made without saying.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Effect {
    /// Nothing, so a lost reply is a plain failure.
    Reads,
    /// Something that needs no capability.
    Writes,
    /// Something that needs a capability.
    Guarded {
        /// The argument that names the resource.
        resource: String,
    },
    /// A payment. It needs a capability and a valid amount.
    MovesMoney {
        /// The argument that names the resource.
        resource: String,
        /// The argument that holds the amount.
        amount: String,
    },
}

/// A failed call.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ToolError {
    /// What the model is told or, if the error is fatal, the caller.
    pub message: String,
    /// It is certain that the call had no effect.
    pub verified_no_effect: bool,
    /// The turn must end.
    pub fatal: bool,
}

impl ToolError {
    /// A failure that is certain to have come before the effect.
    pub fn no_effect(message: impl ToString) -> Self {
        Self { message: message.to_string(), verified_no_effect: true, fatal: false }
    }

    /// A failure that may have come after the effect.
    pub fn unknown_effect(message: impl ToString) -> Self {
        Self { message: message.to_string(), verified_no_effect: false, fatal: false }
    }
}

/// What became of a call whose reply was lost.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Settlement {
    /// It took effect, with this result.
    Committed(String),
    /// It had no effect, and its key is void, so it never will.
    NoEffect,
}

/// The body of a tool.
pub trait Handler: Send + Sync {
    /// Runs with `arguments`, a JSON object. A repeated idempotency `key` should have no second effect.
    fn call<'a>(&'a self, arguments: String, key: &'a str) -> BoxFuture<'a, Result<String, ToolError>>;

    /// Finds out what became of the call with this `key`. `None`, the default, leaves it unknown.
    fn settle<'a>(&'a self, _key: &'a str) -> BoxFuture<'a, Option<Settlement>> {
        Box::pin(async { None })
    }
}

/// Something that the model may call.
#[derive(Clone)]
pub struct Tool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) parameters: Box<RawValue>,
    pub(crate) effect: Effect,
    pub(crate) handler: Arc<dyn Handler>,
}

impl Tool {
    /// A tool whose arguments are described by the JSON Schema `parameters`.
    pub fn new(
        name: &str,
        description: &str,
        parameters: &serde_json::Value,
        effect: Effect,
        handler: impl Handler + 'static,
    ) -> Self {
        Self {
            name: name.to_owned(),
            description: description.to_owned(),
            parameters: serde_json::value::to_raw_value(parameters).expect("JSON values serialise"),
            effect,
            handler: Arc::new(handler),
        }
    }
}

/// The tools of an agent.
#[derive(Clone, Default)]
pub struct Toolbox(pub(crate) Vec<Tool>);

impl Toolbox {
    /// Adds a tool, unless its name is invalid or taken.
    pub fn register(&mut self, tool: Tool) -> Result<(), ConfigError> {
        if !is_identifier(&tool.name, TOOL_NAME_BYTES_MAX) {
            return Err(ConfigError::ToolName(tool.name));
        }
        if self.get(&tool.name).is_some() {
            return Err(ConfigError::DuplicateTool(tool.name));
        }
        self.0.push(tool);
        Ok(())
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Tool> {
        self.0.iter().find(|tool| tool.name == name)
    }

    pub(crate) fn only_reads(&self, name: &str) -> bool {
        self.get(name).is_some_and(|tool| tool.effect == Effect::Reads)
    }
}
