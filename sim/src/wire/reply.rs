//! A reply in no protocol's words.

use serde::Serialize;

/// What the model says in one call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Reply {
    /// Unique in a run. Each protocol spells its reply and item ids from it.
    #[serde(skip)]
    pub id: u64,
    /// Thinking that comes before the rest, if the request asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking: Option<String>,
    /// May be empty.
    pub text: String,
    /// The tool calls, which follow the text.
    pub calls: Vec<Call>,
    /// Why the reply ends.
    pub finish: Finish,
    /// What the provider bills for it.
    pub usage: Usage,
}

/// A tool call that the model issues.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Call {
    /// The id on the wire.
    pub id: String,
    /// The tool.
    pub name: String,
    /// JSON text, unless a fault has broken it.
    pub arguments: String,
    /// Equal for calls that are one decision of the model, however often a retry makes it say so.
    #[serde(skip)]
    pub intent: u64,
}

/// Why a reply ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finish {
    /// The model has answered.
    #[default]
    Done,
    /// The model waits for tool results.
    ToolCalls,
    /// The output limit cut the reply.
    OutputLimit,
    /// A policy refusal inside a 200.
    Refusal,
}

/// Token counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Usage {
    /// Tokens read.
    pub input_tokens: u64,
    /// Tokens written.
    pub output_tokens: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StreamStyle {
    pub end: StreamEnd,
    /// Alternate the fragments of parallel calls, where the protocol allows it.
    pub interleave: bool,
}

/// What follows the content of a stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum StreamEnd {
    /// The finish reason, usage and terminator.
    #[default]
    Finished,
    /// The terminator, with no finish reason before it.
    Terminator,
    /// An overload error.
    ErrorEvent,
    Nothing,
}
