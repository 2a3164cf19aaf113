//! Reads the items of a Responses request and holds them to the API's history rules.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::ids::{self, ItemId};
use super::write::output;
use crate::wire::body::{Content, Text, append};
use crate::wire::openai::{self, invalid_value, missing};
use crate::wire::steps::Part;
use crate::wire::stored::past_call;
use crate::wire::{ApiError, Message, PastCall, Request, Stored, rules};

const PART_KINDS: &[&str] = &["input_text", "output_text", "refusal", "input_image", "input_file", "input_audio"];

/// The fields of every kind of item, since a tagged enum would buffer and copy each one first.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub(super) struct Item<'a> {
    #[serde(rename = "type")]
    kind: Option<Text<'a>>,
    id: Option<Text<'a>>,
    role: Option<Text<'a>>,
    content: Option<Content<'a, openai::Part<'a>>>,
    call_id: Option<Text<'a>>,
    name: Option<Text<'a>>,
    arguments: Option<Text<'a>>,
    output: Option<Content<'a, openai::Part<'a>>>,
    encrypted_content: Option<Text<'a>>,
}

pub(super) struct Input<'r, 'a> {
    messages: &'r mut Vec<Message<'a>>,
    stored: &'r Stored,
    /// The replies whose reasoning has been read.
    reasoned: BTreeSet<u64>,
    /// The id of a reasoning item that nothing has followed yet.
    awaiting_next: Option<String>,
}

fn invalid(message: String) -> ApiError {
    ApiError::invalid(message).at("input")
}

impl<'r, 'a> Input<'r, 'a> {
    /// Adds `items` to the messages that `request` has so far.
    pub(super) fn read(request: &'r mut Request<'a>, items: Vec<Item<'a>>, stored: &'r Stored) -> Result<(), ApiError> {
        check_ids(&items, request.previous)?;
        request.messages.reserve(items.len());
        let mut input =
            Self { messages: &mut request.messages, stored, reasoned: BTreeSet::new(), awaiting_next: None };
        items.into_iter().enumerate().try_for_each(|(index, item)| input.add_item(index, item))?;
        input.check_reasoning_was_followed()?;
        check_pairing(input.messages)
    }

    fn add_item(&mut self, index: usize, item: Item<'a>) -> Result<(), ApiError> {
        let param = |field: &str| format!("input[{index}].{field}");
        let need = |value: Option<Text<'a>>, field| value.map(|text| text.0).ok_or_else(|| missing(param(field)));
        let text = |content: Option<_>, field| {
            openai::text(content.ok_or_else(|| missing(param(field)))?, PART_KINDS, || param(field))
        };
        let untyped = if item.role.is_none() && item.id.is_some() { "item_reference" } else { "message" };
        match item.kind.as_deref().unwrap_or(untyped) {
            "message" => match (&*need(item.role, "role")?, text(item.content, "content")?) {
                ("system" | "developer", text) => self.push(Message::System(text)),
                ("user", text) => self.push(Message::User(text)),
                ("assistant", text) => {
                    self.add_output(text, None);
                    Ok(())
                }
                (other, _) => Err(invalid_value(other, param("role"))),
            },
            "function_call" => {
                let (id, name) = (need(item.call_id, "call_id")?, need(item.name, "name")?);
                self.add_call(item.id.as_deref(), PastCall { id, name, arguments: need(item.arguments, "arguments")? })
            }
            "function_call_output" => {
                let (call_id, text) = (need(item.call_id, "call_id")?, text(item.output, "output")?);
                self.push(Message::ToolResult { call_id, text, is_error: false })
            }
            "reasoning" => self.add_reasoning(item.id.as_deref(), item.encrypted_content.as_deref()),
            "item_reference" => self.add_reference(&need(item.id, "id")?),
            other => Err(ApiError::unsupported(&format!("items of type `{other}`")).at(param("type"))),
        }
    }

    fn add_call(&mut self, item_id: Option<&str>, call: PastCall<'a>) -> Result<(), ApiError> {
        if let Some(id) = item_id
            && let Some(issued) = ItemId::parse(id).filter(|issued| issued.reasoned)
            && !self.reasoned.contains(&issued.reply)
        {
            return Err(invalid(format!(
                "Item '{id}' of type 'function_call' was provided without its required 'reasoning' item: '{}'.",
                issued.reasoning()
            )));
        }
        self.add_output("".into(), Some(call));
        Ok(())
    }

    fn add_reasoning(&mut self, id: Option<&str>, encrypted: Option<&str>) -> Result<(), ApiError> {
        let reply = match (encrypted, id) {
            (Some(encrypted), _) => ids::decrypt(encrypted).ok_or_else(|| {
                let message = format!("The encrypted content for item {} could not be verified.", id.unwrap_or("rs"));
                ApiError::invalid(message).coded("invalid_encrypted_content")
            })?,
            (None, Some(id)) => self.held(id)?.0,
            (None, None) => return Ok(()),
        };
        self.reasoned.insert(reply);
        self.awaiting_next = id.map(str::to_owned);
        Ok(())
    }

    fn add_reference(&mut self, id: &str) -> Result<(), ApiError> {
        match self.held(id)?.1 {
            Part::Thinking(_) => self.add_reasoning(Some(id), None),
            Part::Call(_, call) => self.add_call(Some(id), past_call(&call.id, &call.name, &call.arguments)),
            Part::Text(text) => {
                self.add_output(text.to_owned().into(), None);
                Ok(())
            }
        }
    }

    /// A stored item, with the reply that it belongs to.
    fn held(&self, id: &str) -> Result<(u64, Part<'r>), ApiError> {
        let found = ItemId::parse(id)
            .and_then(|item| Some((item.reply, *output(self.stored.reply(item.reply)?, true).get(item.index)?)));
        found.ok_or_else(|| {
            let advice = "Try again with `store` set to true, or remove this item from your input.";
            let cause = "Items are not persisted when `store` is set to false.";
            ApiError::not_found(format!("Item with id '{id}' not found. {cause} {advice}")).at("input")
        })
    }

    /// Neighbouring items of the model are one reply.
    fn add_output(&mut self, said: Cow<'a, str>, call: Option<PastCall<'a>>) {
        self.awaiting_next = None;
        if let Some(Message::Assistant { text, calls }) = self.messages.last_mut() {
            append(text, said);
            calls.extend(call);
        } else {
            self.messages.push(Message::Assistant { text: said, calls: Vec::from_iter(call) });
        }
    }

    fn push(&mut self, message: Message<'a>) -> Result<(), ApiError> {
        self.messages.push(message);
        self.check_reasoning_was_followed()
    }

    fn check_reasoning_was_followed(&self) -> Result<(), ApiError> {
        let Some(id) = &self.awaiting_next else { return Ok(()) };
        Err(invalid(format!("Item '{id}' of type 'reasoning' was provided without its required following item.")))
    }
}

/// No item comes twice, whether in the input or once more after the response that the request continues.
fn check_ids(items: &[Item], previous: Option<u64>) -> Result<(), ApiError> {
    let mut ids = items.iter().filter_map(|item| item.id.as_deref());
    let repeated = rules::repeats(ids.clone().map(|id| (id, id))).first().copied();
    let resent = || previous.and_then(|reply| ids.find(|id| ItemId::parse(id).is_some_and(|item| item.reply == reply)));
    let Some(id) = repeated.or_else(resent) else { return Ok(()) };
    Err(invalid(format!("Duplicate item found with id {id}. Remove duplicate items from your input and try again.")))
}

/// Looser than the other protocols: an output may come anywhere after its call, and more than once.
fn check_pairing(messages: &[Message]) -> Result<(), ApiError> {
    if rules::check_pairing(messages).is_ok() {
        return Ok(());
    }
    let mut answered = BTreeMap::new();
    for message in messages {
        answered.extend(message.calls().iter().map(|call| (&*call.id, false)));
        if let Some(id) = rules::result_id(message)
            && answered.insert(id, true).is_none()
        {
            return Err(invalid(format!("No tool call found for function call output with call_id {id}.")));
        }
    }
    let open = messages.iter().flat_map(Message::calls).find(|call| !answered[&*call.id]);
    open.map_or(Ok(()), |call| Err(invalid(format!("No tool output found for function call {}.", call.id))))
}
