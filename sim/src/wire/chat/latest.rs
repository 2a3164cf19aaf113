//! An agent's next request is mostly its last one with messages appended, and then only those need parsing.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::read;
use crate::wire::stored::{own, own_tools, owned};
use crate::wire::{Message, Request, rules};

/// The latest valid request of one conversation.
pub(crate) struct Latest {
    body: Vec<u8>,
    /// Where the bracket that closes `messages` is.
    end: usize,
    request: Arc<Request<'static>>,
}

#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    messages: &'a RawValue,
}

impl Latest {
    /// Starts to follow a conversation, if this is its first request.
    pub(super) fn opening(body: &[u8], request: &Request) -> Option<Self> {
        if request.messages.iter().any(|message| matches!(message, Message::Assistant { .. })) {
            return None;
        }
        let messages = serde_json::from_slice::<Outline>(body).ok()?.messages.get();
        let request = Request {
            model: own(&request.model),
            stream: request.stream,
            stream_usage: request.stream_usage,
            messages: request.messages.iter().map(owned).collect(),
            tools: own_tools(&request.tools),
            tool_choice: request.tool_choice.clone(),
            serial_calls: request.serial_calls,
            answer_schema: request.answer_schema.as_deref().map(own),
            ..Request::default()
        };
        Some(Self {
            body: body.to_vec(),
            end: body.element_offset(messages.as_bytes().last()?)?,
            request: request.into(),
        })
    }

    /// Reads `body` if it is a valid request that differs only by more messages. Anything else needs a full reading.
    pub(super) fn extend(&mut self, body: &[u8]) -> Option<Arc<Request<'static>>> {
        let (before, after) = self.body.split_at(self.end);
        let appended = body.strip_prefix(before)?.strip_suffix(after)?;
        let list = [b"[", appended.strip_prefix(b",")?, b"]"].concat();
        let messages = read::messages(&list).filter(|messages| !messages.is_empty())?;
        // What came before is paired up, unless these add a result to its last reply, which fails here too.
        rules::check_pairing(&messages).ok()?;
        Arc::make_mut(&mut self.request).messages.extend(messages.iter().map(owned));
        self.body.truncate(self.end);
        self.body.extend_from_slice(&body[self.end..]);
        self.end += appended.len();
        Some(self.request.clone())
    }
}
