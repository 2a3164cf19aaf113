//! A request in no protocol's words. It borrows from the body wherever JSON escapes allow.

use std::borrow::Cow;

use super::ApiError;

/// What serde_json reads into a value.
const NESTING_MAX: usize = 127;

#[derive(Clone, Debug, Default)]
pub(crate) struct Request<'a> {
    pub model: Cow<'a, str>,
    pub stream: bool,
    /// A streamed reply is to carry its usage.
    pub stream_usage: bool,
    /// The reply is to open with thinking or reasoning.
    pub thinking: bool,
    /// The whole conversation, with whatever part of it the server held.
    pub messages: Vec<Message<'a>>,
    pub tools: Vec<OfferedTool<'a>>,
    pub tool_choice: ToolChoice,
    /// At most one call per reply.
    pub serial_calls: bool,
    /// The JSON Schema that a text answer must follow.
    pub answer_schema: Option<Cow<'a, str>>,
    /// Thinking is to be sent without its text.
    pub hides_thinking: bool,
    /// The id of the held reply that this request continues.
    pub previous: Option<u64>,
    /// The server is to hold the conversation, but for this many messages at its start.
    pub hold_from: Option<usize>,
    pub echo: Echo<'a>,
}

/// Settings that a reply repeats, as the JSON text that the request had.
#[derive(Clone, Debug, Default)]
pub(crate) struct Echo<'a> {
    pub tools: Option<&'a str>,
    pub tool_choice: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Message<'a> {
    System(Cow<'a, str>),
    User(Cow<'a, str>),
    /// Everything that one reply said.
    Assistant {
        text: Cow<'a, str>,
        calls: Vec<PastCall<'a>>,
    },
    ToolResult {
        call_id: Cow<'a, str>,
        text: Cow<'a, str>,
        is_error: bool,
    },
}

/// A tool call as the agent sends it back.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PastCall<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub arguments: Cow<'a, str>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OfferedTool<'a> {
    pub name: Cow<'a, str>,
    /// JSON Schema, as JSON text.
    pub schema: Cow<'a, str>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum ToolChoice {
    #[default]
    Auto,
    None,
    Required,
    Named(String),
}

impl Request<'_> {
    pub(crate) fn may_call_tools(&self) -> bool {
        !self.tools.is_empty() && self.tool_choice != ToolChoice::None
    }

    /// The model could not follow a schema that is nested past the limit.
    pub(crate) fn check_nesting(&self) -> Result<(), ApiError> {
        let is_too_deep = |schema: &str| {
            memchr::memchr2_iter(b'{', b'[', schema.as_bytes()).count() > NESTING_MAX
                && serde_json::from_str::<serde_json::Value>(schema).is_err()
        };
        if self.tools.iter().map(|tool| &*tool.schema).chain(self.answer_schema.as_deref()).any(is_too_deep) {
            return Err(ApiError::unsupported(&format!("schemas that nest more than {NESTING_MAX} levels of JSON")));
        }
        Ok(())
    }
}

impl Message<'_> {
    pub(super) fn calls(&self) -> &[PastCall<'_>] {
        if let Self::Assistant { calls, .. } = self { calls } else { &[] }
    }

    pub(crate) fn text(&self) -> &str {
        match self {
            Self::System(text) | Self::User(text) | Self::Assistant { text, .. } | Self::ToolResult { text, .. } => {
                text
            }
        }
    }
}
