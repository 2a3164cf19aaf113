//! What a recorded response said, and what went wrong with it.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};

use super::items::{self, list, string};
use crate::fault::FaultKind;
use crate::wire::{Call, Finish, Message, Reply};

/// Words of the 400s that an agent brings on itself with its history.
const HISTORY_WORDS: [&str; 13] = [
    "tool_call",
    "tool_use",
    "tool_result",
    "no tool output found",
    "no tool call found",
    "duplicate item",
    "`thinking`",
    "'reasoning'",
    "non-empty",
    "non-whitespace",
    "expected a string, got null",
    "surrogate",
    "prefill",
];

pub(super) enum Response {
    /// The connection ended with no answer.
    Missing,
    /// An error. One that has no fault is the agent's own doing.
    Error { status: u16, fault: Option<FaultKind>, message: String },
    /// `id` is the provider's name for the reply, by which a later request may continue it.
    Reply { id: String, reply: Reply, damage: Option<FaultKind> },
}

pub(super) fn read(status: u16, body: &[u8]) -> Result<Response, String> {
    let json = serde_json::from_slice::<Value>(body);
    let mut said = Said::default();
    match (status, json) {
        (0, _) => return Ok(Response::Missing),
        (400.., json) => return Ok(error(status, &json.unwrap_or_default()["error"])),
        (300.. | ..200, _) => return Err(format!("its status, {status}, is neither a reply nor an error")),
        (_, Ok(json)) if said.add_whole(&json) => {}
        (_, Err(error)) if error.is_eof() => {}
        (_, Err(_)) if said.add_stream(body) => {}
        _ => {
            return Err("its response is no provider's reply. If it is compressed, only gzip can be read".into());
        }
    }
    Ok(said.into_response())
}

fn error(status: u16, error: &Value) -> Response {
    let message = string(&error["message"]);
    let words = format!("{} {} {} {message}", error["type"], error["code"], error["details"]).to_lowercase();
    let says = |any: &[&str]| any.iter().any(|part| words.contains(part));
    let fault = match status {
        402 => Some(FaultKind::Quota),
        429 if says(&["quota", "spend_limit", "usage_limit", "credit_balance"]) => Some(FaultKind::Quota),
        429 => Some(FaultKind::RateLimit),
        401 | 403 => Some(FaultKind::BadKey),
        408 | 409 => Some(FaultKind::RequestTimeout),
        413 => Some(FaultKind::ContextOverflow),
        529 => Some(FaultKind::Overloaded),
        502..=504 => Some(FaultKind::Unavailable),
        500.. => Some(FaultKind::ServerError),
        _ if says(&["context_length", "context window", "prompt is too long"]) => Some(FaultKind::ContextOverflow),
        _ if says(&["usage policy", "invalid_prompt", "content_filter", "safeguards"]) => {
            Some(FaultKind::PolicyRefusal)
        }
        _ if says(&HISTORY_WORDS) => None,
        _ => Some(FaultKind::BadRequest),
    };
    Response::Error { status, fault, message }
}

#[derive(Default)]
struct Said {
    id: String,
    text: String,
    /// By the index that the stream gives them.
    calls: BTreeMap<u64, Call>,
    finish: Option<Finish>,
    has_terminator: bool,
    has_error: bool,
}

impl Said {
    /// Returns whether `body` is a reply at all.
    fn add_whole(&mut self, body: &Value) -> bool {
        let choice = &body["choices"][0];
        let whole = [&choice["message"], body].into_iter().filter(|message| message["role"] == "assistant");
        let mut messages = Vec::new();
        whole.chain(list(&body["output"])).for_each(|item| items::read(item, &mut messages));
        if let Some(Message::Assistant { text, calls }) = messages.pop() {
            self.text = text.into();
            for (index, call) in (0..).zip(calls) {
                self.add_to_call(&index.into(), &call.id, &call.name, &call.arguments);
            }
        }
        self.id = string(&body["id"]);
        self.add_end(body);
        self.add_end(choice);
        self.finish.is_some() || self.has_error
    }

    /// Returns whether `body` is an event stream at all.
    fn add_stream(&mut self, body: &[u8]) -> bool {
        // Recorders drop the blank line at the end, or keep half an event, which then is not JSON.
        let body = [body, b"\n\n"].concat();
        let (mut decoder, mut rest) = (SseDecoder::with_limit(NonZeroUsize::MAX), &body[..]);
        while let Some(event) = decoder.next(&mut rest) {
            let Ok(SseEvent::Message(event)) = event else { continue };
            self.has_terminator |= event.data == "[DONE]";
            self.add_event(&serde_json::from_str(&event.data).unwrap_or_default());
        }
        [&b"data"[..], b"event", b":"].iter().any(|start| body.trim_ascii_start().starts_with(start))
    }

    fn add_event(&mut self, event: &Value) {
        let (delta, choice) = (&event["delta"], &event["choices"][0]);
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.id = string(&event["message"]["id"]),
            "content_block_start" if event["content_block"]["type"] == "tool_use" => {
                let block = &event["content_block"];
                self.add_to_call(&event["index"], &string(&block["id"]), &string(&block["name"]), "");
            }
            "content_block_delta" => {
                self.text += &string(&delta["text"]);
                self.continue_call(&event["index"], &string(&delta["partial_json"]));
            }
            "message_delta" => self.add_end(delta),
            "message_stop" => self.has_terminator = true,
            "response.created" => self.id = string(&event["response"]["id"]),
            "response.output_item.added" if event["item"]["type"] == "function_call" => {
                let item = &event["item"];
                self.add_to_call(&event["output_index"], &string(&item["call_id"]), &string(&item["name"]), "");
            }
            "response.function_call_arguments.delta" => self.continue_call(&event["output_index"], &string(delta)),
            "response.output_text.delta" => self.text += &string(delta),
            "response.completed" | "response.incomplete" | "response.failed" => self.add_end(&event["response"]),
            kind => self.has_error |= kind == "error" || event["error"].is_object(),
        }
        self.text += &string(&choice["delta"]["content"]);
        for call in list(&choice["delta"]["tool_calls"]) {
            let function = &call["function"];
            self.add_to_call(
                &call["index"],
                &string(&call["id"]),
                &string(&function["name"]),
                &string(&function["arguments"]),
            );
        }
        self.add_end(choice);
    }

    fn add_to_call(&mut self, index: &Value, id: &str, name: &str, arguments: &str) {
        let opened = || Call { id: id.into(), name: name.into(), arguments: String::new(), intent: 0 };
        self.calls.entry(index.as_u64().unwrap_or(0)).or_insert_with(opened).arguments += arguments;
    }

    /// A tool that the provider runs itself has pieces too, and no call of the agent's.
    fn continue_call(&mut self, index: &Value, arguments: &str) {
        if let Some(call) = index.as_u64().and_then(|index| self.calls.get_mut(&index)) {
            call.arguments += arguments;
        }
    }

    fn add_end(&mut self, end: &Value) {
        let reasons =
            [&end["finish_reason"], &end["stop_reason"], &end["incomplete_details"]["reason"], &end["status"]];
        self.has_error |= end["error"].is_object();
        self.finish = match reasons.into_iter().find_map(Value::as_str) {
            None | Some("failed" | "in_progress" | "queued" | "") => return,
            Some("length" | "max_tokens" | "max_output_tokens" | "model_context_window_exceeded") => {
                Some(Finish::OutputLimit)
            }
            Some("content_filter" | "refusal") => Some(Finish::Refusal),
            Some(_) if self.calls.is_empty() => Some(Finish::Done),
            Some(_) => Some(Finish::ToolCalls),
        };
    }

    fn into_response(self) -> Response {
        let damage = match self.finish {
            Some(Finish::Refusal) => {
                return Response::Error { status: 200, fault: Some(FaultKind::PolicyRefusal), message: self.text };
            }
            Some(Finish::OutputLimit) => Some(FaultKind::OutputLimit),
            Some(_) => None,
            None if self.has_error => Some(FaultKind::StreamError),
            None if self.has_terminator => Some(FaultKind::EarlyTerminator),
            None => Some(FaultKind::StreamEof),
        };
        let mut calls = Vec::from_iter(self.calls.into_values());
        // Messages streams no piece at all for a call without arguments.
        calls.iter_mut().filter(|call| call.arguments.is_empty()).for_each(|call| call.arguments = "{}".into());
        let reply = Reply { text: self.text, calls, finish: self.finish.unwrap_or_default(), ..Reply::default() };
        Response::Reply { id: self.id, reply, damage }
    }
}
