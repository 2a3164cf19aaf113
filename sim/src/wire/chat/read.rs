//! Reads a Chat Completions request and holds it to the API's history rules.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::wire::{ApiError, Message, OfferedTool, PastCall, Request, ToolChoice};

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    model: Cow<'a, str>,
    #[serde(borrow)]
    messages: Vec<Entry<'a>>,
    #[serde(borrow)]
    tools: Option<Vec<Tool<'a>>>,
    tool_choice: Option<Value>,
    parallel_tool_calls: Option<bool>,
    stream: Option<bool>,
    stream_options: Option<Value>,
    n: Option<u32>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    role: Cow<'a, str>,
    content: Option<String>,
    #[serde(borrow)]
    tool_calls: Option<Vec<ToolCall<'a>>>,
    #[serde(borrow, default)]
    tool_call_id: Cow<'a, str>,
}

#[derive(Deserialize)]
struct ToolCall<'a> {
    #[serde(borrow)]
    id: Cow<'a, str>,
    #[serde(borrow)]
    function: Called<'a>,
}

#[derive(Deserialize)]
struct Called<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    arguments: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Tool<'a> {
    #[serde(borrow)]
    function: Function<'a>,
}

#[derive(Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    parameters: Option<&'a RawValue>,
}

pub(super) fn request(body: &[u8]) -> Result<Request<'_>, ApiError> {
    let body: Body = serde_json::from_slice(body)
        .map_err(|error| ApiError::invalid(format!("We could not parse the JSON body of your request: {error}")))?;
    if body.n.is_some_and(|choices| choices != 1) {
        return Err(ApiError::unsupported("more than one choice").at("n"));
    }
    let messages = body.messages.into_iter().enumerate().map(message).collect::<Result<Vec<_>, _>>()?;
    check_pairing(&messages)?;
    let tools = body.tools.into_iter().flatten().map(|Tool { function }| OfferedTool {
        name: function.name,
        schema: function.parameters.map_or("{}", RawValue::get).into(),
    });
    Ok(Request {
        model: body.model,
        stream: body.stream == Some(true),
        stream_usage: body.stream_options.is_some_and(|options| options["include_usage"] == true),
        messages,
        tools: tools.collect(),
        tool_choice: match body.tool_choice.unwrap_or_default() {
            choice if choice == "none" => ToolChoice::None,
            choice if choice == "required" => ToolChoice::Required,
            choice => {
                choice["function"]["name"].as_str().map_or(ToolChoice::Auto, |name| ToolChoice::Named(name.into()))
            }
        },
        serial_calls: body.parallel_tool_calls == Some(false),
        ..Request::default()
    })
}

fn message((index, entry): (usize, Entry<'_>)) -> Result<Message<'_>, ApiError> {
    if entry.tool_calls.as_ref().is_some_and(Vec::is_empty) {
        let param = format!("messages[{index}].tool_calls");
        let message = format!(
            "Invalid '{param}': empty array. Expected an array with minimum length 1, but got an empty array instead."
        );
        return Err(ApiError { code: Some("empty_array"), ..ApiError::invalid(message).at(param) });
    }
    if entry.content.is_none() && entry.tool_calls.is_none() {
        return Err(ApiError::invalid("Invalid value for 'content': expected a string, got null.")
            .at(format!("messages.[{index}].content")));
    }
    let text = entry.content.unwrap_or_default().into();
    Ok(match &*entry.role {
        "system" | "developer" => Message::System(text),
        "user" => Message::User(text),
        "tool" => Message::ToolResult { call_id: entry.tool_call_id, text, is_error: false },
        "assistant" => {
            let calls = entry.tool_calls.into_iter().flatten().map(|ToolCall { id, function }| PastCall {
                id,
                name: function.name,
                arguments: function.arguments,
            });
            Message::Assistant { text, calls: calls.collect() }
        }
        role => {
            return Err(ApiError::invalid(format!("Invalid value: '{role}'.")).at(format!("messages[{index}].role")));
        }
    })
}

/// Each call has exactly one result, in the tool messages right after it.
fn check_pairing(messages: &[Message]) -> Result<(), ApiError> {
    let mut asked: &[PastCall] = &[];
    let mut open: Vec<&str> = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let Message::ToolResult { call_id, .. } = message else {
            unanswered(&open)?;
            asked = if let Message::Assistant { calls, .. } = message { calls } else { &[] };
            open.extend(asked.iter().map(|call| &*call.id));
            continue;
        };
        if !open.contains(&&**call_id) {
            return Err(stray_result(index, call_id, asked));
        }
        open.retain(|id| id != call_id);
    }
    unanswered(&open)
}

fn unanswered(open: &[&str]) -> Result<(), ApiError> {
    if open.is_empty() {
        return Ok(());
    }
    let message = format!(
        "An assistant message with 'tool_calls' must be followed by tool messages responding to each \
         'tool_call_id'. The following tool_call_ids did not have response messages: {}",
        open.join(", ")
    );
    Err(ApiError::invalid(message).at("messages"))
}

fn stray_result(index: usize, id: &str, asked: &[PastCall]) -> ApiError {
    if asked.is_empty() {
        let message = "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with 'tool_calls'.";
        return ApiError::invalid(message).at(format!("messages.[{index}].role"));
    }
    let message = if asked.iter().any(|call| call.id == id) {
        format!("Invalid parameter: Duplicate value for 'tool_call_id' of '{id}'.")
    } else {
        format!("Invalid parameter: 'tool_call_id' of '{id}' not found in 'tool_calls' of previous message.")
    };
    ApiError::invalid(message).at(format!("messages.[{index}].tool_call_id"))
}
