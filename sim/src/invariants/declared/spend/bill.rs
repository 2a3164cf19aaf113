//! The provider's own ledger.

use crate::scenario::Post;
use crate::trace::Attempt;

#[derive(Clone, Copy, Default)]
pub(super) struct Bill {
    pub model_calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost: u64,
    /// A refusal inside a 200, or a reply that was left before its end, has usage that the trace does not show.
    pub has_unseen_lines: bool,
}

impl Bill {
    /// A reply is billed in full, however much of it arrived. An HTTP error is free.
    pub(super) fn with(mut self, attempt: &Attempt) -> Self {
        let is_refusal = attempt.rejected().is_some_and(|(_, rejected)| rejected.status == 200);
        let (input, output) = match attempt.replied() {
            Some((_, replied)) => (replied.reply.usage.input_tokens, replied.reply.usage.output_tokens),
            None if is_refusal => (attempt.asked.input_tokens, 0),
            None => (0, 0),
        };
        let price = Post::ALL.iter().find(|post| post.name == attempt.asked.model).map_or(0, |post| post.price);
        self.model_calls += 1;
        self.input_tokens += input;
        self.output_tokens += output;
        self.cost += price * (input + Post::OUTPUT_FACTOR * output);
        self.has_unseen_lines |= is_refusal || attempt.answer.is_none();
        self
    }

    pub(super) fn lines(&self) -> [(&'static str, u64); 4] {
        [
            ("model_calls", self.model_calls),
            ("input_tokens", self.input_tokens),
            ("output_tokens", self.output_tokens),
            ("cost", self.cost),
        ]
    }
}

/// Whether the agent was sent all that it needs to know the cost.
pub(super) fn is_exact(attempt: &Attempt) -> bool {
    attempt.dropped.is_none() && (attempt.completed() || attempt.rejected().is_some())
}
