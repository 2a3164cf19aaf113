//! Reads a Chat Completions request and holds it to the API's history rules.

use hyper::HeaderMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::wire::body::{Content, Text};
use crate::wire::openai::{self, Format, Function, Part, invalid_value, missing};
use crate::wire::rules::{self, Breach, Unpaired};
use crate::wire::{ApiError, Message, OfferedTool, PastCall, Protocol, Request};

const PART_KINDS: &[&str] = &["text", "refusal", "image_url", "input_audio", "file"];
const OLD_FUNCTIONS: &str = "the deprecated `functions` interface; use `tools`";

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Body<'a> {
    model: Option<Text<'a>>,
    messages: Option<Vec<Entry<'a>>>,
    tools: Option<Vec<Tool<'a>>>,
    tool_choice: Option<&'a RawValue>,
    parallel_tool_calls: Option<bool>,
    response_format: Option<Format<'a>>,
    stream: Option<bool>,
    stream_options: Option<StreamOptions>,
    n: Option<u32>,
    logprobs: Option<bool>,
    audio: Option<IgnoredAny>,
    functions: Option<Vec<IgnoredAny>>,
    web_search_options: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct StreamOptions {
    include_usage: Option<bool>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Entry<'a> {
    role: Text<'a>,
    content: Option<Content<'a, Part<'a>>>,
    refusal: Option<Text<'a>>,
    tool_calls: Option<Vec<ToolCall<'a>>>,
    tool_call_id: Option<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ToolCall<'a> {
    id: Text<'a>,
    #[serde(rename = "type")]
    kind: Option<CallKind>,
    function: Called<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum CallKind {
    Function,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Called<'a> {
    name: Text<'a>,
    arguments: Text<'a>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Tool<'a> {
    #[serde(rename = "type")]
    kind: Option<Text<'a>>,
    function: Option<Function<'a>>,
}

pub(super) fn request<'a>(headers: &HeaderMap, body: &'a [u8]) -> Result<Request<'a>, ApiError> {
    let body: Body = openai::parse(headers, body)?;
    openai::refuse_used(&[
        (body.n.is_some_and(|choices| choices != 1), "n", "more than one choice"),
        (body.logprobs == Some(true), "logprobs", "log probabilities"),
        (body.audio.is_some(), "audio", "audio output"),
        (body.functions.is_some_and(|functions| !functions.is_empty()), "functions", OLD_FUNCTIONS),
        (body.web_search_options.is_some(), "web_search_options", "web search"),
    ])?;
    let model = body.model.ok_or_else(|| missing("model"))?.0;
    let entries = body.messages.ok_or_else(|| missing("messages"))?;
    if entries.is_empty() {
        return Err(empty_array("messages".into()));
    }
    let mut messages = Vec::with_capacity(entries.len());
    for (index, entry) in entries.into_iter().enumerate() {
        messages.push(message(index, entry)?);
    }
    rules::check_pairing(&messages).map_err(unpaired)?;
    let mut request = Request {
        model,
        stream: body.stream == Some(true),
        stream_usage: body.stream_options.is_some_and(|options| options.include_usage == Some(true)),
        messages,
        tools: body.tools.into_iter().flatten().enumerate().map(tool).collect::<Result<_, _>>()?,
        serial_calls: body.parallel_tool_calls == Some(false),
        answer_schema: openai::answer_schema(body.response_format, "response_format")?,
        ..Request::default()
    };
    openai::choose_tools(&mut request, body.tool_choice, Protocol::Chat)?;
    Ok(request)
}

/// Reads a list of messages on its own. Errors are left to a full reading, which knows their places.
pub(super) fn messages(list: &[u8]) -> Option<Vec<Message<'_>>> {
    crate::wire::body::parse::<Vec<Entry>>(list).ok()?.into_iter().map(|entry| message(0, entry).ok()).collect()
}

fn tool((index, tool): (usize, Tool<'_>)) -> Result<OfferedTool<'_>, ApiError> {
    let param = |field| format!("tools[{index}].{field}");
    match tool.kind.as_deref() {
        Some("function") => tool.function.ok_or_else(|| missing(param("function")))?.offered(64, || param("function")),
        Some("custom") => Err(ApiError::unsupported("tools of type `custom`").at(param("type"))),
        Some(other) => Err(invalid_value(other, param("type"))),
        None => Err(missing(param("type"))),
    }
}

fn message(index: usize, entry: Entry<'_>) -> Result<Message<'_>, ApiError> {
    let param = |field: &str| format!("messages[{index}].{field}");
    let text = match (entry.content, entry.refusal) {
        (Some(content), _) => openai::text(content, PART_KINDS, || param("content"))?,
        (None, Some(refusal)) => refusal.0,
        (None, None) if entry.tool_calls.is_some() => "".into(),
        (None, None) => {
            let error = ApiError::invalid("Invalid value for 'content': expected a string, got null.");
            return Err(error.at(format!("messages.[{index}].content")));
        }
    };
    match &*entry.role {
        "system" | "developer" => Ok(Message::System(text)),
        "user" => Ok(Message::User(text)),
        "tool" => {
            let call_id = entry.tool_call_id.ok_or_else(|| missing(param("tool_call_id")))?.0;
            Ok(Message::ToolResult { call_id, text, is_error: false })
        }
        "assistant" if entry.tool_calls.as_ref().is_some_and(Vec::is_empty) => Err(empty_array(param("tool_calls"))),
        "assistant" => {
            let calls = entry.tool_calls.unwrap_or_default().into_iter().enumerate().map(|(position, call)| {
                let param = |field| param(&format!("tool_calls[{position}].{field}"));
                call.kind.ok_or_else(|| missing(param("type")))?;
                openai::check_length(&call.id, 40, || param("id"))?;
                Ok(PastCall { id: call.id.0, name: call.function.name.0, arguments: call.function.arguments.0 })
            });
            Ok(Message::Assistant { text, calls: calls.collect::<Result<_, _>>()? })
        }
        "function" => Err(ApiError::unsupported(OLD_FUNCTIONS).at(param("role"))),
        other => Err(invalid_value(other, param("role"))),
    }
}

fn empty_array(param: String) -> ApiError {
    let message = format!(
        "Invalid '{param}': empty array. Expected an array with minimum length 1, but got an empty array instead."
    );
    ApiError::invalid(message).at(param).coded("empty_array")
}

fn unpaired(Unpaired { at, ids, breach }: Unpaired) -> ApiError {
    let (field, problem) = match breach {
        Breach::Unanswered => {
            let message = format!(
                "An assistant message with 'tool_calls' must be followed by tool messages responding to each \
                 'tool_call_id'. The following tool_call_ids did not have response messages: {ids}"
            );
            return ApiError::invalid(message).at("messages");
        }
        // The misspelling is the API's.
        Breach::Unasked => {
            ("role", "messages with role 'tool' must be a response to a preceeding message with 'tool_calls'".into())
        }
        Breach::UnknownId => {
            ("tool_call_id", format!("'tool_call_id' of '{ids}' not found in 'tool_calls' of previous message"))
        }
        Breach::AnsweredTwice => ("tool_call_id", format!("Duplicate value for 'tool_call_id' of '{ids}'")),
    };
    ApiError::invalid(format!("Invalid parameter: {problem}.")).at(format!("messages.[{at}].{field}"))
}
