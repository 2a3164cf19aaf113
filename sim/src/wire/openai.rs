//! What OpenAI's two protocols have in common.

use std::borrow::Cow;

use bytes::Bytes;
use hyper::HeaderMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::body::{self, Content, Text};
use super::error::POLICY_WORDING;
use super::out::{Out, put};
use super::{ApiError, ErrorKind, ErrorReply, OfferedTool, Protocol, Request, ToolChoice, rules};

pub(super) const PING: Bytes = Bytes::from_static(b": ping\n\n");
pub(super) const TERMINATOR: &str = "data: [DONE]";
pub(super) const REQUEST_ID_HEADER: &str = "x-request-id";

/// One part of a message's content.
#[derive(Deserialize)]
pub(super) struct Part<'a> {
    #[serde(borrow, rename = "type")]
    kind: Text<'a>,
    #[serde(borrow, alias = "refusal")]
    text: Option<Text<'a>>,
}

/// What a text answer must look like. Chat Completions nests the schema, and Responses does not.
#[derive(Deserialize)]
pub(super) struct Format<'a> {
    #[serde(borrow, rename = "type", default)]
    kind: Text<'a>,
    #[serde(borrow)]
    schema: Option<&'a RawValue>,
    #[serde(borrow)]
    json_schema: Option<Box<Format<'a>>>,
}

#[derive(Deserialize)]
pub(super) struct Function<'a> {
    #[serde(borrow)]
    pub name: Option<Text<'a>>,
    #[serde(borrow)]
    pub parameters: Option<&'a RawValue>,
}

pub(super) fn parse<'a, T: Deserialize<'a>>(headers: &HeaderMap, bytes: &'a [u8]) -> Result<T, ApiError> {
    if !rules::has_bearer_key(headers) {
        let message = "You didn't provide an API key. Send it in an Authorization header, as `Bearer YOUR_KEY`.";
        return Err(ApiError { message: Some(message.into()), ..ApiError::new(ErrorKind::BadKey) });
    }
    body::parse(bytes).map_err(unreadable)
}

pub(super) fn unreadable(cause: impl std::fmt::Display) -> ApiError {
    ApiError::invalid(format!("We could not parse the JSON body of your request: {cause}"))
}

pub(super) fn missing(param: impl Into<String>) -> ApiError {
    let param = param.into();
    ApiError::invalid(format!("Missing required parameter: '{param}'.")).at(param).coded("missing_required_parameter")
}

pub(super) fn invalid_value(value: &str, param: impl Into<String>) -> ApiError {
    ApiError::invalid(format!("Invalid value: '{value}'.")).at(param).coded("invalid_value")
}

pub(super) fn check_length(text: &str, most: usize, param: impl Fn() -> String) -> Result<(), ApiError> {
    if text.len() <= most || text.chars().count() <= most {
        return Ok(());
    }
    let (param, length) = (param(), text.chars().count());
    let message = format!(
        "Invalid '{param}': string too long. Expected a string with maximum length {most}, but got a string with \
         length {length} instead."
    );
    Err(ApiError::invalid(message).at(param).coded("string_above_max_length"))
}

/// Refuses the first of `features` that the request uses: whether it does, the parameter, and what to call it.
pub(super) fn refuse_used(features: &[(bool, &str, &str)]) -> Result<(), ApiError> {
    let used = features.iter().find(|(used, ..)| *used);
    used.map_or(Ok(()), |(_, param, feature)| Err(ApiError::unsupported(feature).at(*param)))
}

/// The text in `content`, whose parts must be of the protocol's `kinds`.
pub(super) fn text<'a>(
    content: Content<'a, Part<'a>>,
    kinds: &[&str],
    param: impl Fn() -> String,
) -> Result<Cow<'a, str>, ApiError> {
    let parts = match content {
        Content::Text(text) => return Ok(text),
        Content::Parts(parts) => parts,
    };
    let mut text = Cow::default();
    for (index, part) in parts.into_iter().enumerate() {
        if !kinds.contains(&&*part.kind) {
            return Err(invalid_value(&part.kind, format!("{}[{index}].type", param())));
        }
        match part.text {
            Some(part) => body::append(&mut text, part.0),
            None if part.kind.ends_with("text") => return Err(missing(format!("{}[{index}].text", param()))),
            None => {}
        }
    }
    Ok(text)
}

impl<'a> Function<'a> {
    pub(super) fn offered(self, name_max: usize, param: impl Fn() -> String) -> Result<OfferedTool<'a>, ApiError> {
        let name_param = || format!("{}.name", param());
        let name = self.name.ok_or_else(|| missing(name_param()))?.0;
        check_length(&name, name_max, name_param)?;
        if !rules::is_identifier(&name) {
            let message = format!(
                "Invalid '{}': string does not match pattern. Expected a string that matches the pattern \
                 '^[a-zA-Z0-9_-]+$'.",
                name_param()
            );
            return Err(ApiError::invalid(message).at(name_param()).coded("invalid_value"));
        }
        let schema = self.parameters.map_or("{}", RawValue::get);
        if !schema.starts_with('{') {
            let param = format!("{}.parameters", param());
            let message = format!("Invalid type for '{param}': expected an object.");
            return Err(ApiError::invalid(message).at(param).coded("invalid_type"));
        }
        Ok(OfferedTool { name, schema: schema.into() })
    }
}

pub(super) fn answer_schema<'a>(format: Option<Format<'a>>, param: &str) -> Result<Option<Cow<'a, str>>, ApiError> {
    let Some(format) = format else { return Ok(None) };
    match &*format.kind {
        "text" => Ok(None),
        "json_object" | "json_schema" => {
            let schema = format.json_schema.map_or(format.schema, |nested| nested.schema);
            Ok(Some(schema.map_or(r#"{"type":"object"}"#, RawValue::get).into()))
        }
        other => Err(invalid_value(other, format!("{param}.type"))),
    }
}

/// Applies `tool_choice` to a request that already has its tools.
pub(super) fn choose_tools(
    request: &mut Request,
    choice: Option<&RawValue>,
    protocol: Protocol,
) -> Result<(), ApiError> {
    /// Chat Completions nests an object's settings under the name of its type.
    fn settings(object: &Value, protocol: Protocol) -> &Value {
        if protocol == Protocol::Chat { &object[object["type"].as_str().unwrap_or_default()] } else { object }
    }

    let Some(text) = choice.map(RawValue::get) else { return Ok(()) };
    let choice: Value = serde_json::from_str(text).map_err(unreadable)?;
    let details = settings(&choice, protocol);
    let mut mode = choice.as_str();
    if choice["type"] == "allowed_tools" {
        let allowed = details["tools"].as_array().map_or(&[][..], Vec::as_slice);
        request.tools.retain(|tool| allowed.iter().any(|entry| settings(entry, protocol)["name"] == *tool.name));
        mode = details["mode"].as_str();
    }
    request.tool_choice = match (mode, details["name"].as_str()) {
        (Some("auto"), _) => ToolChoice::Auto,
        (Some("none"), _) => ToolChoice::None,
        (Some("required"), _) => ToolChoice::Required,
        (None, Some(name)) if choice["type"] == "function" => ToolChoice::Named(name.into()),
        _ => return Err(invalid_value(mode.unwrap_or(text), "tool_choice")),
    };
    if rules::can_obey_tool_choice(request) {
        return Ok(());
    }
    Err(ApiError::invalid("Invalid value for 'tool_choice': no such tool is specified in 'tools'.").at("tool_choice"))
}

pub(super) fn error(error: &ApiError, protocol: Protocol) -> ErrorReply {
    let mut out = Out::with_capacity(256);
    out.raw("{");
    let message = error_member(&mut out, error, protocol).to_owned();
    out.raw("}");
    ErrorReply { status: error.status(), message, body: out.into_body() }
}

/// Writes `"error":{…}`, and returns the wording.
pub(super) fn error_member<'a>(out: &mut Out, error: &'a ApiError, protocol: Protocol) -> &'a str {
    const INVALID: &str = "invalid_request_error";
    let (kind, code, usual) = match error.kind {
        ErrorKind::BadRequest | ErrorKind::InvalidRequest | ErrorKind::Unsupported => {
            (INVALID, None, "The request is not valid.")
        }
        ErrorKind::ContextOverflow if protocol == Protocol::Responses => {
            (INVALID, Some("context_length_exceeded"), "Your input exceeds the context window of this model.")
        }
        ErrorKind::ContextOverflow => (
            INVALID,
            Some("context_length_exceeded"),
            "This model's maximum context length is 128000 tokens. However, your messages resulted in 131072 tokens.",
        ),
        ErrorKind::Policy => (INVALID, Some("invalid_prompt"), POLICY_WORDING),
        ErrorKind::BadKey => (INVALID, Some("invalid_api_key"), "Incorrect API key provided."),
        ErrorKind::Timeout => ("timeout", None, "Request timed out."),
        ErrorKind::RateLimit => ("tokens", Some("rate_limit_exceeded"), "Rate limit reached on tokens per min."),
        ErrorKind::Quota => ("insufficient_quota", Some("insufficient_quota"), "You exceeded your current quota."),
        ErrorKind::Server => ("server_error", None, "The server had an error while processing your request."),
        ErrorKind::Unavailable | ErrorKind::Overloaded => {
            ("service_unavailable_error", Some("server_is_overloaded"), "The server is overloaded.")
        }
    };
    let message = error.message.as_deref().unwrap_or(usual);
    put!(out; r#""error":{"message":"# {message} r#","type":"# {kind});
    put!(out; r#","param":"# {error.param} r#","code":"# {error.code.or(code)} "}");
    message
}
