//! Every request of a turn resends the history, so each message is encoded once.

use std::collections::BTreeMap;

use super::{Json, Model, Prompt};
use crate::lock::Lock;

const REQUEST_BYTES_USUAL: usize = 4096;

/// The messages that have been sent, in each protocol that was used. While a turn runs, none of them changes.
#[derive(Default)]
pub(crate) struct Transcript(Lock<BTreeMap<&'static str, Encoded>>);

#[derive(Default)]
struct Encoded {
    /// How many of the conversation's messages these stand for.
    covered: usize,
    messages: Vec<Json>,
}

impl Transcript {
    pub(super) fn request(&self, model: &Model, prompt: &Prompt) -> serde_json::Result<Vec<u8>> {
        let mut protocols = self.0.lock();
        let Encoded { covered, messages } = protocols.entry(model.codec.path).or_default();
        for message in &prompt.messages[*covered..] {
            messages.extend((model.codec.encode_message)(message)?);
        }
        *covered = prompt.messages.len();
        let mut body = Vec::with_capacity(REQUEST_BYTES_USUAL);
        (model.codec.write_request)(&mut body, model, prompt, messages)?;
        Ok(body)
    }
}
