//! A reply while it arrives. Nothing leaves here until the provider has said why it stopped.

use std::collections::BTreeMap;

use super::{FailureKind, ProviderFailure};
use crate::conversation::{Block, Call, Reply};
use crate::spend::{Bill, Usage};

pub(crate) struct Draft {
    pub(crate) bill: Bill,
    /// By position in the reply. The pieces of parallel calls arrive interleaved.
    parts: BTreeMap<Option<usize>, Part>,
    pub(super) stop_reason: Option<String>,
    pub(super) refusal: String,
    /// Content has arrived since this was last cleared.
    pub(super) grew: bool,
    /// The stream's last event has arrived.
    pub(super) ended: bool,
}

/// A block so far, or the next piece of one.
#[derive(Default)]
pub(super) struct Part {
    /// The type of the block, in the words of Messages.
    pub(super) kind: Option<String>,
    pub(super) id: Option<String>,
    pub(super) name: Option<String>,
    /// Text, thinking or arguments.
    pub(super) content: String,
    pub(super) signature: String,
    /// The arguments, if no piece of them follows.
    pub(super) input: Option<String>,
}

impl Draft {
    pub(crate) fn new() -> Self {
        let (parts, refusal) = Default::default();
        Self { bill: Bill::Silent, parts, stop_reason: None, refusal, grew: false, ended: false }
    }

    pub(super) fn extend(&mut self, position: Option<usize>, piece: Part) {
        self.grew |= !piece.content.is_empty();
        let part = self.parts.entry(position).or_default();
        part.kind = part.kind.take().or(piece.kind);
        part.id = part.id.take().or(piece.id);
        part.name = part.name.take().or(piece.name);
        part.input = part.input.take().or(piece.input);
        part.content.push_str(&piece.content);
        part.signature.push_str(&piece.signature);
    }

    /// Counts are cumulative, a later event may leave the input out, and they are final only once the reply has stopped.
    pub(super) fn count(&mut self, mut usage: Usage) {
        if let Bill::Running(before) | Bill::Final(before) = self.bill {
            usage.input = usage.input.max(before.input);
        }
        self.bill = if self.stop_reason.is_some() { Bill::Final(usage) } else { Bill::Running(usage) };
    }

    pub(super) fn finish(&mut self) -> Result<Reply, ProviderFailure> {
        let truncated = self.hit_output_limit()?;
        let blocks = std::mem::take(&mut self.parts).into_values().filter_map(Part::into_block);
        // At the limit even whole calls are dropped: the model had not finished saying what it wants.
        let blocks = blocks.filter(|block| !truncated || block.text().is_some()).collect();
        let reply = Reply { blocks, truncated, fallback: None };
        if !truncated && reply.calls().next().is_none() && reply.text().is_empty() {
            return Err(ProviderFailure::bad_reply("the reply was empty"));
        }
        Ok(reply)
    }

    /// The stop reasons of the two protocols do not clash.
    fn hit_output_limit(&self) -> Result<bool, ProviderFailure> {
        let refused = |words: &str| Err(ProviderFailure::new(FailureKind::Policy, Some(200), words.to_owned()));
        match self.stop_reason.as_deref().unwrap_or("none") {
            _ if !self.refusal.is_empty() => refused(&self.refusal),
            reason @ ("refusal" | "content_filter") => refused(reason),
            "stop" | "tool_calls" | "end_turn" | "stop_sequence" | "tool_use" => Ok(false),
            "length" | "max_tokens" | "model_context_window_exceeded" => Ok(true),
            reason => Err(ProviderFailure::bad_reply(format!("the reply ended with stop reason {reason}"))),
        }
    }
}

impl Part {
    fn into_block(self) -> Option<Block> {
        match self.kind?.as_str() {
            // Messages refuses a history that has a blank text block.
            "text" if !self.content.trim().is_empty() => Some(Block::Text(self.content)),
            "thinking" => Some(Block::Thinking { thinking: self.content, signature: self.signature }),
            "redacted_thinking" => Some(Block::RedactedThinking(self.content)),
            "tool_use" => {
                let arguments = Some(self.content).filter(|pieces| !pieces.is_empty()).or(self.input);
                let (id, tool) = (self.id.unwrap_or_default(), self.name.unwrap_or_default());
                Some(Block::Call(Call::issued(id, tool, arguments.unwrap_or_else(|| "{}".to_owned()))))
            }
            _ => None,
        }
    }
}
