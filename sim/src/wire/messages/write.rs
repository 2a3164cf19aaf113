//! Writes Messages replies, streams and errors.

use bytes::Bytes;
use serde_json::value::RawValue;

use super::signature::Signature;
use crate::wire::error::POLICY_WORDING;
use crate::wire::out::{Out, put};
use crate::wire::steps::{self, Part, Step};
use crate::wire::{ApiError, Call, ErrorKind, ErrorReply, Finish, Reply, Request, StreamEnd, StreamStyle};

pub(super) fn reply(request: &Request, reply: &Reply) -> Bytes {
    let mut out = Out::with_capacity(1000 + reply.text.len());
    open_message(&mut out, request, reply, reply.usage.output_tokens);
    out.list(steps::parts(reply, request.hides_thinking), |out, part| match part {
        Part::Thinking(text) => {
            let signature = Signature::issue(text, request, reply, true).to_string();
            put!(out; r#"{"type":"thinking","thinking":"# {text} r#","signature":"# {signature} "}");
        }
        Part::Text(text) => put!(out; r#"{"type":"text","text":"# {text} "}"),
        // Here the input can only be an object, so arguments that are cut or malformed arrive as an empty one.
        Part::Call(_, call) => {
            let input = serde_json::from_str(&call.arguments).map(RawValue::get);
            tool_use(out, call, input.ok().filter(|input| input.starts_with('{')).unwrap_or("{}"));
        }
    });
    out.raw(",");
    close_with_stop(&mut out, reply);
    out.into_body()
}

pub(super) fn stream(request: &Request, reply: &Reply, style: StreamStyle) -> Vec<Bytes> {
    let parts = steps::parts(reply, request.hides_thinking);
    let steps = steps::steps(&parts, StreamStyle { interleave: false, ..style });
    let mut out = Out::with_capacity(700 + 180 * steps.len());
    out.named_event("message_start");
    out.raw(r#","message":"#);
    open_message(&mut out, request, reply, reply.usage.output_tokens.min(1));
    out.raw(r#"[],"stop_reason":null,"stop_sequence":null,"stop_details":null}}"#);
    out.end_event();
    for (index, step) in steps {
        match (parts[index], step) {
            (part, Step::Open) => start_block(&mut out, index, part),
            (Part::Thinking(_), Step::Piece(text)) => delta(&mut out, index, r#""thinking_delta","thinking":"#, text),
            (Part::Text(_), Step::Piece(text)) => delta(&mut out, index, r#""text_delta","text":"#, text),
            (Part::Call(..), Step::Piece(text)) => {
                delta(&mut out, index, r#""input_json_delta","partial_json":"#, text)
            }
            (part, Step::Close) => {
                if let Part::Thinking(text) = part {
                    let signature = Signature::issue(text, request, reply, style.end == StreamEnd::Finished);
                    delta(&mut out, index, r#""signature_delta","signature":"#, &signature.to_string());
                }
                out.named_event("content_block_stop");
                put!(out; r#","index":"# {index} "}");
                out.end_event();
            }
        }
    }
    if style.end == StreamEnd::Finished {
        out.named_event("message_delta");
        out.raw(r#","delta":{"#);
        close_with_stop(&mut out, reply);
        put!(out; r#","usage":{"input_tokens":"# {reply.usage.input_tokens});
        put!(out; r#","output_tokens":"# {reply.usage.output_tokens} "}}");
        out.end_event();
    }
    match style.end {
        StreamEnd::Finished | StreamEnd::Terminator => out.named_event("message_stop"),
        StreamEnd::ErrorEvent => {
            out.named_event("error");
            error_member(&mut out, &ApiError::new(ErrorKind::Overloaded));
        }
        StreamEnd::Nothing => return out.into_events(),
    }
    out.raw("}");
    out.end_event();
    out.into_events()
}

/// Writes a message up to the value of its `content`.
fn open_message(out: &mut Out, request: &Request, reply: &Reply, output_tokens: u64) {
    put!(out; r#"{"id":"# {format_args!("msg_{:016x}", reply.id)} r#","type":"message","role":"assistant""#);
    put!(out; r#","model":"# {request.model} r#","usage":{"input_tokens":"# {reply.usage.input_tokens});
    put!(out; r#","cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":"# {output_tokens});
    out.raw(r#"},"content":"#);
}

fn close_with_stop(out: &mut Out, reply: &Reply) {
    let reason = match reply.finish {
        Finish::Done => "end_turn",
        Finish::ToolCalls => "tool_use",
        Finish::OutputLimit => "max_tokens",
        Finish::Refusal => "refusal",
    };
    put!(out; r#""stop_reason":"# {reason} r#","stop_sequence":null,"stop_details":"#);
    if reply.finish == Finish::Refusal {
        let explanation = (!reply.text.is_empty()).then_some(&reply.text);
        put!(out; r#"{"type":"refusal","category":null,"explanation":"# {explanation} "}}");
    } else {
        out.raw("null}");
    }
}

fn tool_use(out: &mut Out, call: &Call, input: &str) {
    put!(out; r#"{"type":"tool_use","id":"# {call.id} r#","name":"# {call.name});
    out.raw(r#","caller":{"type":"direct"},"input":"#);
    out.raw(input);
    out.raw("}");
}

fn start_block(out: &mut Out, index: usize, part: Part) {
    out.named_event("content_block_start");
    put!(out; r#","index":"# {index} r#","content_block":"#);
    match part {
        Part::Thinking(_) => out.raw(r#"{"type":"thinking","thinking":"","signature":""}"#),
        Part::Text(_) => out.raw(r#"{"type":"text","text":""}"#),
        Part::Call(_, call) => tool_use(out, call, "{}"),
    }
    out.raw("}");
    out.end_event();
}

fn delta(out: &mut Out, index: usize, type_and_key: &str, text: &str) {
    out.named_event("content_block_delta");
    put!(out; r#","index":"# {index} r#","delta":{"type":"#);
    out.raw(type_and_key);
    put!(out; {text} "}}");
    out.end_event();
}

pub(super) fn error(error: &ApiError) -> ErrorReply {
    let mut out = Out::with_capacity(256);
    out.raw(r#"{"type":"error""#);
    let message = error_member(&mut out, error).to_owned();
    out.raw(r#","request_id":null}"#);
    ErrorReply { status: error.status(), message, body: out.into_body() }
}

/// Writes `,"error":{…}`, and returns the wording.
fn error_member<'a>(out: &mut Out, error: &'a ApiError) -> &'a str {
    const INVALID: &str = "invalid_request_error";
    let (kind, usual) = match error.kind {
        _ if error.not_found => ("not_found_error", "Not found"),
        ErrorKind::BadRequest | ErrorKind::InvalidRequest | ErrorKind::Unsupported => (INVALID, "Invalid request"),
        ErrorKind::ContextOverflow => (INVALID, "prompt is too long: 204800 tokens > 200000 maximum"),
        ErrorKind::Policy => (INVALID, POLICY_WORDING),
        ErrorKind::BadKey => ("authentication_error", "invalid x-api-key"),
        ErrorKind::Timeout => ("timeout_error", "Request timed out"),
        ErrorKind::RateLimit => ("rate_limit_error", "This request would exceed your organization's rate limit."),
        ErrorKind::Quota => ("rate_limit_error", "Your organization has reached its spend limit."),
        ErrorKind::Server => ("api_error", "Internal server error"),
        ErrorKind::Unavailable => ("api_error", "Service unavailable"),
        ErrorKind::Overloaded => ("overloaded_error", "Overloaded"),
    };
    let message = error.message.as_deref().unwrap_or(usual);
    put!(out; r#","error":{"type":"# {kind} r#","message":"# {message});
    if let Some(code) = error.code.or((error.kind == ErrorKind::Quota).then_some("enforced_spend_limit_reached")) {
        put!(out; r#","details":{"error_code":"# {code} "}");
    }
    out.raw("}");
    message
}
