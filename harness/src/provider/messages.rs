//! Anthropic's Messages.

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::draft::{Draft, Part};
use super::{Codec, Json, Model, Prompt, ProviderFailure};
use crate::Tool;
use crate::conversation::{Block, Call, Message};
use crate::spend::Usage;

pub(super) static CODEC: Codec = Codec {
    path: "/v1/messages",
    key_header: "x-api-key",
    key_prefix: "",
    headers: &[("anthropic-version", "2023-06-01")],
    encode_message,
    write_request,
    read_body,
    read_event,
};

#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    max_tokens: u32,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Setting>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Setting>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Definition<'a>>,
    messages: &'a [Json],
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Setting {
    Enabled { budget_tokens: u32 },
    None,
}

#[derive(Serialize)]
struct Definition<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a RawValue,
}

#[derive(Serialize)]
struct Sent<'a> {
    role: &'static str,
    content: Vec<SentBlock<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum SentBlock<'a> {
    Text { text: &'a str },
    Thinking { thinking: &'a str, signature: &'a str },
    RedactedThinking { data: &'a str },
    ToolUse { id: &'a str, name: &'a str, input: &'a RawValue },
    ToolResult { tool_use_id: &'a str, content: &'a str, is_error: bool },
}

fn encode_message(message: &Message) -> serde_json::Result<Vec<Json>> {
    let messages = match message {
        Message::User(text) => vec![Sent { role: "user", content: vec![SentBlock::Text { text }] }],
        Message::Reply(reply) => vec![
            Sent { role: "assistant", content: reply.blocks.iter().map(sent_block).collect() },
            Sent { role: "user", content: reply.calls().map(result_block).collect() },
        ],
    };
    messages.iter().filter(|message| !message.content.is_empty()).map(to_raw_value).collect()
}

fn write_request(body: &mut Vec<u8>, model: &Model, prompt: &Prompt, messages: &[Json]) -> serde_json::Result<()> {
    let request = Request {
        model: &model.name,
        max_tokens: model.max_output_tokens,
        stream: model.stream,
        thinking: model.thinking_budget.map(|budget_tokens| Setting::Enabled { budget_tokens }),
        system: prompt.system,
        // Signed thinking may be bound to the list of tools, so the closing call forbids them and keeps the list.
        tool_choice: prompt.tools.first().filter(|_| prompt.closing).map(|_| Setting::None),
        tools: prompt.tools.iter().map(definition).collect(),
        messages,
    };
    serde_json::to_writer(body, &request)
}

fn definition(tool: &Tool) -> Definition<'_> {
    Definition { name: &tool.name, description: &tool.description, input_schema: &tool.parameters }
}

fn sent_block(block: &Block) -> SentBlock<'_> {
    match block {
        Block::Text(text) => SentBlock::Text { text },
        Block::Thinking { thinking, signature } => SentBlock::Thinking { thinking, signature },
        Block::RedactedThinking(data) => SentBlock::RedactedThinking { data },
        Block::Call(call) => SentBlock::ToolUse { id: &call.id, name: &call.tool, input: &call.arguments },
    }
}

fn result_block(call: &Call) -> SentBlock<'_> {
    SentBlock::ToolResult { tool_use_id: &call.id, content: call.result(), is_error: !call.succeeded() }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    r#type: String,
    index: Option<usize>,
    message: Fields,
    #[serde(alias = "content_block")]
    delta: Fields,
    usage: Option<Tokens>,
}

/// The fields of a message, of a block, and of a delta to either. No name means two things.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    r#type: Option<String>,
    id: Option<String>,
    name: Option<String>,
    #[serde(alias = "thinking", alias = "data", alias = "partial_json")]
    text: String,
    signature: Option<String>,
    input: Option<Box<RawValue>>,
    content: Vec<Fields>,
    stop_reason: Option<String>,
    stop_details: Option<StopDetails>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct StopDetails {
    explanation: Option<String>,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    output_tokens: u32,
}

fn read_body(draft: &mut Draft, json: &str) -> Result<(), ProviderFailure> {
    let mut message: Fields = serde_json::from_str(json).map_err(ProviderFailure::bad_reply)?;
    for (index, block) in message.content.drain(..).enumerate() {
        draft.extend(Some(index), block.into());
    }
    read_ending(draft, message.usage.take(), message);
    Ok(())
}

fn read_event(draft: &mut Draft, data: &str) -> Result<(), ProviderFailure> {
    let event: Event = serde_json::from_str(data).map_err(ProviderFailure::bad_reply)?;
    match event.r#type.as_str() {
        "message_start" => read_usage(draft, event.message.usage),
        "content_block_start" | "content_block_delta" => draft.extend(event.index, event.delta.into()),
        "message_delta" => read_ending(draft, event.usage, event.delta),
        "message_stop" => draft.ended = true,
        "error" => return Err(ProviderFailure::from_body(200, data)),
        _ => {}
    }
    Ok(())
}

fn read_ending(draft: &mut Draft, tokens: Option<Tokens>, ending: Fields) {
    if ending.stop_reason.as_deref() == Some("refusal") {
        draft.refusal.extend(ending.stop_details.and_then(|details| details.explanation));
    }
    draft.stop_reason = ending.stop_reason.or(draft.stop_reason.take());
    read_usage(draft, tokens);
}

fn read_usage(draft: &mut Draft, tokens: Option<Tokens>) {
    let Some(tokens) = tokens else { return };
    let inputs = [tokens.input_tokens, tokens.cache_creation_input_tokens, tokens.cache_read_input_tokens];
    draft
        .count(Usage { input: inputs.into_iter().flatten().map(u64::from).sum(), output: tokens.output_tokens.into() });
}

impl From<Fields> for Part {
    fn from(block: Fields) -> Self {
        Self {
            kind: block.r#type,
            id: block.id,
            name: block.name,
            content: block.text,
            signature: block.signature.unwrap_or_default(),
            input: block.input.map(|input| input.get().to_owned()),
        }
    }
}
