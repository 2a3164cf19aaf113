//! Reads the turns of a Messages request and holds them to the API's history rules.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::Range;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::read::required;
use super::signature::{Conversation, Signature};
use crate::wire::body::{Content, Text, append};
use crate::wire::rules::{self, Breach, Unpaired};
use crate::wire::{ApiError, Message, PastCall, Request};

const MODIFIED: &str = "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified. \
                        These blocks must remain as they were in the original response.";
const BAD_SIGNATURE: &str = "Invalid `signature` in `thinking` block";

#[derive(Deserialize)]
pub(super) struct Entry<'a> {
    role: Role,
    #[serde(borrow)]
    content: Content<'a, Block<'a>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    User,
    Assistant,
    System,
}

/// The fields of every kind of block, since a tagged enum would buffer and copy each one first.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Block<'a> {
    #[serde(rename = "type")]
    kind: Text<'a>,
    text: Option<Text<'a>>,
    citations: Option<&'a RawValue>,
    id: Option<Text<'a>>,
    name: Option<Text<'a>>,
    input: Option<&'a RawValue>,
    tool_use_id: Option<Text<'a>>,
    content: Option<Content<'a, Inner<'a>>>,
    is_error: Option<bool>,
    status: Option<Status>,
    thinking: Option<Text<'a>>,
    signature: Option<Text<'a>>,
}

/// A block inside a tool result.
#[derive(Deserialize)]
struct Inner<'a> {
    #[serde(rename = "type")]
    _kind: IgnoredAny,
    #[serde(borrow)]
    text: Option<Text<'a>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Running,
    Completed,
    Failed,
}

/// The rules that depend on the API version or the model.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub stricter: bool,
    pub takes_prefill: bool,
    pub binds_conversation: bool,
}

/// Where a block stands in the request.
#[derive(Clone, Copy, Default)]
struct Place {
    entry: usize,
    block: usize,
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "messages.{}.content.{}", self.entry, self.block)
    }
}

fn invalid(path: impl Display, problem: impl Display) -> ApiError {
    ApiError::invalid(format!("{path}: {problem}"))
}

/// A thinking block whose signature is ours.
struct Signed {
    place: Place,
    signature: Signature,
    text_is_intact: bool,
    message: usize,
    /// The calls of that message between this block and the next thinking block.
    calls: Range<usize>,
}

pub(super) struct History<'r, 'a> {
    request: &'r mut Request<'a>,
    rules: Rules,
    /// Where each message came from. Those that were held, and the system prompt, have the first place.
    places: Vec<Place>,
    call_places: Vec<Place>,
    signed: Vec<Signed>,
}

impl<'r, 'a> History<'r, 'a> {
    /// Adds `entries` to the messages that `request` has so far.
    pub(super) fn read(request: &'r mut Request<'a>, entries: Vec<Entry<'a>>, rules: Rules) -> Result<(), ApiError> {
        let last =
            entries.len().checked_sub(1).ok_or_else(|| invalid("messages", "at least one message is required"))?;
        let ends_on_prefill = entries[last].role == Role::Assistant;
        request.messages.reserve(entries.len());
        let mut places = Vec::with_capacity(request.messages.capacity());
        places.resize(request.messages.len(), Place::default());
        let mut history = Self { request, rules, places, call_places: Vec::new(), signed: Vec::new() };
        for (index, entry) in entries.into_iter().enumerate() {
            history.add_entry(index, entry, index == last && ends_on_prefill)?;
        }
        history.check_ids()?;
        history.check_thinking()?;
        rules::check_pairing(&history.request.messages).map_err(|breach| history.unpaired(breach))?;
        if ends_on_prefill && !rules.takes_prefill {
            return Err(ApiError::invalid(
                "This model does not support assistant message prefill. The conversation must end with a user message.",
            ));
        }
        Ok(())
    }

    fn add_entry(&mut self, entry: usize, Entry { role, content }: Entry<'a>, prefill: bool) -> Result<(), ApiError> {
        match content {
            Content::Text(text) if !text.is_empty() => self.add_text(role, text, Place { entry, block: 0 }),
            Content::Parts(blocks) if !blocks.is_empty() => {
                let mut blocks = blocks.into_iter().enumerate();
                blocks.try_for_each(|(index, block)| self.add_block(role, block, Place { entry, block: index }))
            }
            // A system message may carry nothing but settings.
            _ if prefill || role == Role::System => Ok(()),
            _ => Err(invalid(
                format_args!("messages.{entry}"),
                "all messages must have non-empty content except for the optional final assistant message",
            )),
        }
    }

    fn add_block(&mut self, role: Role, block: Block<'a>, place: Place) -> Result<(), ApiError> {
        match (&*block.kind, role) {
            ("text", _) => {
                let cites = |list: &RawValue| list.get().contains('{');
                if self.rules.stricter && role == Role::User && block.citations.is_some_and(cites) {
                    return Err(invalid(place, "`citations` are not permitted in user text"));
                }
                self.add_text(role, block.text.ok_or_else(|| required(format_args!("{place}.text.text")))?.0, place)
            }
            ("tool_use", Role::Assistant) => self.add_call(block, place),
            ("tool_result", Role::User) => self.add_result(block, place),
            ("thinking", Role::Assistant) => self.add_thinking(block, place),
            // The lab issues none, so no `data` is genuine.
            ("redacted_thinking", Role::Assistant) => {
                Err(invalid(place, "Invalid `data` in `redacted_thinking` block"))
            }
            ("document", Role::Assistant) if !self.rules.stricter => Ok(()),
            ("image" | "document" | "search_result" | "container_upload", Role::User) => {
                if self.places.last().is_none_or(|last| last.entry != place.entry) || !self.ends_on_user() {
                    self.push(Message::User("".into()), place);
                }
                Ok(())
            }
            (kind @ ("tool_use" | "thinking" | "redacted_thinking"), _) => {
                Err(invalid(place, format_args!("`{kind}` blocks can only be in `assistant` messages")))
            }
            (kind @ ("tool_result" | "image" | "document" | "search_result"), _) => {
                Err(invalid(place, format_args!("`{kind}` blocks can only be in `user` messages")))
            }
            (kind, _) => Err(ApiError::unsupported(&format!("blocks of type `{kind}` ({place})"))),
        }
    }

    fn add_text(&mut self, role: Role, text: Cow<'a, str>, place: Place) -> Result<(), ApiError> {
        check_text(&text, place)?;
        match (role, self.request.messages.last_mut()) {
            (Role::Assistant, _) => append(self.assistant(place).0, text),
            // An image came first.
            (Role::User, Some(Message::User(earlier))) if earlier.is_empty() => *earlier = text,
            (Role::User, _) => self.push(Message::User(text), place),
            (Role::System, _) => self.push(Message::System(text), place),
        }
        Ok(())
    }

    fn add_call(&mut self, block: Block<'a>, place: Place) -> Result<(), ApiError> {
        let path = |field| format!("{place}.tool_use.{field}");
        let id = call_id(block.id, || path("id"))?;
        let name = block.name.ok_or_else(|| required(path("name")))?.0;
        let input = block.input.map(RawValue::get).filter(|input| input.starts_with('{'));
        let arguments = input.ok_or_else(|| invalid(path("input"), "Input should be an object"))?.into();
        self.assistant(place).1.push(PastCall { id, name, arguments });
        self.call_places.push(place);
        if let Some(signed) = self.signed.last_mut().filter(|signed| signed.message + 1 == self.places.len()) {
            signed.calls.end += 1;
        }
        Ok(())
    }

    fn add_result(&mut self, block: Block<'a>, place: Place) -> Result<(), ApiError> {
        let call_id = call_id(block.tool_use_id, || format!("{place}.tool_result.tool_use_id"))?;
        if block.status == Some(Status::Running) {
            return Err(ApiError::unsupported("tool results with `status: running`"));
        }
        if block.status.is_some() && block.is_error.is_some() {
            return Err(invalid(place, "`status` and `is_error` cannot both be set"));
        }
        let mut text = Cow::default();
        let mut has_media = false;
        match block.content {
            Some(Content::Text(whole)) => text = whole,
            Some(Content::Parts(parts)) => {
                has_media = parts.iter().any(|part| part.text.is_none());
                parts.into_iter().filter_map(|part| part.text).for_each(|part| append(&mut text, part.0));
            }
            None => {}
        }
        if block.is_error == Some(true) && text.is_empty() && !has_media {
            return Err(invalid(format_args!("{place}.tool_result"), "content cannot be empty if `is_error` is true"));
        }
        let is_error = block.is_error == Some(true) || block.status == Some(Status::Failed);
        self.push(Message::ToolResult { call_id, text, is_error }, place);
        Ok(())
    }

    fn add_thinking(&mut self, block: Block<'a>, place: Place) -> Result<(), ApiError> {
        let text = block.thinking.ok_or_else(|| required(format_args!("{place}.thinking.thinking")))?;
        let signature = block.signature.ok_or_else(|| required(format_args!("{place}.thinking.signature")))?;
        let signature = Signature::parse(&signature).ok_or_else(|| invalid(place, BAD_SIGNATURE))?;
        let first_call = self.assistant(place).1.len();
        self.signed.push(Signed {
            place,
            text_is_intact: signature.covers_text(&text),
            signature,
            message: self.places.len() - 1,
            calls: first_call..first_call,
        });
        Ok(())
    }

    fn ends_on_user(&self) -> bool {
        matches!(self.request.messages.last(), Some(Message::User(_)))
    }

    fn push(&mut self, message: Message<'a>, place: Place) {
        self.request.messages.push(message);
        self.places.push(place);
    }

    /// The assistant turn being read. Neighbouring entries of that role are one turn.
    fn assistant(&mut self, place: Place) -> (&mut Cow<'a, str>, &mut Vec<PastCall<'a>>) {
        if !matches!(self.request.messages.last(), Some(Message::Assistant { .. })) {
            self.push(Message::Assistant { text: "".into(), calls: Vec::new() }, place);
        }
        match self.request.messages.last_mut() {
            Some(Message::Assistant { text, calls }) => (text, calls),
            _ => unreachable!("an assistant turn was just ensured"),
        }
    }

    /// The calls that the request itself carries come last. Those in a thread are the server's own.
    fn check_ids(&self) -> Result<(), ApiError> {
        if self.call_places.is_empty() {
            return Ok(());
        }
        let calls = self.request.messages.iter().flat_map(Message::calls);
        let held = calls.clone().count() - self.call_places.len();
        let repeats = rules::repeats(calls.map(|call| &*call.id).zip(0usize..));
        let sent = repeats.into_iter().find_map(|position| position.checked_sub(held));
        sent.map_or(Ok(()), |position| Err(invalid(self.call_places[position], "`tool_use` ids must be unique")))
    }

    fn check_thinking(&self) -> Result<(), ApiError> {
        if self.signed.is_empty() {
            return Ok(());
        }
        let messages = &self.request.messages;
        let latest = messages.iter().rposition(|message| matches!(message, Message::Assistant { .. }));
        let mut conversation = Conversation::new(self.request);
        for Signed { place, signature, text_is_intact, message, calls } in &self.signed {
            let calls = &messages[*message].calls()[calls.clone()];
            if latest == Some(*message) && !(*text_is_intact && signature.covers_calls(calls)) {
                return Err(invalid(place, MODIFIED));
            }
            if !text_is_intact {
                return Err(invalid(place, BAD_SIGNATURE));
            }
            if self.rules.binds_conversation && !signature.covers_conversation(conversation.before(*message)) {
                let advice = "The block is bound to a different conversation. Remove the block, or set \
                              `thinking.block_binding.prefix_mismatch_behavior` to \"drop_block\".";
                return Err(invalid(place, format_args!("{BAD_SIGNATURE}. {advice}")));
            }
        }
        Ok(())
    }

    fn unpaired(&self, Unpaired { at, ids, breach }: Unpaired) -> ApiError {
        let place = self.places[at];
        ApiError::invalid(match breach {
            Breach::Unanswered => format!(
                "messages.{}: `tool_use` ids were found without `tool_result` blocks immediately after: {ids}. Each \
                 `tool_use` block must have a corresponding `tool_result` block in the next message.",
                place.entry
            ),
            Breach::Unasked | Breach::UnknownId => format!(
                "{place}: unexpected `tool_use_id` found in `tool_result` blocks: {ids}. Each `tool_result` block \
                 must have a corresponding `tool_use` block in the previous message."
            ),
            Breach::AnsweredTwice => format!(
                "{place}: each tool_use must have a single result. Found multiple `tool_result` blocks with id: {ids}"
            ),
        })
    }
}

fn call_id<'a>(id: Option<Text<'a>>, path: impl Fn() -> String) -> Result<Cow<'a, str>, ApiError> {
    let id = id.ok_or_else(|| required(path()))?.0;
    if rules::is_identifier(&id) {
        Ok(id)
    } else {
        Err(invalid(path(), "String should match pattern '^[a-zA-Z0-9_-]+$'"))
    }
}

fn check_text(text: &str, path: impl Display) -> Result<(), ApiError> {
    match text.trim_start() {
        "" if text.is_empty() => Err(invalid(path, "text content blocks must be non-empty")),
        "" => Err(invalid(path, "text content blocks must contain non-whitespace text")),
        _ => Ok(()),
    }
}

pub(super) fn system<'a>(system: Content<'a, Block<'a>>) -> Result<Message<'a>, ApiError> {
    let blocks = match system {
        Content::Text(text) => return Ok(Message::System(text)),
        Content::Parts(blocks) => blocks,
    };
    let mut text = Cow::default();
    for (index, block) in blocks.into_iter().enumerate() {
        let part = block.text.ok_or_else(|| required(format_args!("system.{index}.text")))?.0;
        check_text(&part, "system")?;
        append(&mut text, part);
    }
    Ok(Message::System(text))
}
