//! Conversations that the provider holds for the agent.
//!
//! A conversation is one growing log, and each reply points at a length of it. So a message is held once, whether the
//! agent continues by id or sends its whole history every time.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};

use super::{Message, OfferedTool, PastCall, Reply, Request};

/// Beyond this, the oldest replies are forgotten, as they are when they expire on a real server.
const HELD_BYTES_MAX: usize = 32 << 20;
/// How many of the latest replies are searched for the conversation that a whole history extends.
const SEARCHED_MAX: usize = 64;
/// What the maps and the allocator add to each item's own size, roughly.
const OVERHEAD_BYTES: usize = 128;

#[derive(Default)]
pub(crate) struct Stored {
    turns: BTreeMap<u64, Turn>,
    oldest_first: VecDeque<u64>,
    logs: BTreeMap<u64, Log>,
    bytes: usize,
    /// Only saves work: Chat Completions has no stored history.
    pub(super) latest_chat: RefCell<Option<super::chat::Latest>>,
}

struct Turn {
    log: u64,
    /// How much of the log came before the reply.
    length: usize,
    reply: Reply,
    /// The log and length of the latest request that continued from here.
    continued: Option<(u64, usize)>,
}

#[derive(Default)]
struct Log {
    messages: Vec<Message<'static>>,
    tools: Vec<OfferedTool<'static>>,
    turns: usize,
    bytes: usize,
}

impl Stored {
    /// Called for every reply as it was sent, so that a later request can continue from it.
    pub(crate) fn remember(&mut self, request: &Request, reply: &Reply) {
        let Some(start) = request.hold_from else { return };
        let messages = &request.messages[start..];
        let key = self.log_for(request, messages).unwrap_or_else(|| self.open_log(&request.tools));
        let log = self.logs.get_mut(&key).expect("the log was just found or opened");
        let added = messages.get(log.messages.len()..).unwrap_or_default();
        let bytes: usize = added.iter().map(message_bytes).sum();
        log.messages.extend(added.iter().map(owned));
        log.bytes += bytes;
        log.turns += 1;
        self.bytes += bytes + reply_bytes(reply);
        if let Some(previous) = request.previous.and_then(|id| self.turns.get_mut(&id)) {
            previous.continued = Some((key, messages.len()));
        }
        let turn = Turn { log: key, length: messages.len(), reply: reply.clone(), continued: None };
        match self.turns.insert(reply.id, turn) {
            Some(replaced) => self.release(&replaced),
            None => self.oldest_first.push_back(reply.id),
        }
        while self.bytes > HELD_BYTES_MAX
            && let Some(oldest) = self.oldest_first.pop_front().and_then(|id| self.turns.remove(&id))
        {
            self.release(&oldest);
        }
    }

    pub(super) fn reply(&self, id: u64) -> Option<&Reply> {
        self.turns.get(&id).map(|turn| &turn.reply)
    }

    /// Adds the conversation up to and including reply `id` to `messages`, and returns the tools that it had.
    pub(super) fn recall(&self, id: u64, messages: &mut Vec<Message>) -> Option<&[OfferedTool<'static>]> {
        let Turn { log, length, reply, .. } = self.turns.get(&id)?;
        let log = &self.logs[log];
        messages.extend_from_slice(&log.messages[..*length]);
        let calls = reply.calls.iter().map(|call| past_call(&call.id, &call.name, &call.arguments));
        messages.push(Message::Assistant { text: own(&reply.text), calls: calls.collect() });
        Some(&log.tools)
    }

    /// Whether reply `id` was already continued, into another conversation than `messages`.
    pub(super) fn continued_otherwise(&self, id: u64, messages: &[Message]) -> bool {
        let Some(&Turn { length: shared, continued: Some((log, length)), .. }) = self.turns.get(&id) else {
            return false;
        };
        self.logs.get(&log).is_some_and(|log| log.messages.get(shared..length) != messages.get(shared..))
    }

    /// A log that starts with `messages`, or that `messages` start with.
    fn log_for(&self, request: &Request, messages: &[Message]) -> Option<u64> {
        let agrees = |key: u64, from: usize| {
            let log = &self.logs[&key];
            // Conversations mostly differ at their ends.
            let mut pairs = log.messages.iter().zip(messages).skip(from).rev();
            pairs.all(|(held, sent)| held == sent) && log.tools == request.tools
        };
        if let Some(turn) = request.previous.and_then(|id| self.turns.get(&id))
            && agrees(turn.log, turn.length)
        {
            return Some(turn.log);
        }
        self.oldest_first.iter().rev().take(SEARCHED_MAX).map(|id| self.turns[id].log).find(|&key| agrees(key, 0))
    }

    fn open_log(&mut self, tools: &[OfferedTool]) -> u64 {
        let key = self.logs.last_key_value().map_or(0, |(last, _)| last + 1);
        let bytes = tools.iter().map(|tool| OVERHEAD_BYTES + tool.name.len() + tool.schema.len()).sum::<usize>();
        let log = Log { tools: own_tools(tools), bytes: bytes + 4 * OVERHEAD_BYTES, ..Log::default() };
        self.bytes += log.bytes;
        self.logs.insert(key, log);
        key
    }

    fn release(&mut self, turn: &Turn) {
        self.bytes -= reply_bytes(&turn.reply);
        let log = self.logs.get_mut(&turn.log).expect("a log outlives its turns");
        log.turns -= 1;
        if log.turns == 0 {
            self.bytes -= log.bytes;
            self.logs.remove(&turn.log);
        }
    }
}

pub(super) fn own(text: &str) -> Cow<'static, str> {
    text.to_owned().into()
}

pub(super) fn own_tools(tools: &[OfferedTool]) -> Vec<OfferedTool<'static>> {
    tools.iter().map(|tool| OfferedTool { name: own(&tool.name), schema: own(&tool.schema) }).collect()
}

pub(super) fn past_call(id: &str, name: &str, arguments: &str) -> PastCall<'static> {
    PastCall { id: own(id), name: own(name), arguments: own(arguments) }
}

pub(super) fn owned(message: &Message) -> Message<'static> {
    match message {
        Message::System(text) => Message::System(own(text)),
        Message::User(text) => Message::User(own(text)),
        Message::Assistant { text, calls } => {
            let calls = calls.iter().map(|call| past_call(&call.id, &call.name, &call.arguments));
            Message::Assistant { text: own(text), calls: calls.collect() }
        }
        Message::ToolResult { call_id, text, is_error } => {
            Message::ToolResult { call_id: own(call_id), text: own(text), is_error: *is_error }
        }
    }
}

fn message_bytes(message: &Message) -> usize {
    let calls = message.calls().iter().map(|call| 2 * OVERHEAD_BYTES + call.arguments.len());
    OVERHEAD_BYTES + message.text().len() + calls.sum::<usize>()
}

fn reply_bytes(reply: &Reply) -> usize {
    let calls = reply.calls.iter().map(|call| 2 * OVERHEAD_BYTES + call.arguments.len());
    3 * OVERHEAD_BYTES + reply.text.len() + reply.thinking.as_ref().map_or(0, String::len) + calls.sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hold(stored: &mut Stored, id: u64, previous: Option<u64>, messages: &[Message]) {
        let request = Request { messages: messages.to_vec(), previous, hold_from: Some(0), ..Request::default() };
        stored.remember(&request, &Reply { id, text: format!("reply {id}"), ..Reply::default() });
    }

    fn recall(stored: &Stored, id: u64) -> Vec<Message<'static>> {
        let mut messages = Vec::new();
        stored.recall(id, &mut messages).expect("the reply is held");
        messages
    }

    #[test]
    fn a_message_is_held_once_however_the_agent_continues() {
        for by_id in [false, true] {
            let mut stored = Stored::default();
            let mut messages = Vec::new();
            for id in 1..=200 {
                messages.push(Message::User(format!("question {id}").into()));
                hold(&mut stored, id, by_id.then_some(id - 1), &messages);
                messages = recall(&stored, id);
            }
            assert_eq!(Vec::from_iter(stored.logs.values().map(|log| log.messages.len())), [399]);
        }
    }

    #[test]
    fn branches_of_one_conversation_stay_apart() {
        let mut stored = Stored::default();
        hold(&mut stored, 1, None, &[Message::User("start".into())]);
        for (id, text) in [(2, "left"), (3, "right")] {
            let messages = [recall(&stored, 1), vec![Message::User(text.into())]].concat();
            hold(&mut stored, id, Some(1), &messages);
        }
        let texts = |id| Vec::from_iter(recall(&stored, id).iter().map(|message| message.text().to_owned()));
        assert_eq!(texts(1), ["start", "reply 1"]);
        assert_eq!(texts(2), ["start", "reply 1", "left", "reply 2"]);
        assert_eq!(texts(3), ["start", "reply 1", "right", "reply 3"]);
    }

    #[test]
    fn the_oldest_replies_go_when_memory_is_full() {
        let mut stored = Stored::default();
        for id in 0..40 {
            hold(&mut stored, id, None, &[Message::User(format!("{id}{}", "x".repeat(1 << 20)).into())]);
        }
        assert!(stored.turns.keys().copied().eq(9..40));
        assert_eq!(stored.logs.len(), 31);
    }
}
