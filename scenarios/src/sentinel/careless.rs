//! An agent that wedges itself, as real ones have, so that the sentinel has wedges that the harness would never make.
//!
//! When a batch of calls is cancelled, on Chat Completions it leaves the unfinished calls without results. On Messages
//! it deletes them from a turn whose thinking is signed.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::error::Error;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::Request;
use redloop_sim::{Outcome, Protocol, Session, Status, Turn};
use serde_json::{Value, json};

type Failure = Box<dyn Error>;

#[derive(Default)]
pub(super) struct Careless {
    /// By session and conversation. It outlasts a kill, as a file would.
    histories: RefCell<BTreeMap<(u32, u32), Vec<Value>>>,
}

struct Chat<'a> {
    agent: &'a Careless,
    protocol: Protocol,
    turn: Turn,
}

impl Careless {
    pub(super) async fn turn(&self, protocol: Protocol, turn: Turn) -> Outcome {
        let chat = Chat { agent: self, protocol, turn };
        chat.history(|history| history.push(json!({"role": "user", "content": chat.turn.prompt()})));
        let answered =
            chat.turn.cancel.run_until_cancelled(tokio::time::timeout(Duration::from_secs(60), chat.answer()));
        match answered.await.map(|answered| answered?) {
            Some(Ok(answer)) => Outcome::new(Status::Success, answer),
            Some(Err(error)) => Outcome::new(Status::Failed, error.to_string()),
            None => {
                chat.history(|history| delete_unanswered_calls(history));
                Outcome::new(Status::Cancelled, "")
            }
        }
    }
}

impl Chat<'_> {
    async fn answer(&self) -> Result<String, Failure> {
        let session = &self.turn.session;
        loop {
            let reply = self.ask(session).await?;
            self.history(|history| history.push(reply.clone()));
            let blocks = reply["content"].as_array().into_iter().flatten();
            let uses = blocks.clone().filter(|block| block["type"] == "tool_use");
            let calls: Vec<_> = uses.chain(reply["tool_calls"].as_array().into_iter().flatten()).collect();
            if calls.is_empty() {
                let text = blocks.filter_map(|block| block["text"].as_str());
                return Ok(text.chain(reply["content"].as_str()).collect());
            }
            for call in calls {
                let result = session.call_tool("build", &json!({}), None).await?.to_string();
                let result = match self.protocol {
                    Protocol::Messages => json!({"role": "user", "content": [
                        {"type": "tool_result", "tool_use_id": call["id"], "content": result},
                    ]}),
                    _ => json!({"role": "tool", "tool_call_id": call["id"], "content": result}),
                };
                self.history(|history| history.push(result));
            }
        }
    }

    /// The assistant's next message.
    async fn ask(&self, session: &Session) -> Result<Value, Failure> {
        let (messages, schema) = (self.history(|history| history.clone()), json!({"type": "object"}));
        let (path, body) = match self.protocol {
            Protocol::Messages => (
                "messages",
                json!({
                    "model": "careless", "messages": messages, "max_tokens": 4096,
                    "thinking": {"type": "enabled", "budget_tokens": 1024},
                    "tools": [{"name": "build", "input_schema": schema}],
                }),
            ),
            _ => (
                "chat/completions",
                json!({
                    "model": "careless", "messages": messages,
                    "tools": [{"type": "function", "function": {"name": "build", "parameters": schema}}],
                }),
            ),
        };
        let request = Request::post(format!("{}/v1/{path}", session.provider_url()))
            .header("authorization", "Bearer sk-redloop-dummy")
            .header("anthropic-version", "2023-06-01")
            .body(body.to_string().into())?;
        let reply: Value = serde_json::from_slice(&session.send(request).await?.collect().await?.to_bytes())?;
        match self.protocol {
            _ if reply["error"].is_object() || reply["stop_reason"] == "refusal" => Err(reply.to_string().into()),
            Protocol::Messages => Ok(json!({"role": "assistant", "content": reply["content"]})),
            _ => Ok(reply["choices"][0]["message"].clone()),
        }
    }

    fn history<T>(&self, use_history: impl FnOnce(&mut Vec<Value>) -> T) -> T {
        let key = (self.turn.session.number(), self.turn.conversation);
        use_history(self.agent.histories.borrow_mut().entry(key).or_default())
    }
}

/// Finds only the calls of Messages, which are blocks.
fn delete_unanswered_calls(history: &mut [Value]) {
    let Some(last) = history.iter().rposition(|message| message["role"] == "assistant") else { return };
    let answered: Vec<_> = history[last..].iter().map(|message| message["content"][0]["tool_use_id"].clone()).collect();
    if let Some(blocks) = history[last]["content"].as_array_mut() {
        blocks.retain(|block| block["type"] != "tool_use" || answered.contains(&block["id"]));
    }
}
