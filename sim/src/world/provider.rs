//! The strict provider: decides what a request gets. A history that the real API refuses is refused here.

use std::time::Duration;

use bytes::Bytes;
use hyper::HeaderMap;
use serde_json::Value;

use super::delivery::{Delivery, Exchange};
use super::{MARK, Session};
use crate::chance::fingerprint;
use crate::fault::{Cut, Fault, FaultKind, Layer, Place, RetryAfter, Site, wording};
use crate::model::cut::cut_reply;
use crate::model::{self, Mind};
use crate::trace::{Asked, EventKind, Halt, Rejected, Replied, SentResult};
use crate::wire::{ApiError, Codec, ErrorKind, Finish, Message, Protocol, Reply, Request, StreamEnd, StreamStyle};

/// In force once a tool has given a huge result. Before that, a user's own long prompt is never refused.
const CONTEXT_TOKENS: u64 = 128_000;

/// One request, read and placed.
struct Query<'a> {
    session: &'a Session,
    codec: &'static dyn Codec,
    request: &'a Request<'a>,
    mind: Mind<'a>,
    exchange: Exchange,
}

impl Session {
    /// Decides the answer to a request, and records that it arrived.
    pub(super) fn ask(&self, codec: &'static dyn Codec, headers: &HeaderMap, body: &Bytes) -> Delivery {
        let read = codec.read(headers, body, &self.world.state().stored);
        let read = read.and_then(|request| request.check_nesting().map(|()| request));
        let (request, invalid) = match read {
            Ok(request) => (request, None),
            Err(error) => (Default::default(), Some(error)),
        };
        let conversation = match invalid {
            None => fingerprint((&request.model, &request.messages, request.may_call_tools())),
            Some(_) => fingerprint(body),
        };
        if self.world.state().hostless {
            self.infer_turn(&request, conversation);
        }
        let (id, topic, turn) = self.with_state(|state| {
            (state.turn.calls.next(conversation), state.turn.calls.topic(model::task(&request)), state.turn.number)
        });
        let here = Place { session: self.number, turn, site: Site::Call, number: id.call, attempt: id.attempt };
        let (scenario, protocol) = (self.world.scenario(), codec.protocol());
        let mind = Mind::new(&scenario.model, &request, protocol, self.world.seed(), here, topic);
        let input_tokens = model::input_tokens(&request);
        let asked = Asked {
            id,
            protocol,
            model: request.model.to_string(),
            stream: request.stream,
            offers_tools: request.may_call_tools(),
            topic,
            step: mind.step as u32,
            input_tokens,
            results: self.sent_results(&request),
            body: body.clone(),
        };
        self.record_at(here, EventKind::Asked(asked));
        // Without a host, one turn may hold the calls of many clients, so only a conversation's own length counts.
        let calls = if self.world.state().hostless { mind.step as u32 + 1 } else { id.call.max(id.attempt) };
        if calls >= scenario.call_cap() {
            self.halt(Halt::Runaway);
        }
        let exchange = Exchange::new(self.clone(), here, conversation);
        let query = Query { session: self, codec, request: &request, mind, exchange };
        match invalid.or_else(|| query.refusal_of_content(input_tokens)) {
            Some(error) => query.reject(&error, None),
            None => query.answer(),
        }
    }

    fn infer_turn(&self, request: &Request, conversation: u64) {
        let is_retry = self.with_state(|state| state.turn.calls.has_failed(conversation));
        if self.turn() == 0 || (matches!(request.messages.last(), Some(Message::User(_))) && !is_retry) {
            self.begin_turn();
        }
    }

    fn sent_results(&self, request: &Request) -> Vec<SentResult> {
        let latest = request.messages.iter().enumerate().rev().find_map(|(index, message)| match message {
            Message::Assistant { calls, .. } if !calls.is_empty() => Some((index, calls)),
            _ => None,
        });
        let Some((index, calls)) = latest else { return Vec::new() };
        let was_damaged = self.with_state(|state| state.turn.had_damage);
        let results = request.messages[index..].iter().filter_map(|message| {
            let Message::ToolResult { call_id, text, is_error } = message else { return None };
            let call = calls.iter().find(|call| call.id == *call_id)?;
            let tool = request.tools.iter().find(|tool| tool.name == call.name);
            Some(SentResult {
                call_id: call_id.to_string(),
                arguments: call.arguments.to_string(),
                arguments_suffice: was_damaged && tool.is_some_and(|tool| has_required(&call.arguments, &tool.schema)),
                text: text.to_string(),
                is_error: *is_error,
            })
        });
        results.collect()
    }
}

fn has_required(arguments: &str, schema: &str) -> bool {
    let (Ok(Value::Object(arguments)), Ok(schema)) =
        (serde_json::from_str(arguments), serde_json::from_str::<Value>(schema))
    else {
        return false;
    };
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    !arguments.is_empty() && required.all(|name| arguments.contains_key(name))
}

impl Query<'_> {
    fn refusal_of_content(&self, input_tokens: u64) -> Option<ApiError> {
        let (marked, overfull) = self.session.with_state(|state| (state.marked, state.overfull));
        if let Some(reworded) = marked
            && self.request.messages.iter().any(|message| message.text().contains(MARK))
        {
            return Some(self.worded(ErrorKind::Policy, reworded));
        }
        (overfull && input_tokens > CONTEXT_TOKENS).then(|| ApiError::new(ErrorKind::ContextOverflow))
    }

    fn worded(&self, kind: ErrorKind, reworded: bool) -> ApiError {
        let message =
            reworded.then(|| wording::reworded(kind, &mut self.session.world.dice(("wording", self.exchange.here))));
        ApiError { message, ..ApiError::new(kind) }
    }

    fn answer(mut self) -> Delivery {
        let usual = self.mind.reply(self.session.with_state(|state| state.turn.never_stops));
        let fault = self.session.strike(self.exchange.here, &|fault| self.fits(fault, &usual));
        self.exchange.fault = fault;
        let Some(fault) = fault else { return self.reply(usual) };
        if let Some(kind) = fault.kind.error() {
            let error = self.worded(kind, fault.reworded);
            return self.reject(&error, Some(fault));
        }
        self.session.with_state(|state| state.turn.never_stops |= fault.kind == FaultKind::NeverStops);
        let reply = self.mind.misbehave(fault.kind, &usual).unwrap_or(usual);
        self.reply(reply)
    }

    fn fits(&self, fault: &Fault, usual: &Reply) -> bool {
        use FaultKind::{EarlyTerminator, OutputLimit, SlowStream, StallWithPings, StreamError};
        match fault.kind {
            EarlyTerminator | StreamError | StallWithPings | SlowStream if !self.request.stream => false,
            OutputLimit if matches!(fault.cut, Some(Cut::Start | Cut::AfterArguments)) => false,
            kind if kind.cuts() => cut_reply(usual, fault.cut).is_some(),
            kind if kind.layer() == Layer::Model => self.mind.misbehave(kind, usual).is_some(),
            _ => true,
        }
    }

    fn reply(self, meant: Reply) -> Delivery {
        let fault = self.exchange.fault;
        let kind = fault.map(|fault| fault.kind);
        let damaged = fault.and_then(|fault| damage(&meant, &fault));
        let sent = damaged.as_ref().unwrap_or(&meant);
        let end = match kind {
            Some(FaultKind::EarlyTerminator) => StreamEnd::Terminator,
            Some(FaultKind::StreamError) => StreamEnd::ErrorEvent,
            Some(kind) if kind.cuts() && kind != FaultKind::OutputLimit => StreamEnd::Nothing,
            _ => StreamEnd::Finished,
        };
        let chunks = match (self.request.stream, end) {
            (true, end) => {
                let interleave = kind == Some(FaultKind::InterleavedCalls);
                self.codec.stream(self.request, sent, StreamStyle { end, interleave })
            }
            (false, StreamEnd::Finished) => vec![self.codec.reply(self.request, sent)],
            (false, _) => {
                let whole = self.codec.reply(self.request, &meant);
                vec![whole.slice(..whole.len() / 2)]
            }
        };
        self.session.world.state().stored.remember(self.request, sent);
        self.session.with_state(|state| state.turn.had_damage |= damaged.is_some());
        let body = if let [only] = &chunks[..] { only.clone() } else { chunks.concat().into() };
        let replied = Replied { id: self.exchange.id(), damage: damaged.and(kind), reply: meant, body };
        self.deliver(200, chunks, EventKind::Replied(replied))
    }

    fn reject(self, error: &ApiError, fault: Option<Fault>) -> Delivery {
        let spelled = self.codec.error(error);
        let in_band = error.kind == ErrorKind::Policy && self.codec.protocol() == Protocol::Messages;
        let (status, chunks) = if in_band { (200, self.refusal()) } else { (spelled.status, vec![spelled.body]) };
        let wait = fault.and_then(|fault| fault.retry_after).map(|wait| self.retry_after(wait));
        let rejected = Rejected {
            id: self.exchange.id(),
            status,
            error: error.kind,
            caused: fault.is_none(),
            message: spelled.message,
            retry_after: wait.as_ref().and_then(|(_, wait)| *wait),
        };
        let real_time = self.session.world.network().pace().real_time;
        let mut delivery = self.deliver(status, chunks, EventKind::Rejected(rejected));
        match wait {
            Some((header, _)) => delivery.header("retry-after", header),
            // Spares a command its real back-off, unless an interruption is meant to land in that.
            None if real_time && matches!(status, 408 | 429 | 500..) => {
                delivery.header("retry-after-ms", if delivery.is_interrupted() { "1000" } else { "1" }.into());
            }
            None => {}
        }
        delivery
    }

    fn refusal(&self) -> Vec<Bytes> {
        let usual = self.mind.reply(false);
        let reply = Reply { id: usual.id, finish: Finish::Refusal, usage: usual.usage, ..Reply::default() };
        if self.request.stream {
            self.codec.stream(self.request, &reply, StreamStyle::default())
        } else {
            vec![self.codec.reply(self.request, &reply)]
        }
    }

    /// The header's value, and the wait that it asks for.
    fn retry_after(&self, wait: RetryAfter) -> (String, Option<Duration>) {
        match wait {
            RetryAfter::Seconds(seconds) => (seconds.to_string(), Some(Duration::from_secs(seconds))),
            // A date has no fractions, so it may come up to a second sooner than it was meant to.
            RetryAfter::Date(seconds) => {
                let date = self.session.world.wall_clock() + Duration::from_secs(seconds + 1);
                (httpdate::fmt_http_date(date), Some(Duration::from_secs(seconds)))
            }
            RetryAfter::Garbage => ("when the moon is full".into(), None),
        }
    }

    fn deliver(self, status: u16, chunks: Vec<Bytes>, record: EventKind) -> Delivery {
        // An error comes at once, so that the wait it asks for counts from when it was decided.
        let takes = if status == 200 { self.mind.takes() } else { Duration::ZERO };
        Delivery::new(self.exchange, self.codec, status, self.request.stream && status == 200, takes, chunks, record)
    }
}

/// What is sent in place of `meant`, if the fault damages it.
fn damage(meant: &Reply, fault: &Fault) -> Option<Reply> {
    match fault.kind {
        FaultKind::MalformedArguments => {
            let mut sent = cut_reply(meant, Some(Cut::InNumber)).unwrap_or_else(|| meant.clone());
            let arguments = &mut sent.calls.last_mut()?.arguments;
            if *arguments == meant.calls.last()?.arguments {
                arguments.pop();
            }
            Some(sent)
        }
        FaultKind::OutputLimit => Some(Reply { finish: Finish::OutputLimit, ..cut_reply(meant, fault.cut)? }),
        kind if kind.cuts() => cut_reply(meant, fault.cut),
        _ => None,
    }
}
