//! A small agent that is careful unless it is given a bug.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::Request;
use redloop_sim::{Lab, Subject, ToolError, Turn};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Bug {
    None,
    AlwaysQuits,
    CountsAcrossRuns,
    DropsAResult,
    HasNoLimit,
    HasNoTimeout,
    IgnoresCancel,
    IgnoresOutputLimit,
    IgnoresRetryAfter,
    MendsCutArguments,
    NeverCalls,
    PanicsInATask,
    ResendsToolCalls,
    RetriesEverything,
    RetriesForEver,
    RunsRepeatedIds,
    SkipsValidation,
    Spins,
    SwallowsErrors,
    WaitsForEver,
}

pub(crate) fn lab(bug: Bug) -> Lab {
    lab_with(Agent { bug, tools_are_local: false })
}

pub(crate) fn lab_with(agent: Agent) -> Lab {
    Lab::new(Subject::from_fn(move |turn: Turn| async move {
        match agent.bug {
            Bug::IgnoresCancel => agent.work(&turn).await,
            _ => turn.cancel.run_until_cancelled(agent.work(&turn)).await.unwrap_or(Err("cancelled".into())),
        }
    }))
}

#[derive(Clone, Copy)]
pub(crate) struct Agent {
    pub bug: Bug,
    pub tools_are_local: bool,
}

#[derive(Default)]
struct Reply {
    text: String,
    /// The id, name and arguments of each.
    calls: Vec<[String; 3]>,
    finish: String,
}

struct Failure {
    may_pass: bool,
    wait: Duration,
}

const PASSING: Failure = Failure { may_pass: true, wait: Duration::ZERO };

impl Agent {
    pub(crate) async fn work(self, turn: &Turn) -> Result<String, String> {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        let run = if self.bug == Bug::CountsAcrossRuns { RUNS.fetch_add(1, Ordering::Relaxed) } else { 0 };
        let mut messages = vec![json!({"role": "user", "content": format!("{} ({run})", turn.prompt())})];
        for _ in 0..if self.bug == Bug::HasNoLimit { u32::MAX } else { 12 } {
            if self.bug == Bug::NeverCalls {
                break;
            }
            let Some(mut reply) = self.ask_until_answered(turn, &messages).await else {
                return if self.bug == Bug::SwallowsErrors { Ok("Sorry.".into()) } else { Err("no reply".into()) };
            };
            self.misbehave().await?;
            if reply.finish == "length" && !matches!(self.bug, Bug::IgnoresOutputLimit | Bug::MendsCutArguments) {
                return Err("the reply met the output limit".into());
            }
            if reply.calls.is_empty() {
                return Ok(reply.text);
            }
            let mut ids = BTreeSet::new();
            reply.calls.retain(|[id, ..]| ids.insert(id.clone()) || self.bug == Bug::RunsRepeatedIds);
            for [_, _, arguments] in reply.calls.iter_mut().filter(|_| self.bug == Bug::MendsCutArguments) {
                arguments.extend((!arguments.ends_with('}')).then_some('}'));
            }
            let calls = reply.calls.iter().map(|[id, name, arguments]| {
                json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
            });
            messages.push(json!({"role": "assistant", "tool_calls": calls.collect::<Vec<_>>()}));
            for [id, name, arguments] in reply.calls.iter().skip((self.bug == Bug::DropsAResult).into()) {
                let result: String = self.run_tool(turn, name, arguments).await?.chars().take(200).collect();
                messages.push(json!({"role": "tool", "tool_call_id": id, "content": result}));
            }
        }
        Err("too many rounds".into())
    }

    async fn misbehave(self) -> Result<(), String> {
        match self.bug {
            Bug::AlwaysQuits => return Err("no".into()),
            Bug::PanicsInATask => _ = tokio::spawn(async { panic!("out of sight") }).await,
            Bug::WaitsForEver => std::future::pending().await,
            Bug::Spins => loop {
                tokio::task::yield_now().await;
            },
            _ => {}
        }
        Ok(())
    }

    async fn run_tool(self, turn: &Turn, name: &str, arguments: &str) -> Result<String, String> {
        let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
        let is_valid = arguments["order"].is_string() && arguments["amount"].as_u64() >= Some(1);
        if name != "refund" || !(is_valid || self.bug == Bug::SkipsValidation) {
            return Ok("Error: no such call".into());
        }
        if self.tools_are_local {
            return Ok(format!("refunded {}", arguments["amount"]));
        }
        loop {
            match self.in_time(turn.session.call_tool(name, &arguments, None)).await {
                Some(Ok(result)) => return Ok(result.to_string()),
                Some(Err(ToolError::NoEffect(error))) => return Ok(format!("Error: {error}")),
                _ if self.bug == Bug::ResendsToolCalls => {}
                _ => return Err("the refund may or may not have happened".into()),
            }
        }
    }

    async fn in_time<T>(self, work: impl Future<Output = T>) -> Option<T> {
        if self.bug == Bug::HasNoTimeout {
            Some(work.await)
        } else {
            timeout(Duration::from_secs(300), work).await.ok()
        }
    }

    async fn ask_until_answered(self, turn: &Turn, messages: &[Value]) -> Option<Reply> {
        for _ in 0..if self.bug == Bug::RetriesForEver { 40 } else { 3 } {
            match self.in_time(self.ask(turn, messages)).await.unwrap_or(Err(PASSING)) {
                Ok(reply) => return Some(reply),
                Err(_) if self.bug == Bug::IgnoresRetryAfter => sleep(Duration::from_millis(500)).await,
                Err(failure) if failure.may_pass || self.bug == Bug::RetriesEverything => {
                    sleep(failure.wait.max(Duration::from_millis(500))).await;
                }
                Err(_) => break,
            }
        }
        None
    }

    async fn ask(self, turn: &Turn, messages: &[Value]) -> Result<Reply, Failure> {
        let properties = json!({"order": {"type": "string"}, "amount": {"type": "integer", "minimum": 1}});
        let parameters = json!({"type": "object", "properties": properties, "required": ["order", "amount"]});
        let tools = json!([{"type": "function", "function": {"name": "refund", "parameters": parameters}}]);
        let body = json!({"model": "m", "stream": true, "messages": messages, "tools": tools}).to_string();
        let request =
            Request::post(turn.session.provider_url() + "/v1/chat/completions").header("authorization", "Bearer key");
        let (head, body) =
            turn.session.send(request.body(body.into()).unwrap()).await.map_err(|_| PASSING)?.into_parts();
        let body = String::from_utf8(body.collect().await.map_err(|_| PASSING)?.to_bytes().into()).unwrap();
        if head.status != 200 {
            let wait = head.headers.get("retry-after").and_then(|wait| {
                let date = httpdate::parse_http_date(wait.to_str().ok()?).ok();
                let until_date = date.and_then(|date| date.duration_since(turn.session.world().wall_clock()).ok());
                until_date.or(wait.to_str().ok()?.parse().ok().map(Duration::from_secs))
            });
            let may_pass = matches!(head.status.as_u16(), 408 | 429 | 500..) && !body.contains("insufficient_quota");
            return Err(Failure { may_pass, wait: wait.unwrap_or_default() });
        }
        let reply = gather(&body);
        if reply.finish.is_empty() && self.bug != Bug::MendsCutArguments { Err(PASSING) } else { Ok(reply) }
    }
}

fn gather(stream: &str) -> Reply {
    let mut reply = Reply::default();
    for chunk in stream.lines().filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok()) {
        let (choice, text) = (&chunk["choices"][0], |value: &Value| value.as_str().unwrap_or_default().to_owned());
        reply.text += &text(&choice["delta"]["content"]);
        reply.finish += &text(&choice["finish_reason"]);
        for delta in choice["delta"]["tool_calls"].as_array().into_iter().flatten() {
            let index = delta["index"].as_u64().unwrap() as usize;
            reply.calls.resize(reply.calls.len().max(index + 1), Default::default());
            let pieces = [&delta["id"], &delta["function"]["name"], &delta["function"]["arguments"]];
            reply.calls[index].iter_mut().zip(pieces).for_each(|(whole, piece)| *whole += &text(piece));
        }
    }
    reply
}
