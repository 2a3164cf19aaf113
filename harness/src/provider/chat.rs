//! OpenAI's Chat Completions.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::draft::{Draft, Part};
use super::{Codec, Json, Model, Prompt, ProviderFailure};
use crate::Tool;
use crate::conversation::{Call, Message};
use crate::spend::Usage;

pub(super) static CODEC: Codec = Codec {
    path: "/v1/chat/completions",
    key_header: "authorization",
    key_prefix: "Bearer ",
    headers: &[],
    encode_message,
    write_request,
    read_body,
    read_event,
};

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    max_completion_tokens: u32,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<StreamOptions>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Function<'a>>,
    messages: Vec<&'a Json>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum Sent<'a> {
    System {
        content: &'a str,
    },
    User {
        content: &'a str,
    },
    Assistant {
        content: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Function<'a>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

#[derive(Serialize)]
#[serde(tag = "type")]
enum Function<'a> {
    #[serde(rename = "function")]
    Offered { function: Definition<'a> },
    #[serde(rename = "function")]
    Called { id: &'a str, function: Invocation<'a> },
}

#[derive(Serialize)]
struct Definition<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a RawValue,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    arguments: &'a str,
}

fn write_request(body: &mut Vec<u8>, model: &Model, prompt: &Prompt, history: &[Json]) -> serde_json::Result<()> {
    let system = prompt.system.map(|content| to_raw_value(&Sent::System { content })).transpose()?;
    let request = Request {
        model: &model.name,
        max_completion_tokens: model.max_output_tokens,
        stream: model.stream,
        stream_options: model.stream.then_some(StreamOptions { include_usage: true }),
        tools: prompt.tools.iter().filter(|_| !prompt.closing).map(offered).collect(),
        messages: system.iter().chain(history).collect(),
    };
    serde_json::to_writer(body, &request)
}

fn encode_message(message: &Message) -> serde_json::Result<Vec<Json>> {
    let reply = match message {
        Message::User(content) => return Ok(vec![to_raw_value(&Sent::User { content })?]),
        Message::Reply(reply) => reply,
    };
    let content = Some(reply.text()).filter(|text| !text.is_empty());
    let said = Sent::Assistant { content, tool_calls: reply.calls().map(called).collect() };
    let results = reply.calls().map(|call| Sent::Tool { tool_call_id: &call.id, content: call.result() });
    [said].into_iter().chain(results).map(|sent| to_raw_value(&sent)).collect()
}

fn offered(tool: &Tool) -> Function<'_> {
    Function::Offered {
        function: Definition { name: &tool.name, description: &tool.description, parameters: &tool.parameters },
    }
}

fn called(call: &Call) -> Function<'_> {
    Function::Called { id: &call.id, function: Invocation { name: &call.tool, arguments: call.arguments.get() } }
}

/// A whole reply, or one chunk of a stream: they differ only in `message` against `delta`.
#[derive(Deserialize)]
struct Completion {
    choices: Option<Vec<Choice>>,
    usage: Option<Tokens>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Choice {
    #[serde(alias = "message", default)]
    delta: Delta,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Delta {
    content: Option<String>,
    refusal: Option<String>,
    tool_calls: Option<Vec<CallPiece>>,
}

#[derive(Deserialize)]
struct CallPiece {
    index: Option<usize>,
    id: Option<String>,
    #[serde(default)]
    function: FunctionPiece,
}

#[derive(Default, Deserialize)]
struct FunctionPiece {
    name: Option<String>,
    arguments: Option<String>,
}

#[derive(Deserialize)]
struct Tokens {
    prompt_tokens: u32,
    completion_tokens: u32,
}

fn read_event(draft: &mut Draft, data: &str) -> Result<(), ProviderFailure> {
    draft.ended = data == "[DONE]";
    if draft.ended { Ok(()) } else { read_body(draft, data) }
}

fn read_body(draft: &mut Draft, json: &str) -> Result<(), ProviderFailure> {
    let completion: Completion = serde_json::from_str(json).map_err(ProviderFailure::bad_reply)?;
    if completion.error.is_some() {
        return Err(ProviderFailure::from_body(200, json));
    }
    for choice in completion.choices.into_iter().flatten() {
        draft.stop_reason = choice.finish_reason.or(draft.stop_reason.take());
        read_delta(draft, choice.delta);
    }
    if let Some(tokens) = completion.usage {
        draft.count(Usage { input: tokens.prompt_tokens.into(), output: tokens.completion_tokens.into() });
    }
    Ok(())
}

fn read_delta(draft: &mut Draft, delta: Delta) {
    draft.refusal.extend(delta.refusal);
    if let Some(content) = delta.content {
        draft.extend(None, Part { kind: Some("text".to_owned()), content, ..Part::default() });
    }
    for (position, CallPiece { index, id, function }) in delta.tool_calls.into_iter().flatten().enumerate() {
        let (name, content) = (function.name, function.arguments.unwrap_or_default());
        let piece = Part { kind: Some("tool_use".to_owned()), id, name, content, ..Part::default() };
        draft.extend(index.or(Some(position)), piece);
    }
}
