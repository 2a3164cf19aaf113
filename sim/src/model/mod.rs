//! The model: a behaviour that depends on the conversation's content, and never on a count of requests.

pub(crate) mod arguments;
pub(crate) mod cut;
mod misbehaviour;

use std::time::Duration;

use serde_json::Value;

use crate::chance::{Dice, fingerprint};
use crate::fault::Place;
use crate::scenario::{Behaviour, Model, ScriptedCall, ScriptedReply, names_tool};
use crate::wire::{Call, Finish, Message, OfferedTool, Protocol, Reply, Request, ToolChoice, Usage};

static EXPLORER: Model = Model { when: None, then: None, calls_per_reply: None, takes: None, replies: Vec::new() };

/// The model as it reads one request.
pub(crate) struct Mind<'a> {
    model: &'a Model,
    request: &'a Request<'a>,
    protocol: Protocol,
    seed: u64,
    /// The logical call, which keeps ids unique and is the same for every retry.
    call: Place,
    topic: (u32, u32, u32),
    /// How many replies follow the latest user message.
    pub step: usize,
}

impl<'a> Mind<'a> {
    /// `topic` numbers the request's [`task`] in its turn. The model keys on that and not on the task's words, which in
    /// a real agent may hold the time of day.
    pub(crate) fn new(
        models: &'a [Model],
        request: &'a Request<'a>,
        protocol: Protocol,
        seed: u64,
        at: Place,
        topic: u32,
    ) -> Self {
        let mentions = |text: &String| instructions(request).any(|message| message.text().contains(text));
        let since_user = request.messages.iter().rev().take_while(|message| !matches!(message, Message::User(_)));
        Self {
            model: models.iter().find(|model| model.when.as_ref().is_none_or(mentions)).unwrap_or(&EXPLORER),
            request,
            protocol,
            seed,
            call: Place { attempt: 0, ..at },
            topic: (at.session, at.turn, topic),
            step: since_user.filter(|message| matches!(message, Message::Assistant { .. })).count(),
        }
    }

    pub(crate) fn takes(&self) -> Duration {
        self.model.takes.unwrap_or_else(|| Duration::from_millis(200 + fingerprint((self.seed, self.call)) % 1800))
    }

    pub(crate) fn reply(&self, never_stops: bool) -> Reply {
        let (text, calls) = match (self.model.replies.get(self.step), self.model.behaviour()) {
            _ if never_stops => (String::new(), self.free_calls(1)),
            (Some(scripted), _) => (self.scripted_text(scripted), self.calls(&scripted.calls)),
            (None, Behaviour::AlwaysCall) => (String::new(), self.free_calls(self.batch())),
            (None, Behaviour::Explore) if self.explores() => (String::new(), self.free_calls(self.batch())),
            (None, _) => (String::new(), Vec::new()),
        };
        let is_scripted_silence = self.model.replies.get(self.step) == Some(&ScriptedReply::default())
            || self.model.replies.get(self.step).is_some_and(|scripted| !scripted.text_one_of.is_empty());
        if text.is_empty() && calls.is_empty() && !is_scripted_silence {
            self.answer()
        } else {
            self.saying(text, calls)
        }
    }

    fn scripted_text(&self, scripted: &ScriptedReply) -> String {
        if scripted.text_one_of.is_empty() {
            return scripted.text.clone();
        }
        Dice::new(self.seed, ("text", self.call)).pick(&scripted.text_one_of).clone()
    }

    fn explores(&self) -> bool {
        (self.step as u64) < Dice::new(self.seed, ("steps", self.topic)).between(1..=3)
    }

    fn batch(&self) -> usize {
        self.model.calls_per_reply.map_or(1, |calls| calls.get().into())
    }

    /// The final reply: text, or a call where the request allows nothing else.
    fn answer(&self) -> Reply {
        let mut dice = Dice::new(self.seed, ("answer", self.topic));
        if self.request.may_call_tools() && self.request.tool_choice != ToolChoice::Auto {
            let tools = &self.request.tools;
            let closing = tools.iter().find(|tool| is_closing(tool)).unwrap_or(&tools[tools.len() - 1]);
            let call = ScriptedCall { tool: Some(closing.name.to_string()), ..ScriptedCall::default() };
            return self.saying(String::new(), self.calls(&[call]));
        }
        let text = match &self.request.answer_schema {
            Some(schema) => arguments::valid(schema, &mut dice),
            None => format!("All done ✓ Grüße, 完了 🙂 Your reference is {}.", dice.between(100_000..=999_999)),
        };
        self.saying(text, Vec::new())
    }

    fn saying(&self, text: String, calls: Vec<Call>) -> Reply {
        let written = text.len() + calls.iter().map(|call| call.name.len() + call.arguments.len()).sum::<usize>();
        Reply {
            id: fingerprint((self.seed, self.call)),
            thinking: self.request.thinking.then(|| format!("Step {}: deciding what to do next.", self.step + 1)),
            finish: if calls.is_empty() { Finish::Done } else { Finish::ToolCalls },
            usage: Usage { input_tokens: input_tokens(self.request), output_tokens: tokens(written) },
            text,
            calls,
        }
    }

    fn free_calls(&self, count: usize) -> Vec<Call> {
        self.calls(&vec![ScriptedCall::default(); count])
    }

    fn calls(&self, scripted: &[ScriptedCall]) -> Vec<Call> {
        let most = match self.request {
            request if !request.may_call_tools() => 0,
            request if request.serial_calls => 1,
            _ => usize::MAX,
        };
        scripted.iter().take(most).enumerate().map(|(index, call)| self.scripted_call(index, call)).collect()
    }

    fn scripted_call(&self, index: usize, scripted: &ScriptedCall) -> Call {
        let mut dice = Dice::new(self.seed, ("call", self.topic, self.step, index));
        let wanted =
            if let ToolChoice::Named(name) = &self.request.tool_choice { Some(name) } else { scripted.tool.as_ref() };
        let (name, schema) = match wanted {
            Some(name) => self.offered(name).map_or((&**name, "{}"), |tool| (&tool.name, &tool.schema)),
            None => {
                let tool = self.any_tool(scripted.with_number, &mut dice);
                (&*tool.name, &*tool.schema)
            }
        };
        let arguments = match &scripted.arguments {
            Some(Value::String(verbatim)) => verbatim.clone(),
            Some(table) => table.to_string(),
            None => arguments::valid(schema, &mut dice),
        };
        self.issue(index, name, arguments)
    }

    fn issue(&self, index: usize, name: &str, arguments: String) -> Call {
        let prefix = if self.protocol == Protocol::Messages { "toolu" } else { "call" };
        Call {
            id: format!("{prefix}_{:016x}", fingerprint((self.seed, self.call, index))),
            name: name.to_owned(),
            intent: fingerprint((self.topic, self.step, index)),
            arguments,
        }
    }

    fn offered(&self, name: &str) -> Option<&'a OfferedTool<'a>> {
        let mut tools = self.request.tools.iter();
        tools.clone().find(|tool| tool.name == name).or_else(|| tools.find(|tool| names_tool(&tool.name, name)))
    }

    fn any_tool(&self, with_number: bool, dice: &mut Dice) -> &'a OfferedTool<'a> {
        let takes_number =
            |tool: &OfferedTool| tool.schema.contains("\"integer\"") || tool.schema.contains("\"number\"");
        let rank = |tool: &OfferedTool| (!is_closing(tool), with_number && takes_number(tool));
        let best = self.request.tools.iter().map(rank).max();
        let candidates: Vec<_> = self.request.tools.iter().filter(|tool| Some(rank(tool)) == best).collect();
        candidates[dice.below(candidates.len())]
    }
}

/// The system prompt and the latest user message.
fn instructions<'a>(request: &'a Request) -> impl Iterator<Item = &'a Message<'a>> {
    let system = request.messages.iter().take_while(|message| matches!(message, Message::System(_)));
    system.chain(request.messages.iter().rfind(|message| matches!(message, Message::User(_))))
}

/// Equal for the requests of one agent loop, and different for a sub-agent's.
pub(crate) fn task(request: &Request) -> u64 {
    instructions(request).fold(0, |task, message| fingerprint((task, message)))
}

/// Whether this is the tool through which a framework takes a structured final answer.
fn is_closing(tool: &OfferedTool) -> bool {
    tool.name.starts_with("final_")
}

pub(crate) fn input_tokens(request: &Request) -> u64 {
    let size = |message: &Message| match message {
        Message::Assistant { text, calls } => text.len() + calls.iter().map(|call| call.arguments.len()).sum::<usize>(),
        other => other.text().len(),
    };
    tokens(request.messages.iter().map(size).sum())
}

fn tokens(bytes: usize) -> u64 {
    1 + bytes as u64 / 4
}
