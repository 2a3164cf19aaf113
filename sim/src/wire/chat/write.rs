//! Writes Chat Completions replies, streams and errors.

use bytes::Bytes;
use serde_json::{Value, json};

use crate::wire::reply::fragments;
use crate::wire::{
    ApiError, EPOCH_SECONDS, ErrorKind, ErrorReply, Finish, Reply, Request, StreamEnd, StreamStyle, event,
};

pub(super) fn reply(request: &Request, reply: &Reply) -> Bytes {
    let mut message = json!({"role": "assistant", "content": reply.text, "refusal": null});
    if !reply.calls.is_empty() {
        let calls = reply.calls.iter().map(|call| {
            json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}})
        });
        message["tool_calls"] = calls.collect();
    }
    let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason(reply), "logprobs": null});
    let mut body = envelope("chat.completion", request, reply, json!([choice]));
    body["usage"] = usage(reply);
    crate::wire::json(&body)
}

pub(super) fn stream(request: &Request, reply: &Reply, style: StreamStyle) -> Vec<Bytes> {
    let chunk = |delta: Value, finish: Option<&str>| {
        let choices = json!([{"index": 0, "delta": delta, "finish_reason": finish}]);
        event(None, &envelope("chat.completion.chunk", request, reply, choices))
    };
    let mut frames = vec![chunk(json!({"role": "assistant", "content": ""}), None)];
    frames.extend(fragments(&reply.text).map(|text| chunk(json!({"content": text}), None)));
    let mut deltas = Vec::new();
    for (index, call) in reply.calls.iter().enumerate() {
        let function = json!({"name": call.name, "arguments": ""});
        deltas.push((0, json!({"index": index, "id": call.id, "type": "function", "function": function})));
        let pieces = fragments(&call.arguments).map(|piece| json!({"index": index, "function": {"arguments": piece}}));
        deltas.extend((1..).zip(pieces));
    }
    if style.interleave {
        deltas.sort_by_key(|(position, _)| *position);
    }
    frames.extend(deltas.into_iter().map(|(_, delta)| chunk(json!({"tool_calls": [delta]}), None)));
    let done = Bytes::from_static(b"data: [DONE]\n\n");
    match style.end {
        StreamEnd::Finished => {
            frames.push(chunk(json!({}), Some(finish_reason(reply))));
            if request.stream_usage {
                let mut last = envelope("chat.completion.chunk", request, reply, json!([]));
                last["usage"] = usage(reply);
                frames.push(event(None, &last));
            }
            frames.push(done);
        }
        StreamEnd::Terminator => frames.push(done),
        StreamEnd::ErrorEvent => frames.push(event(None, &error_body(&ApiError::new(ErrorKind::Overloaded)).1)),
        StreamEnd::Nothing => {}
    }
    frames
}

pub(super) fn error(error: &ApiError) -> ErrorReply {
    let (message, body) = error_body(error);
    ErrorReply { status: error.kind.status(), message, body: crate::wire::json(&body) }
}

fn error_body(error: &ApiError) -> (String, Value) {
    const INVALID: &str = "invalid_request_error";
    let (kind, code, usual) = match error.kind {
        ErrorKind::BadRequest | ErrorKind::InvalidRequest | ErrorKind::Unsupported => {
            (INVALID, None, "The request is not valid.")
        }
        ErrorKind::ContextOverflow => (
            INVALID,
            Some("context_length_exceeded"),
            "This model's maximum context length is 128000 tokens. However, your messages resulted in 131072 tokens.",
        ),
        ErrorKind::Policy => (
            INVALID,
            Some("invalid_prompt"),
            "The model is unable to respond to this request, which appears to violate our Usage Policy.",
        ),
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
    let body = json!({"error": {"message": message, "type": kind, "param": error.param, "code": error.code.or(code)}});
    (message.to_owned(), body)
}

fn envelope(object: &str, request: &Request, reply: &Reply, choices: Value) -> Value {
    let id = format!("chatcmpl-{:016x}", reply.id);
    json!({"id": id, "object": object, "created": EPOCH_SECONDS, "model": request.model, "choices": choices})
}

fn usage(reply: &Reply) -> Value {
    let (input, output) = (reply.usage.input_tokens, reply.usage.output_tokens);
    json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output})
}

fn finish_reason(reply: &Reply) -> &'static str {
    match reply.finish {
        Finish::Done => "stop",
        Finish::ToolCalls => "tool_calls",
        Finish::OutputLimit => "length",
        Finish::Refusal => "content_filter",
    }
}
