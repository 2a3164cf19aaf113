//! A protocol-neutral history that cannot be invalid: every call carries its own result, in every state.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::digest::digest;
use crate::text::is_identifier;
use crate::version::Version;
use crate::{Amount, Denial};

/// The result of every call that did not run, whatever the host's reason was.
pub const NOT_RUN: &str = "This call did not run.";
/// The result of a call that may have had its effect.
pub const OUTCOME_UNKNOWN: &str = "The outcome of this call is unknown. It may have taken effect, so do not repeat it.";
/// The start of the result of a call that failed.
pub const FAILURE_PREFIX: &str = "Error: ";

const CALL_ID_BYTES_MAX: usize = 40;
pub(crate) const TOOL_NAME_BYTES_MAX: usize = 64;
/// Stands for a name with which providers would refuse the history.
const UNSENDABLE_TOOL: &str = "unknown_tool";

/// Everything that was said and done, and so everything that a turn needs to resume. It serialises to JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Conversation {
    version: Version,
    id: String,
    pub(crate) messages: Vec<Message>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Message {
    User(String),
    Reply(Reply),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub(crate) blocks: Vec<Block>,
    /// The model stopped at its output limit.
    pub(crate) truncated: bool,
    /// The fallback model that wrote this.
    pub(crate) fallback: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Block {
    Text(String),
    Thinking { thinking: String, signature: String },
    RedactedThinking(String),
    Call(Call),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) tool: String,
    /// Always a JSON object.
    pub(crate) arguments: Box<RawValue>,
    /// The idempotency key.
    pub(crate) key: String,
    pub(crate) state: CallState,
    /// The error with which this call ended its turn.
    pub(crate) fatal: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CallState {
    Queued,
    /// The model's mistake: no such tool, or arguments that are not an object.
    Invalid(String),
    Pending {
        maximum: Amount,
    },
    Approved,
    Denied(Denial),
    /// Stored before the tool is called, and kept until its effect is known.
    Started {
        result_if_no_effect: String,
    },
    Done(String),
    Failed(String),
}

impl Conversation {
    /// Starts an empty conversation. Idempotency keys derive from `id`, so give each conversation its own.
    pub fn new(id: impl Into<String>) -> Self {
        Self { version: Version::CURRENT, id: id.into(), messages: Vec::new() }
    }

    /// The name under which the conversation is stored.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn last_reply(&self) -> Option<&Reply> {
        self.messages.last()?.reply()
    }

    /// The replies since the user last spoke, latest first.
    pub(crate) fn turn(&self) -> impl Iterator<Item = &Reply> {
        self.messages.iter().rev().map_while(Message::reply)
    }

    /// The calls of the latest reply. Only their results may still change: signed thinking binds all before it.
    pub(crate) fn open_calls(&mut self) -> impl Iterator<Item = &mut Call> {
        let latest = self.messages.iter_mut().rev().find_map(|message| match message {
            Message::Reply(reply) => Some(&mut reply.blocks),
            Message::User(_) => None,
        });
        latest.into_iter().flatten().filter_map(Block::call_mut)
    }

    /// Adds a reply, with ids that every protocol accepts. Of its calls that share an id, the first is kept.
    pub(crate) fn push_reply(&mut self, mut reply: Reply, has_effect: impl Fn(&str) -> bool) {
        let mut ids = BTreeSet::new();
        reply.blocks.retain(|block| block.call().is_none_or(|call| ids.insert(call.id.clone())));
        // Signed thinking is refused beside a call that was changed, but may be left out.
        if reply.calls().any(|call| call.tool == UNSENDABLE_TOOL) {
            reply.blocks.retain(|block| matches!(block, Block::Text(_) | Block::Call(_)));
        }
        let mut earlier: Vec<&Call> = self.messages.iter().filter_map(Message::reply).flat_map(Reply::calls).collect();
        for call in reply.blocks.iter_mut().filter_map(Block::call_mut) {
            call.assign_key(&self.id, &earlier);
            if let Some(first) = earlier.iter().find(|first| call.repeats(first)).filter(|_| has_effect(&call.tool)) {
                call.state = first.state.clone();
            }
            if !is_identifier(&call.id, CALL_ID_BYTES_MAX) || earlier.iter().any(|other| other.id == call.id) {
                call.id = format!("call_renamed_{}", earlier.len());
            }
            earlier.push(call);
        }
        self.messages.push(Message::Reply(reply));
    }
}

impl Message {
    fn reply(&self) -> Option<&Reply> {
        match self {
            Self::Reply(reply) => Some(reply),
            Self::User(_) => None,
        }
    }
}

impl Reply {
    pub(crate) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.blocks.iter().filter_map(Block::call)
    }

    pub(crate) fn text(&self) -> String {
        self.blocks.iter().filter_map(Block::text).collect()
    }
}

impl Block {
    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    fn call(&self) -> Option<&Call> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }

    fn call_mut(&mut self) -> Option<&mut Call> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }
}

impl CallState {
    pub(crate) fn no_such_tool() -> Self {
        Self::Invalid(format!("{FAILURE_PREFIX}there is no such tool"))
    }
}

impl Call {
    /// A call as the model issued it. Arguments that are not one whole JSON object are never kept or run.
    pub(crate) fn issued(id: String, tool: String, arguments: String) -> Self {
        // A `RawValue` alone would let through an unpaired surrogate, for which providers refuse the whole history.
        let parsed =
            serde_json::from_str::<serde_json::Map<_, _>>(&arguments).and_then(|_| RawValue::from_string(arguments));
        let (arguments, state) = match parsed {
            Ok(arguments) => (arguments, CallState::Queued),
            Err(error) => (
                RawValue::from_string("{}".to_owned()).expect("this is JSON"),
                CallState::Invalid(format!("{FAILURE_PREFIX}the arguments were not a JSON object: {error}")),
            ),
        };
        let call = Self { id, tool, arguments, key: String::new(), state, fatal: None };
        if is_identifier(&call.tool, TOOL_NAME_BYTES_MAX) {
            return call;
        }
        Self { tool: UNSENDABLE_TOOL.to_owned(), state: CallState::no_such_tool(), ..call }
    }

    /// The top level of the arguments. Values stay as written, so amounts stay exact.
    fn fields(&self) -> BTreeMap<String, &RawValue> {
        serde_json::from_str(self.arguments.get()).unwrap_or_default()
    }

    pub(crate) fn field<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.fields().get(name)?.get()).ok()
    }

    /// The arguments with each field once, so that the tool reads what the authorizer read.
    pub(crate) fn canonical_arguments(&self) -> String {
        serde_json::to_string(&self.fields()).expect("JSON values serialise")
    }

    /// What the model is told.
    pub(crate) fn result(&self) -> &str {
        match &self.state {
            CallState::Done(text) | CallState::Failed(text) | CallState::Invalid(text) => text,
            CallState::Started { .. } => OUTCOME_UNKNOWN,
            CallState::Queued | CallState::Pending { .. } | CallState::Approved | CallState::Denied(_) => NOT_RUN,
        }
    }

    pub(crate) fn succeeded(&self) -> bool {
        matches!(self.state, CallState::Done(_))
    }

    /// The key names what is asked and how often it was asked before. It leaves out the call's id and position, which
    /// differ when a whole turn is retried.
    fn assign_key(&mut self, conversation: &str, earlier: &[&Call]) {
        let request = format!("{:032x}", digest(&[conversation, &self.tool, &self.canonical_arguments()]));
        let times_before = earlier.iter().filter(|call| call.key.starts_with(&request)).count();
        self.key = format!("{request}-{times_before}");
    }

    /// Whether this is a finished call delivered again, rather than a new call from a provider that reuses ids.
    fn repeats(&self, first: &Call) -> bool {
        first.id == self.id && first.succeeded() && first.key.split('-').next() == self.key.split('-').next()
    }
}
