//! Writes Chat Completions replies and streams.

use bytes::Bytes;

use crate::wire::out::{Out, put};
use crate::wire::steps::{self, Part, Step};
use crate::wire::{
    ApiError, Call, EPOCH_SECONDS, ErrorKind, Finish, Protocol, Reply, Request, StreamEnd, StreamStyle, Usage, openai,
};

pub(super) fn reply(request: &Request, reply: &Reply) -> Bytes {
    let mut out = Out::with_capacity(1000 + reply.text.len());
    envelope(&mut out, "chat.completion", request, reply);
    let content = (!reply.text.is_empty() || reply.calls.is_empty()).then_some(&reply.text);
    put!(out; r#","choices":[{"index":0,"message":{"role":"assistant","content":"# {content} r#","refusal":null"#);
    if !reply.calls.is_empty() {
        out.raw(r#","tool_calls":"#);
        out.list(&reply.calls, |out, call| {
            out.raw("{");
            call_members(out, call, &call.arguments);
            out.raw("}");
        });
    }
    put!(out; r#"},"logprobs":null,"finish_reason":"# {finish_reason(reply)} "}]");
    usage(&mut out, reply.usage);
    out.into_body()
}

pub(super) fn stream(request: &Request, reply: &Reply, style: StreamStyle) -> Vec<Bytes> {
    let mut head = Out::with_capacity(160);
    head.raw("data: ");
    envelope(&mut head, "chat.completion.chunk", request, reply);
    let head = head.into_text();
    let chunk = |out: &mut Out, finish: Option<&str>, delta: &dyn Fn(&mut Out)| {
        out.raw(&head);
        out.raw(r#","choices":[{"index":0,"delta":{"#);
        delta(out);
        put!(out; r#"},"logprobs":null,"finish_reason":"# {finish});
        out.raw(if request.stream_usage { r#"}],"usage":null}"# } else { "}]}" });
        out.end_event();
    };
    let parts = steps::parts(reply, true);
    let steps = steps::steps(&parts, style);
    let mut out = Out::with_capacity(320 * (steps.len() + 3));
    chunk(&mut out, None, &|out| out.raw(r#""role":"assistant","content":"","refusal":null"#));
    for (index, step) in steps {
        match (parts[index], step) {
            (Part::Text(_), Step::Piece(text)) => chunk(&mut out, None, &|out| put!(out; r#""content":"# {text})),
            (Part::Call(position, call), Step::Open) => chunk(&mut out, None, &|out| {
                put!(out; r#""tool_calls":[{"index":"# {position} ",");
                call_members(out, call, "");
                out.raw("}]");
            }),
            (Part::Call(position, _), Step::Piece(text)) => chunk(&mut out, None, &|out| {
                put!(out; r#""tool_calls":[{"index":"# {position} r#","function":{"arguments":"# {text} "}}]");
            }),
            _ => {}
        }
    }
    match style.end {
        StreamEnd::Finished => {
            chunk(&mut out, Some(finish_reason(reply)), &|_| {});
            if request.stream_usage {
                out.raw(&head);
                out.raw(r#","choices":[]"#);
                usage(&mut out, reply.usage);
                out.end_event();
            }
            out.raw(openai::TERMINATOR);
        }
        StreamEnd::Terminator => out.raw(openai::TERMINATOR),
        StreamEnd::ErrorEvent => {
            out.raw("data: {");
            openai::error_member(&mut out, &ApiError::new(ErrorKind::Overloaded), Protocol::Chat);
            out.raw("}");
        }
        StreamEnd::Nothing => return out.into_events(),
    }
    out.end_event();
    out.into_events()
}

/// Opens the outer object.
fn envelope(out: &mut Out, object: &str, request: &Request, reply: &Reply) {
    put!(out; r#"{"id":"# {format_args!("chatcmpl-{:016x}", reply.id)} r#","object":"# {object});
    put!(out; r#","created":"# {EPOCH_SECONDS} r#","model":"# {request.model});
}

/// Closes the outer object.
fn usage(out: &mut Out, Usage { input_tokens, output_tokens }: Usage) {
    put!(out; r#","usage":{"prompt_tokens":"# {input_tokens} r#","completion_tokens":"# {output_tokens});
    put!(out; r#","total_tokens":"# {input_tokens + output_tokens} "}}");
}

fn call_members(out: &mut Out, call: &Call, arguments: &str) {
    put!(out; r#""id":"# {call.id} r#","type":"function","function":{"name":"# {call.name});
    put!(out; r#","arguments":"# {arguments} "}");
}

fn finish_reason(reply: &Reply) -> &'static str {
    match reply.finish {
        Finish::Done => "stop",
        Finish::ToolCalls => "tool_calls",
        Finish::OutputLimit => "length",
        Finish::Refusal => "content_filter",
    }
}
