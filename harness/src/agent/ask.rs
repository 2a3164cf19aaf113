//! One logical model call: routing, retries, fallback and accounting.

use std::iter::repeat_n;
use std::time::Duration;

use tokio::time::sleep;

use super::{Agent, Outcome, StopReason};
use crate::conversation::Reply;
use crate::interrupt::Interrupt;
use crate::provider::{Draft, Prompt, Transcript};
use crate::{Conversation, Model, ProviderFailure};

impl Agent {
    pub(super) async fn ask(
        &self,
        conversation: &mut Conversation,
        transcript: &Transcript,
        closing: bool,
        interrupt: Interrupt<'_>,
    ) -> Result<(), Outcome> {
        self.save(conversation).await?;
        let (system, messages) = (self.system.as_deref(), &conversation.messages);
        let prompt = Prompt { system, messages, transcript, tools: &self.tools.0, closing };
        let reply = self.call_model(&prompt, conversation.id(), interrupt).await?;
        // An empty message would get every later request refused.
        if reply.blocks.is_empty() {
            return Err(StopReason::OutputLimit.into());
        }
        conversation.push_reply(reply, |tool| !self.tools.only_reads(tool));
        Ok(())
    }

    async fn call_model(&self, prompt: &Prompt<'_>, salt: &str, interrupt: Interrupt<'_>) -> Result<Reply, Outcome> {
        let mut model = self.routed_model();
        let mut fallback: Option<&String> = None;
        let retries = repeat_n((model, None), self.retry.retries as usize);
        let mut later = (0..).zip(retries.chain(self.fallbacks.iter().map(|model| (model, Some(&model.name)))));
        loop {
            let failure = match self.attempt(model, prompt, interrupt).await? {
                Ok(reply) => return Ok(Reply { fallback: fallback.cloned(), ..reply }),
                Err(failure) => failure,
            };
            let Some((attempt, next)) = later.next().filter(|_| failure.kind.is_transient()) else {
                return Err(failure.into());
            };
            let wait = self.wait_after(failure, attempt, salt, interrupt.time_left())?;
            (model, fallback) = next;
            interrupt.guard(sleep(wait)).await?;
        }
    }

    fn routed_model(&self) -> &Model {
        let spent = self.soft_budget.as_ref().filter(|budget| self.meter.cost_seen() >= budget.cost);
        spent.map_or(&self.model, |budget| &budget.cheaper)
    }

    /// Gives the failure back if the wait is too long to be worth starting.
    fn wait_after(
        &self,
        failure: ProviderFailure,
        attempt: u32,
        salt: &str,
        time_left: Duration,
    ) -> Result<Duration, ProviderFailure> {
        let wait = self.retry.backoff_after(attempt, salt).max(failure.retry_after.unwrap_or_default());
        if wait > self.retry.max_wait.min(time_left) { Err(failure) } else { Ok(wait) }
    }

    /// The outer error ends the turn whatever retries are left.
    async fn attempt(
        &self,
        model: &Model,
        prompt: &Prompt<'_>,
        interrupt: Interrupt<'_>,
    ) -> Result<Result<Reply, ProviderFailure>, Outcome> {
        interrupt.check()?;
        let body = model.encode(prompt);
        let charge = self.meter.charge(model.largest_usage(&body), model.price)?;
        let mut draft = Draft::new();
        let reply = interrupt.guard(model.attempt(body, &mut draft, &*self.clock)).await;
        charge.amend(draft.bill);
        reply
    }
}
