//! Where a request stands in its conversation, with whatever part of it the server held.

use std::rc::Rc;

use serde_json::Value;

use super::items::{self, list, string};
use super::secrets::Secrets;
use crate::chance::fingerprint;
use crate::trace::SentResult;
use crate::wire::{Message, PastCall};

/// All that matters of a conversation. It is small, so a long chain of stored replies costs no more than its bytes.
#[derive(Clone, Default)]
pub(super) struct Position {
    /// Equal for equal conversations.
    pub digest: u64,
    pub system: u64,
    pub first_task: Option<u64>,
    /// The latest user message.
    pub task: Rc<str>,
    pub tasks: usize,
    /// How many replies follow it.
    pub step: u32,
    pub ends_on_task: bool,
    /// Each tool's name, and the fields that it requires.
    pub tools: Rc<[(String, Vec<String>)]>,
    calls: Vec<PastCall<'static>>,
    /// The results of the latest calls.
    pub results: Vec<SentResult>,
}

impl Position {
    /// Goes on through what `request` adds.
    pub(super) fn read(mut self, request: &Value, secrets: &Secrets) -> Self {
        let system = items::system(request);
        let mut messages = Vec::from_iter((!system.is_empty()).then(|| Message::System(system.into())));
        messages.extend(request["input"].as_str().map(|text| Message::User(text.to_owned().into())));
        list(&request["messages"]).iter().chain(list(&request["input"])).for_each(|it| items::read(it, &mut messages));
        if let Some(Message::System(text)) = messages.first() {
            self.system = fingerprint(text);
        }
        // A thread keeps its tools.
        if request["thread"]["type"] != "continue" {
            self.tools = list(&request["tools"]).iter().map(required_fields).collect();
        }
        let earlier_tasks = self.tasks;
        messages.into_iter().for_each(|message| self.add(message));
        if self.tasks > earlier_tasks {
            self.task = secrets.redact(&self.task).into();
        }
        for result in &mut self.results {
            (result.arguments, result.text) = (secrets.redact(&result.arguments), secrets.redact(&result.text));
        }
        self
    }

    pub(super) fn add(&mut self, message: Message<'static>) {
        self.digest = fingerprint((self.digest, &message));
        match message {
            Message::System(_) => {}
            Message::User(text) => {
                self.first_task.get_or_insert_with(|| fingerprint(&text));
                (self.task, self.tasks, self.step, self.ends_on_task) = (text.into(), self.tasks + 1, 0, true);
            }
            Message::Assistant { calls, .. } => {
                (self.calls, self.step, self.ends_on_task) = (calls, self.step + 1, false);
                self.results.clear();
            }
            Message::ToolResult { call_id, text, is_error } => {
                self.ends_on_task = false;
                let Some(call) = self.calls.iter().find(|call| call.id == call_id) else { return };
                let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
                let required = self.tools.iter().find(|(name, _)| *name == call.name).map(|(_, required)| required);
                self.results.push(SentResult {
                    call_id: call_id.into(),
                    arguments: call.arguments.to_string(),
                    arguments_suffice: arguments.as_object().is_some_and(|members| !members.is_empty())
                        && required.is_some_and(|required| required.iter().all(|name| arguments.get(name).is_some())),
                    text: text.into(),
                    is_error,
                });
            }
        }
    }
}

fn required_fields(tool: &Value) -> (String, Vec<String>) {
    let tool = tool.get("function").unwrap_or(tool);
    let schema = tool.get("input_schema").unwrap_or(&tool["parameters"]);
    (string(&tool["name"]), list(&schema["required"]).iter().map(string).collect())
}
