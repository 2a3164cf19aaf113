//! Turns a recording's entries into placed model calls, each with the fault that explains its response.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::completion::{complete, complete_json, is_json};
use super::items::string;
use super::position::Position;
use super::recording::{BYTES_MAX, Entry};
use super::response::{self, Response};
use super::secrets::Secrets;
use crate::chance::fingerprint;
use crate::fault::{Fault, FaultKind, Place, RetryAfter, Site};
use crate::trace::{Asked, AttemptId};
use crate::wire::{Message, PastCall, Protocol, Reply};
use crate::world::calls::Calls;

/// One attempt of a model call. All of its text is redacted.
pub(super) struct Exchange {
    /// The number of its entry in the file.
    pub entry: usize,
    pub turn: u32,
    pub position: Position,
    pub asked: Asked,
    /// A reply in it is what the model meant, so a cut one has been completed.
    pub response: Response,
    pub fault: Option<Fault>,
    /// When it began and ended, from the start of the recording.
    pub times: Option<(Duration, Duration)>,
    /// The wait that an error asks for.
    pub wait: Option<Duration>,
}

fn protocol(entry: &Entry) -> Option<Protocol> {
    let path = entry.url().filter(|_| entry.is_post())?.split('?').next()?.trim_end_matches('/');
    // Other services have a `/messages` too, such as `/v1/threads/ID/messages`.
    [
        ("/chat/completions", Protocol::Chat),
        ("/v1/responses", Protocol::Responses),
        ("/openai/responses", Protocol::Responses),
        ("/v1/messages", Protocol::Messages),
    ]
    .into_iter()
    .find_map(|(end, protocol)| path.ends_with(end).then_some(protocol))
}

/// Anthropic's SDK gets over that by itself, with a request that carries the whole history.
fn lost_its_thread(entry: &Entry) -> bool {
    let body = matches!(entry.status(), Ok(400 | 404)).then(|| entry.body("response", &mut (1 << 16)));
    let error: Value = body.and_then(|body| serde_json::from_slice(&body.ok()?).ok()).unwrap_or_default();
    let code = error["error"]["details"]["error_code"].as_str();
    matches!(code, Some("thread_not_found" | "thread_already_continued" | "thread_continue_in_flight"))
}

/// Reads the entries that are model calls. With `one_turn`, a later user message starts no turn of its own.
pub(super) fn read(entries: &[Entry], one_turn: bool) -> Result<Vec<Exchange>, String> {
    let secrets = Secrets::of(entries)?;
    let model_calls = entries.iter().filter(|entry| !lost_its_thread(entry));
    let mut calls = Vec::from_iter(model_calls.filter_map(|entry| Some((entry, protocol(entry)?, entry.times()))));
    let start = calls.iter().map(|(.., times)| times.map(|(start, _)| start)).min().flatten();
    calls.sort_by_key(|(.., times)| times.filter(|_| start.is_some()).map(|(start, _)| start));
    let mut reader =
        Reader { secrets: &secrets, one_turn, room: BYTES_MAX, held: BTreeMap::new(), state: State::default() };
    let exchanges = calls.into_iter().map(|(entry, protocol, times)| {
        let since_start = |time: DateTime<FixedOffset>| (time - start?).to_std().ok();
        let times = times.and_then(|(began, ended)| since_start(began).zip(since_start(ended)));
        let exchange = reader.exchange(entry, protocol).map_err(|cause| format!("entry {}: {cause}", entry.number))?;
        Ok(Exchange { times, ..exchange })
    });
    exchanges.collect()
}

struct Reader<'a> {
    secrets: &'a Secrets,
    one_turn: bool,
    room: usize,
    /// The conversations that the provider held, by the id of their last reply.
    held: BTreeMap<String, Position>,
    state: State,
}

#[derive(Default)]
struct State {
    turn: u32,
    /// The request that began the turn.
    opening: Position,
    calls: Calls,
    call_ids: BTreeSet<String>,
}

impl Reader<'_> {
    fn exchange(&mut self, entry: &Entry, protocol: Protocol) -> Result<Exchange, String> {
        let status = entry.status()?;
        let body = entry.body("request", &mut self.room)?;
        let request = parse_request(&body)?;
        let previous = request.get("previous_response_id").unwrap_or(&request["thread"]["previous_message_id"]);
        let position = self.held.get(&string(previous)).cloned().unwrap_or_default().read(&request, self.secrets);
        let conversation = fingerprint((request["model"].as_str(), position.digest, position.tools.is_empty()));
        if self.begins_turn(&position) {
            self.state = State { turn: self.state.turn + 1, opening: position.clone(), ..State::default() };
        }
        let (turn, id) = (self.state.turn, self.state.calls.next(conversation));
        let here = Place { session: 0, turn, site: Site::Call, number: id.call, attempt: id.attempt };

        let answer = entry.body("response", &mut self.room);
        let mut response =
            response::read(status, &if status / 100 == 2 { answer? } else { answer.unwrap_or_default() })?;
        let wait = retry_after(entry);
        let fault = match &mut response {
            Response::Missing => Some(Fault::new(FaultKind::Reset, here)),
            Response::Error { fault, message, .. } => {
                *message = self.secrets.redact(message);
                let retry_after =
                    wait.filter(|wait| wait.as_secs() > 0).map(|wait| RetryAfter::Seconds(wait.as_secs()));
                fault.map(|kind| Fault { retry_after, ..Fault::new(kind, here) })
            }
            Response::Reply { id, reply, damage } => {
                self.hold(id, &position, reply);
                self.redact(reply);
                self.explain(reply, damage, here)
            }
        };
        if !completes(&response) {
            self.state.calls.fail(conversation, id);
        }
        let asked = self.asked(id, protocol, &request, &position, &body);
        Ok(Exchange { entry: entry.number, turn, position, asked, response, fault, times: None, wait })
    }

    /// A new user message begins a turn, unless it is for a sub-agent, which has a conversation and a prompt of its own.
    fn begins_turn(&self, position: &Position) -> bool {
        let opening = &self.state.opening;
        let is_new = position.ends_on_task && (position.tasks, &position.task) != (opening.tasks, &opening.task);
        let is_same_agent = position.system == opening.system || position.first_task == opening.first_task;
        self.state.turn == 0 || (!self.one_turn && is_new && is_same_agent)
    }

    fn hold(&mut self, id: &str, position: &Position, reply: &Reply) {
        let calls = reply.calls.iter().cloned().map(|call| PastCall {
            id: call.id.into(),
            name: call.name.into(),
            arguments: call.arguments.into(),
        });
        let mut position = position.clone();
        position.add(Message::Assistant { text: reply.text.clone().into(), calls: calls.collect() });
        self.held.extend((!id.is_empty()).then(|| (id.to_owned(), position)));
    }

    fn redact(&self, reply: &mut Reply) {
        let calls = reply.calls.iter_mut().flat_map(|call| [&mut call.name, &mut call.arguments]);
        calls.chain([&mut reply.text]).for_each(|text| *text = self.secrets.redact(text));
    }

    /// Finds the fault in a reply, and turns the reply into what the model meant.
    fn explain(&mut self, reply: &mut Reply, damage: &mut Option<FaultKind>, here: Place) -> Option<Fault> {
        if let Some(kind) = *damage {
            return Some(Fault { cut: complete(reply), ..Fault::new(kind, here) });
        }
        let is_reused = reply.calls.first().is_some_and(|call| self.state.call_ids.contains(&call.id));
        self.state.call_ids.extend(reply.calls.iter().map(|call| call.id.clone()));
        let kind = match &mut reply.calls[..] {
            [.., one, other] if one == other => FaultKind::DuplicateId,
            // Arguments that are not even the start of JSON text go into the script as they are.
            [.., last] if !is_json(&last.arguments) => {
                last.arguments = complete_json(&last.arguments)?.0;
                *damage.insert(FaultKind::MalformedArguments)
            }
            _ => is_reused.then_some(FaultKind::ReusedId)?,
        };
        Some(Fault::new(kind, here))
    }

    fn asked(&mut self, id: AttemptId, protocol: Protocol, request: &Value, position: &Position, body: &[u8]) -> Asked {
        Asked {
            id,
            protocol,
            model: self.secrets.redact(&string(&request["model"])),
            stream: request["stream"] == true,
            offers_tools: !position.tools.is_empty(),
            topic: self.state.calls.topic(fingerprint(&position.task)),
            step: position.step,
            input_tokens: body.len() as u64 / 4,
            results: position.results.clone(),
            // Invariants only ask whether two bodies are equal, and a digest can leak nothing.
            body: fingerprint(body).to_string().into(),
        }
    }
}

/// Whether the response has its finish reason, so that the same request again is a new call and no retry.
pub(super) fn completes(response: &Response) -> bool {
    matches!(
        response,
        Response::Reply { damage: None | Some(FaultKind::OutputLimit | FaultKind::MalformedArguments), .. }
    )
}

fn parse_request(body: &[u8]) -> Result<Value, String> {
    // Half a character is an incident in its own right, and serde_json cannot hold one.
    let whole =
        |_| serde_json::from_str(&String::from_utf8_lossy(body).replace("\\ud", "\\uf").replace("\\uD", "\\uF"));
    let request: Value =
        serde_json::from_slice(body).or_else(whole).map_err(|error| format!("its request is not JSON: {error}"))?;
    let has_history = ["messages", "input", "previous_response_id"].iter().any(|key| request.get(key).is_some());
    if has_history { Ok(request) } else { Err("its request has neither `messages` nor `input`".into()) }
}

/// SDKs prefer `retry-after-ms`, so an agent is held to that.
fn retry_after(entry: &Entry) -> Option<Duration> {
    let headers = entry.headers("response");
    let header = |name: &str| headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.trim());
    let number = |name, unit: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok();
    let date = |name| httpdate::parse_http_date(header(name)?).ok();
    let until = || date("retry-after")?.duration_since(date("date")?).ok();
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(until)
}
