//! Reads a Responses request: its settings, tools and stored history.

use hyper::HeaderMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::ids;
use super::input::{Input, Item};
use crate::wire::body::{Content, Text};
use crate::wire::openai::{self, Format, Function, missing};
use crate::wire::request::Echo;
use crate::wire::{ApiError, Message, OfferedTool, Protocol, Request, Stored};

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Body<'a> {
    model: Option<Text<'a>>,
    instructions: Option<Text<'a>>,
    input: Option<Content<'a, Item<'a>>>,
    previous_response_id: Option<Text<'a>>,
    store: Option<bool>,
    tools: Option<&'a RawValue>,
    tool_choice: Option<&'a RawValue>,
    parallel_tool_calls: Option<bool>,
    reasoning: Option<Reasoning<'a>>,
    text: Option<TextConfig<'a>>,
    stream: Option<bool>,
    background: Option<bool>,
    conversation: Option<IgnoredAny>,
    prompt: Option<IgnoredAny>,
    top_logprobs: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Reasoning<'a> {
    effort: Option<Text<'a>>,
    summary: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct TextConfig<'a> {
    #[serde(borrow)]
    format: Option<Format<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Tool<'a> {
    #[serde(rename = "type")]
    kind: Option<Text<'a>>,
    name: Option<Text<'a>>,
    parameters: Option<&'a RawValue>,
    #[serde(rename = "async")]
    asynchronous: Option<bool>,
}

pub(super) fn request<'a>(headers: &HeaderMap, body: &'a [u8], stored: &Stored) -> Result<Request<'a>, ApiError> {
    let body: Body = openai::parse(headers, body)?;
    openai::refuse_used(&[
        (body.background == Some(true), "background", "background responses"),
        (body.conversation.is_some(), "conversation", "`conversation`; use `previous_response_id`"),
        (body.prompt.is_some(), "prompt", "stored prompts"),
        (body.top_logprobs.is_some_and(|count| count > 0), "top_logprobs", "log probabilities"),
    ])?;
    let reasoning = body.reasoning.unwrap_or_default();
    let tools: Vec<Tool> = serde_json::from_str(body.tools.map_or("[]", RawValue::get)).map_err(openai::unreadable)?;
    // Instructions apply to one request, and are not carried over.
    let messages = Vec::from_iter(body.instructions.map(|text| Message::System(text.0)));
    let mut request = Request {
        model: body.model.ok_or_else(|| missing("model"))?.0,
        stream: body.stream == Some(true),
        stream_usage: true,
        thinking: reasoning.effort.map_or(reasoning.summary.is_some(), |effort| &*effort != "none"),
        hides_thinking: reasoning.summary.is_none(),
        hold_from: (body.store != Some(false)).then_some(messages.len()),
        messages,
        tools: tools.into_iter().enumerate().map(tool).collect::<Result<_, _>>()?,
        serial_calls: body.parallel_tool_calls == Some(false),
        answer_schema: openai::answer_schema(body.text.and_then(|text| text.format), "text.format")?,
        echo: Echo { tools: body.tools.map(RawValue::get), tool_choice: body.tool_choice.map(RawValue::get) },
        ..Request::default()
    };
    openai::choose_tools(&mut request, body.tool_choice, Protocol::Responses)?;
    if let Some(previous) = body.previous_response_id.as_deref() {
        request.previous = ids::reply_of(previous);
        if request.previous.and_then(|id| stored.recall(id, &mut request.messages)).is_none() {
            let error = ApiError::invalid(format!("Previous response with id '{previous}' not found."));
            return Err(error.at("previous_response_id").coded("previous_response_not_found"));
        }
    }
    let items = match body.input {
        Some(Content::Text(text)) => {
            request.messages.push(Message::User(text));
            Vec::new()
        }
        Some(Content::Parts(items)) => items,
        None => Vec::new(),
    };
    if items.is_empty() && request.messages.is_empty() {
        return Err(missing("input"));
    }
    Input::read(&mut request, items, stored)?;
    Ok(request)
}

fn tool((index, tool): (usize, Tool<'_>)) -> Result<OfferedTool<'_>, ApiError> {
    let param = || format!("tools[{index}]");
    match tool.kind.as_deref() {
        Some(_) if tool.asynchronous == Some(true) => Err(ApiError::unsupported("`async` tools").at(param())),
        Some("function") => Function { name: tool.name, parameters: tool.parameters }.offered(128, param),
        Some(other) => Err(ApiError::unsupported(&format!("tools of type `{other}`")).at(param())),
        None => Err(missing(param() + ".type")),
    }
}
