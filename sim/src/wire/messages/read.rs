//! Reads a Messages request: its headers, settings and tools.

use hyper::HeaderMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::history::{self, Block, Entry, History, Rules};
use crate::wire::body::{self, Content, Text};
use crate::wire::{ApiError, ErrorKind, OfferedTool, Request, Stored, ToolChoice, rules};

/// The API version that dropped sampling settings, among other things.
const STRICTER_VERSION: &str = "2026-10-21";
const THREADS_BETA: &str = "message-threads-";

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Body<'a> {
    model: Option<Text<'a>>,
    max_tokens: Option<u64>,
    system: Option<Content<'a, Block<'a>>>,
    messages: Option<Vec<Entry<'a>>>,
    tools: Option<Vec<Tool<'a>>>,
    tool_choice: Option<Choice<'a>>,
    stream: Option<bool>,
    thinking: Option<Thinking<'a>>,
    output_config: Option<OutputConfig<'a>>,
    output_format: Option<Format<'a>>,
    thread: Option<Thread<'a>>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    top_k: Option<f64>,
    mcp_servers: Option<Vec<IgnoredAny>>,
    compaction: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Tool<'a> {
    #[serde(rename = "type")]
    kind: Option<Text<'a>>,
    name: Option<Text<'a>>,
    input_schema: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Choice<'a> {
    #[serde(rename = "type")]
    kind: Text<'a>,
    name: Option<String>,
    disable_parallel_tool_use: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Thinking<'a> {
    #[serde(rename = "type")]
    kind: Text<'a>,
    budget_tokens: Option<u64>,
    display: Option<Text<'a>>,
    block_binding: Option<Binding<'a>>,
}

#[derive(Deserialize)]
struct Binding<'a> {
    #[serde(borrow)]
    prefix_mismatch_behavior: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct OutputConfig<'a> {
    #[serde(borrow)]
    format: Option<Format<'a>>,
}

#[derive(Deserialize)]
struct Format<'a> {
    #[serde(borrow)]
    schema: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Thread<'a> {
    #[serde(rename = "type")]
    kind: Text<'a>,
    previous_message_id: Option<Text<'a>>,
}

pub(super) fn request<'a>(headers: &HeaderMap, body: &'a [u8], stored: &Stored) -> Result<Request<'a>, ApiError> {
    let stricter = version(headers)? >= STRICTER_VERSION;
    let body: Body =
        body::parse(body).map_err(|cause| ApiError::invalid(format!("The request body is not valid JSON: {cause}")))?;
    check_settings(&body, stricter)?;
    let thinking = body.thinking.unwrap_or_default();
    let format = body.output_config.and_then(|config| config.format).or(body.output_format);
    let mut request = Request {
        model: body.model.ok_or_else(|| required("model"))?.0,
        stream: body.stream == Some(true),
        stream_usage: true,
        thinking: !matches!(&*thinking.kind, "" | "disabled"),
        hides_thinking: thinking.display.as_deref() == Some("omitted"),
        tools: tools(body.tools.unwrap_or_default())?,
        answer_schema: format.map(|format| format.schema.get().into()),
        ..Request::default()
    };
    request.messages.extend(body.system.map(history::system).transpose()?);
    if let Some(thread) = body.thread {
        join_thread(&mut request, &thread, headers, stored)?;
    }
    if let Some(choice) = body.tool_choice {
        choose_tools(&mut request, choice)?;
    }
    let generation = generation(&request.model);
    let on_mismatch = thinking.block_binding.and_then(|binding| binding.prefix_mismatch_behavior);
    let rules = Rules {
        stricter,
        takes_prefill: generation.is_some_and(|generation| generation < (4, 6)),
        binds_conversation: on_mismatch.map_or(generation >= Some((5, 1)), |behavior| &*behavior == "error"),
    };
    History::read(&mut request, body.messages.ok_or_else(|| required("messages"))?, rules)?;
    if request.previous.is_some_and(|id| stored.continued_otherwise(id, &request.messages)) {
        let message = "thread.previous_message_id: This response has already been continued. Continue from the \
                       thread's most recent response.";
        return Err(ApiError::invalid(message).coded("thread_already_continued"));
    }
    Ok(request)
}

pub(super) fn required(path: impl std::fmt::Display) -> ApiError {
    ApiError::invalid(format!("{path}: Field required"))
}

/// Checks the required headers, and returns the API version.
fn version(headers: &HeaderMap) -> Result<&str, ApiError> {
    if !rules::has_bearer_key(headers) && headers.get("x-api-key").is_none_or(|key| key.is_empty()) {
        let message = Some("x-api-key header is required".into());
        return Err(ApiError { message, ..ApiError::new(ErrorKind::BadKey) });
    }
    let version = headers.get("anthropic-version");
    let version = version.ok_or_else(|| ApiError::invalid("anthropic-version: header is required"))?;
    let shape =
        |text: &&str| text.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(*b"0000-00-00");
    let date = version.to_str().ok().filter(shape);
    date.ok_or_else(|| ApiError::invalid(format!("anthropic-version: {version:?} is not a valid version")))
}

fn check_settings(body: &Body, stricter: bool) -> Result<(), ApiError> {
    if body.max_tokens.ok_or_else(|| required("max_tokens"))? == 0 {
        return Err(ApiError::unsupported("warming the prompt cache with `max_tokens: 0`"));
    }
    if body.mcp_servers.as_ref().is_some_and(|servers| !servers.is_empty()) {
        return Err(ApiError::unsupported("`mcp_servers`, which the provider would call itself"));
    }
    if body.compaction.is_some() {
        return Err(ApiError::unsupported("`compaction`"));
    }
    let sampling = [("temperature", body.temperature), ("top_p", body.top_p), ("top_k", body.top_k)];
    if stricter && let Some((name, _)) = sampling.iter().find(|(_, value)| value.is_some()) {
        return Err(ApiError::invalid(format!("{name}: not supported from API version {STRICTER_VERSION} on")));
    }
    if let Some(thinking) = body.thinking.as_ref().filter(|thinking| &*thinking.kind == "enabled") {
        let path = "thinking.enabled.budget_tokens";
        if thinking.budget_tokens.ok_or_else(|| required(path))? < 1024 {
            return Err(ApiError::invalid(format!("{path}: Input should be greater than or equal to 1024")));
        }
    }
    Ok(())
}

fn tools(tools: Vec<Tool<'_>>) -> Result<Vec<OfferedTool<'_>>, ApiError> {
    let mut offered = Vec::with_capacity(tools.len());
    for (index, tool) in tools.into_iter().enumerate() {
        let path = |field| format!("tools.{index}.custom.{field}");
        if let Some(kind) = tool.kind.as_deref().filter(|kind| *kind != "custom") {
            return Err(ApiError::unsupported(&format!("tools of type `{kind}`")));
        }
        let name = tool.name.ok_or_else(|| required(path("name")))?.0;
        if name.len() > 128 || !rules::is_identifier(&name) {
            return Err(ApiError::invalid(path("name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'")));
        }
        let schema = tool.input_schema.ok_or_else(|| required(path("input_schema")))?.get();
        if !schema.starts_with('{') {
            return Err(ApiError::invalid(path("input_schema: Input should be an object")));
        }
        offered.push(OfferedTool { name, schema: schema.into() });
    }
    if offered.len() > 1 && !rules::repeats(offered.iter().map(|tool| (&*tool.name, ()))).is_empty() {
        return Err(ApiError::invalid("tools: Tool names must be unique."));
    }
    Ok(offered)
}

fn choose_tools(request: &mut Request, choice: Choice) -> Result<(), ApiError> {
    request.serial_calls = choice.disable_parallel_tool_use == Some(true);
    request.tool_choice = match &*choice.kind {
        "auto" => ToolChoice::Auto,
        "any" => ToolChoice::Required,
        "none" => ToolChoice::None,
        "tool" => ToolChoice::Named(choice.name.ok_or_else(|| required("tool_choice.tool.name"))?),
        _ => return Err(ApiError::invalid("tool_choice.type: Input should be 'auto', 'any', 'tool' or 'none'")),
    };
    if rules::can_obey_tool_choice(request) {
        return Ok(());
    }
    Err(ApiError::invalid("tool_choice: Tool not found in provided tools"))
}

/// A thread keeps the system prompt and tools that it was created with.
fn join_thread(request: &mut Request, thread: &Thread, headers: &HeaderMap, stored: &Stored) -> Result<(), ApiError> {
    let mut betas = headers.get_all("anthropic-beta").iter().filter_map(|value| value.to_str().ok());
    if !betas.any(|names| names.contains(THREADS_BETA)) {
        return Err(ApiError::invalid("thread: Extra inputs are not permitted"));
    }
    request.hold_from = Some(0);
    let previous = match &*thread.kind {
        "create" => return Ok(()),
        "continue" => thread.previous_message_id.as_deref().ok_or_else(|| required("thread.previous_message_id"))?,
        _ => return Err(ApiError::invalid("thread.type: Input should be 'create' or 'continue'")),
    };
    request.previous = previous.strip_prefix("msg_").and_then(|digits| u64::from_str_radix(digits, 16).ok());
    let system = request.messages.pop();
    let tools = request.previous.and_then(|id| stored.recall(id, &mut request.messages)).ok_or_else(|| {
        let message = format!("No thread was found for `previous_message_id` {previous}.");
        ApiError::not_found(message).coded("thread_not_found")
    })?;
    let other_tools = !request.tools.iter().map(|tool| &tool.name).eq(tools.iter().map(|tool| &tool.name));
    if (system.is_some() && system.as_ref() != request.messages.first()) || (!request.tools.is_empty() && other_tools) {
        let message = "thread: `system` and `tools` must stay as they were when the thread was created.";
        return Err(ApiError::invalid(message).coded("thread_fingerprint_mismatch"));
    }
    request.tools = tools.to_vec();
    Ok(())
}

/// `(4, 5)` for `claude-sonnet-4-5-20250929`. A model that is no Claude by name has none.
fn generation(model: &str) -> Option<(u8, u8)> {
    let (_, name) = model.split_once("claude")?;
    let mut numbers = name.split(['-', '.', '@', '[']).filter_map(|word| word.parse().ok());
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}
