//! Finding out what became of calls whose replies were lost. The tool is asked by key; the call is never sent again.

use tokio::time::{sleep, timeout};

use super::dispatch::conclude;
use super::{Agent, Outcome, TurnError};
use crate::conversation::CallState;
use crate::interrupt::Interrupt;
use crate::{CancellationToken, Conversation, Reservation, Settlement, StoreError};

impl Agent {
    /// Settles every reservation of the principal against its tool, and returns the idempotency keys of those that
    /// stay unknown.
    ///
    /// A turn settles its own. This is for those whose conversation was abandoned or has moved on. Run it when no
    /// turn of the principal is running: a call that it overtakes has no second effect, but fails its turn.
    pub async fn reconcile(&self, cancel: &CancellationToken) -> Result<Vec<String>, StoreError> {
        let mut unknown = Vec::new();
        for reservation in self.reservations().await? {
            match self.ask_tool(&reservation.tool, &reservation.key, Interrupt::new(cancel, self.limits.max_time)).await
            {
                Ok(Some(Settlement::Committed(_))) => reservation.commit().await?,
                Ok(Some(Settlement::NoEffect)) => reservation.release().await?,
                Ok(None) | Err(_) => unknown.push(reservation.key),
            }
        }
        Ok(unknown)
    }

    /// Settles the open calls that it can, and returns the error for one that it cannot.
    pub(super) async fn settle(
        &self,
        conversation: &mut Conversation,
        interrupt: Interrupt<'_>,
    ) -> Result<Option<TurnError>, Outcome> {
        let mut unknown = None;
        for call in conversation.open_calls() {
            let CallState::Started { result_if_no_effect } = &call.state else { continue };
            let state = match self.ask_tool(&call.tool, &call.key, interrupt).await? {
                Some(Settlement::Committed(output)) => CallState::Done(self.capped(output)),
                Some(Settlement::NoEffect) => CallState::Failed(result_if_no_effect.clone()),
                None => {
                    unknown = Some(TurnError::EffectUnknown { tool: call.tool.clone(), key: call.key.clone() });
                    continue;
                }
            };
            let reservation = self.reservations().await?.into_iter().find(|reservation| reservation.key == call.key);
            conclude(call, state, reservation).await?;
        }
        Ok(unknown)
    }

    async fn ask_tool(&self, tool: &str, key: &str, interrupt: Interrupt<'_>) -> Result<Option<Settlement>, Outcome> {
        if self.tools.only_reads(tool) {
            return Ok(Some(Settlement::NoEffect));
        }
        let Some(tool) = self.tools.get(tool) else { return Ok(None) };
        let mut waits = (0..self.retry.retries).map(|attempt| self.retry.backoff_after(attempt, key));
        loop {
            let answer = interrupt.guard(timeout(self.limits.tool_timeout, tool.handler.settle(key))).await?;
            match (answer.ok().flatten(), waits.next()) {
                (None, Some(wait)) => interrupt.guard(sleep(wait)).await?,
                (answer, _) => return Ok(answer),
            }
        }
    }

    async fn reservations(&self) -> Result<Vec<Reservation>, StoreError> {
        match &self.authorizer {
            Some(authorizer) => authorizer.reservations().await,
            None => Ok(Vec::new()),
        }
    }
}
