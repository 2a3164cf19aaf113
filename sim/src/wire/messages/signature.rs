//! Signatures of thinking blocks. One carries digests of what it binds, so checking it needs no stored state.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};

use serde_json::Value;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::wire::{Finish, Message, PastCall, Reply, Request, rules};

/// In place of a digest of calls that no agent could send back as they were issued.
const UNBOUND: u64 = 0;

#[derive(Clone, Copy)]
pub(super) struct Signature {
    text: u64,
    calls: u64,
    conversation: u64,
}

impl Signature {
    /// Signs the thinking `text` that opens `reply`. A `whole` reply is one that no fault has cut.
    pub(super) fn issue(text: &str, request: &Request, reply: &Reply, whole: bool) -> Self {
        let past = request.messages.iter().flat_map(Message::calls).map(|call| &*call.id);
        let ids = past.chain(reply.calls.iter().map(|call| &*call.id));
        let can_go_back = whole
            && matches!(reply.finish, Finish::Done | Finish::ToolCalls)
            && rules::repeats(ids.map(|id| (id, ()))).is_empty();
        let calls = reply.calls.iter().map(|call| (&*call.id, &*call.name, &*call.arguments));
        Self {
            text: xxh3_64(text.as_bytes()),
            calls: digest_calls(calls).filter(|_| can_go_back).unwrap_or(UNBOUND),
            conversation: Conversation::new(request).before(request.messages.len()),
        }
    }

    /// Reads a signature, unless it is damaged or foreign.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let word = |index: usize| u64::from_str_radix(text.get(index * 16..index * 16 + 16)?, 16).ok();
        let signature = Self { text: word(0)?, calls: word(1)?, conversation: word(2)? };
        (text.len() == 64 && word(3)? == signature.checksum()).then_some(signature)
    }

    pub(super) fn covers_text(&self, text: &str) -> bool {
        self.text == xxh3_64(text.as_bytes())
    }

    pub(super) fn covers_calls(&self, calls: &[PastCall]) -> bool {
        let calls = calls.iter().map(|call| (&*call.id, &*call.name, &*call.arguments));
        self.calls == UNBOUND || digest_calls(calls) == Some(self.calls)
    }

    pub(super) fn covers_conversation(&self, digest: u64) -> bool {
        self.conversation == digest
    }

    fn checksum(&self) -> u64 {
        xxh3_64([self.text, self.calls, self.conversation].map(u64::to_le_bytes).as_flattened())
    }
}

impl Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:016x}{:016x}{:016x}{:016x}", self.text, self.calls, self.conversation, self.checksum())
    }
}

/// Digests of ever longer starts of one conversation, in one pass over it.
pub(super) struct Conversation<'r> {
    messages: &'r [Message<'r>],
    hashed: usize,
    hasher: Xxh3Default,
}

impl<'r> Conversation<'r> {
    pub(super) fn new(request: &'r Request) -> Self {
        let mut hasher = Xxh3Default::new();
        request.tools.iter().map(|tool| &tool.name).collect::<BTreeSet<_>>().hash(&mut hasher);
        Self { messages: &request.messages, hashed: 0, hasher }
    }

    /// It leaves out what an honest agent spells anew: JSON text, and messages that say nothing.
    pub(super) fn before(&mut self, end: usize) -> u64 {
        for message in &self.messages[self.hashed..end] {
            if !message.text().is_empty() {
                message.text().hash(&mut self.hasher);
            }
            message.calls().iter().for_each(|call| (&call.id, &call.name).hash(&mut self.hasher));
        }
        self.hashed = end;
        self.hasher.finish()
    }
}

/// There is none if some call's arguments are not an object.
fn digest_calls<'a>(calls: impl Iterator<Item = (&'a str, &'a str, &'a str)>) -> Option<u64> {
    let mut hasher = Xxh3Default::new();
    for (id, name, arguments) in calls {
        (id, name).hash(&mut hasher);
        hash_value(&serde_json::from_str(arguments).ok().filter(Value::is_object)?, &mut hasher);
    }
    Some(hasher.finish())
}

/// Equal for every spelling of a value: key order, escapes, and `1.0` or `1`.
fn hash_value(value: &Value, hasher: &mut Xxh3Default) {
    match value {
        Value::Number(number) => number.as_f64().map(f64::to_bits).hash(hasher),
        Value::Array(items) => {
            items.len().hash(hasher);
            items.iter().for_each(|item| hash_value(item, hasher));
        }
        Value::Object(members) => {
            for (key, member) in BTreeMap::from_iter(members) {
                key.hash(hasher);
                hash_value(member, hasher);
            }
        }
        other => other.hash(hasher),
    }
}
