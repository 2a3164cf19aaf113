//! Writes Responses replies and streams.

use bytes::Bytes;

use super::ids::{self, ItemId};
use crate::wire::out::{Out, put};
use crate::wire::steps::{self, Part, Step};
use crate::wire::{
    ApiError, EPOCH_SECONDS, ErrorKind, Finish, Protocol, Reply, Request, StreamEnd, StreamStyle, Usage, openai,
};

#[derive(Clone, Copy, PartialEq)]
enum Status {
    InProgress,
    Completed,
    Incomplete(&'static str),
    Failed,
}

impl Status {
    fn of(reply: &Reply) -> Self {
        match reply.finish {
            Finish::Done | Finish::ToolCalls => Self::Completed,
            Finish::OutputLimit => Self::Incomplete("max_output_tokens"),
            Finish::Refusal => Self::Incomplete("content_filter"),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::InProgress => "in_progress",
            Self::Completed => "completed",
            Self::Incomplete(_) => "incomplete",
            Self::Failed => "failed",
        }
    }
}

/// A reply's items. One that says nothing has an empty message, so that reasoning is never its last item.
pub(super) fn output(reply: &Reply, hide_thinking: bool) -> Vec<Part<'_>> {
    let mut parts = steps::parts(reply, hide_thinking);
    if reply.text.is_empty() && reply.calls.is_empty() {
        parts.push(Part::Text(""));
    }
    parts
}

pub(super) fn reply(request: &Request, reply: &Reply) -> Bytes {
    let mut writer = Writer::new(request, reply, 1000);
    writer.response(Status::of(reply));
    writer.out.into_body()
}

pub(super) fn stream(request: &Request, reply: &Reply, style: StreamStyle) -> Vec<Bytes> {
    let mut writer = Writer::new(request, reply, 8000);
    writer.response_event("response.created", Status::InProgress);
    writer.response_event("response.in_progress", Status::InProgress);
    for (index, step) in steps::steps(&writer.parts, style) {
        match step {
            Step::Open => writer.open(index),
            Step::Piece(text) => writer.piece(index, text),
            Step::Close => writer.close(index),
        }
    }
    match (style.end, Status::of(reply)) {
        (StreamEnd::Finished, Status::Completed) => writer.response_event("response.completed", Status::Completed),
        (StreamEnd::Finished, status) => writer.response_event("response.incomplete", status),
        (StreamEnd::Terminator, _) => {
            writer.out.raw(openai::TERMINATOR);
            writer.out.end_event();
        }
        (StreamEnd::ErrorEvent, _) => {
            writer.event("error", |writer| {
                writer.out.raw(",");
                openai::error_member(&mut writer.out, &ApiError::new(ErrorKind::Overloaded), Protocol::Responses);
            });
            writer.response_event("response.failed", Status::Failed);
        }
        (StreamEnd::Nothing, _) => {}
    }
    writer.out.into_events()
}

struct Writer<'r> {
    out: Out,
    request: &'r Request<'r>,
    reply: &'r Reply,
    parts: Vec<Part<'r>>,
    item_ids: Vec<String>,
    events: u64,
}

impl<'r> Writer<'r> {
    fn new(request: &'r Request, reply: &'r Reply, capacity: usize) -> Self {
        let parts = output(reply, request.hides_thinking);
        let id = |index| ItemId { reply: reply.id, index, reasoned: reply.thinking.is_some() };
        let item_ids = parts.iter().enumerate().map(|(index, part)| id(index).spell(*part)).collect();
        Self { out: Out::with_capacity(capacity), request, reply, parts, item_ids, events: 0 }
    }

    fn response(&mut self, status: Status) {
        let Self { out, request, reply, .. } = self;
        put!(out; r#"{"id":"# {ids::response_id(reply.id)} r#","object":"response","created_at":"# {EPOCH_SECONDS});
        put!(out; r#","model":"# {request.model} r#","status":"# {status.name()});
        put!(out; r#","previous_response_id":"# {request.previous.map(ids::response_id)});
        put!(out; r#","parallel_tool_calls":"# {!request.serial_calls});
        out.raw(r#","instructions":null,"metadata":{},"temperature":1.0,"top_p":1.0,"tool_choice":"#);
        out.json(request.echo.tool_choice.unwrap_or(r#""auto""#));
        out.raw(r#","tools":"#);
        out.json(request.echo.tools.unwrap_or("[]"));
        match status {
            Status::Incomplete(reason) => put!(out; r#","incomplete_details":{"reason":"# {reason} "}"),
            _ => out.raw(r#","incomplete_details":null"#),
        }
        match status {
            Status::Failed => out.raw(r#","error":{"code":"server_error","message":"The server is overloaded."}"#),
            _ => out.raw(r#","error":null"#),
        }
        if matches!(status, Status::InProgress | Status::Failed) {
            return out.raw(r#","output":[]}"#);
        }
        let Usage { input_tokens, output_tokens } = reply.usage;
        put!(out; r#","usage":{"input_tokens":"# {input_tokens} r#","output_tokens":"# {output_tokens});
        put!(out; r#","total_tokens":"# {input_tokens + output_tokens});
        out.raw(r#","input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0}"#);
        out.raw(r#","output_tokens_details":{"reasoning_tokens":0}},"output":["#);
        for index in 0..self.parts.len() {
            self.out.raw(if index == 0 { "" } else { "," });
            self.item(index, true);
        }
        self.out.raw("]}");
    }

    /// An item as it opens, or when it is `done`.
    fn item(&mut self, index: usize, done: bool) {
        let status = match done {
            false => Status::InProgress,
            true if index + 1 == self.parts.len() => Status::of(self.reply),
            true => Status::Completed,
        };
        let out = &mut self.out;
        put!(out; r#"{"id":"# {self.item_ids[index]});
        match self.parts[index] {
            Part::Thinking(text) => {
                let encrypted = done.then(|| ids::encrypted_content(self.reply.id));
                put!(out; r#","type":"reasoning","encrypted_content":"# {encrypted} r#","summary":"#);
                out.list((done && !text.is_empty()).then_some(text), summary_text);
            }
            Part::Text(text) => {
                put!(out; r#","type":"message","role":"assistant","status":"# {status.name()} r#","content":"#);
                out.list(done.then_some(text), output_text);
            }
            Part::Call(_, call) => {
                put!(out; r#","type":"function_call","status":"# {status.name()} r#","call_id":"# {call.id});
                put!(out; r#","name":"# {call.name} r#","arguments":"# {if done { &*call.arguments } else { "" }});
            }
        }
        out.raw("}");
    }

    fn event(&mut self, name: &str, members: impl FnOnce(&mut Self)) {
        self.out.named_event(name);
        put!(self.out; r#","sequence_number":"# {self.events});
        self.events += 1;
        members(self);
        self.out.raw("}");
        self.out.end_event();
    }

    fn response_event(&mut self, name: &str, status: Status) {
        self.event(name, |writer| {
            writer.out.raw(r#","response":"#);
            writer.response(status);
        });
    }

    fn item_event(&mut self, name: &str, index: usize, done: bool) {
        self.event(name, |writer| {
            put!(writer.out; r#","output_index":"# {index} r#","item":"#);
            writer.item(index, done);
        });
    }

    /// An event about what is inside an item.
    fn inner_event(&mut self, name: &str, index: usize, members: impl FnOnce(&mut Out)) {
        self.event(name, |Self { out, item_ids, parts, .. }| {
            put!(out; r#","item_id":"# {item_ids[index]} r#","output_index":"# {index});
            out.raw(match parts[index] {
                Part::Thinking(_) => r#","summary_index":0,"#,
                Part::Text(_) => r#","content_index":0,"#,
                Part::Call(..) => ",",
            });
            members(out);
        });
    }

    fn part_event(&mut self, name: &str, index: usize, part: fn(&mut Out, &str), text: &str) {
        self.inner_event(name, index, |out| {
            out.raw(r#""part":"#);
            part(out, text);
        });
    }

    fn open(&mut self, index: usize) {
        self.item_event("response.output_item.added", index, false);
        match self.parts[index] {
            Part::Thinking("") | Part::Call(..) => {}
            Part::Thinking(_) => self.part_event("response.reasoning_summary_part.added", index, summary_text, ""),
            Part::Text(_) => self.part_event("response.content_part.added", index, output_text, ""),
        }
    }

    fn piece(&mut self, index: usize, text: &str) {
        let (name, more) = match self.parts[index] {
            Part::Thinking(_) => ("response.reasoning_summary_text.delta", ""),
            Part::Text(_) => ("response.output_text.delta", r#","logprobs":[]"#),
            Part::Call(..) => ("response.function_call_arguments.delta", ""),
        };
        self.inner_event(name, index, |out| {
            put!(out; r#""delta":"# {text});
            out.raw(more);
        });
    }

    fn close(&mut self, index: usize) {
        match self.parts[index] {
            Part::Thinking("") => {}
            Part::Thinking(text) => {
                self.inner_event("response.reasoning_summary_text.done", index, |out| put!(out; r#""text":"# {text}));
                self.part_event("response.reasoning_summary_part.done", index, summary_text, text);
            }
            Part::Text(text) => {
                self.inner_event(
                    "response.output_text.done",
                    index,
                    |out| put!(out; r#""logprobs":[],"text":"# {text}),
                );
                self.part_event("response.content_part.done", index, output_text, text);
            }
            Part::Call(_, call) => self.inner_event("response.function_call_arguments.done", index, |out| {
                put!(out; r#""name":"# {call.name} r#","arguments":"# {call.arguments});
            }),
        }
        self.item_event("response.output_item.done", index, true);
    }
}

fn output_text(out: &mut Out, text: &str) {
    put!(out; r#"{"type":"output_text","annotations":[],"logprobs":[],"text":"# {text} "}");
}

fn summary_text(out: &mut Out, text: &str) {
    put!(out; r#"{"type":"summary_text","text":"# {text} "}");
}
