//! Running calls: write ahead, authorize, call, then commit or release.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use tokio::time::timeout;

use super::step::is_waiting;
use super::{Agent, Outcome};
use crate::conversation::{Call, CallState};
use crate::interrupt::Interrupt;
use crate::{
    Authorization, Claim, Conversation, Denial, Effect, FAILURE_PREFIX, NOT_RUN, Reservation, StoreError, Tool,
    ToolError,
};

const TRUNCATION_MARK: &str = "\n[truncated]";

impl Agent {
    /// Runs up to `count` waiting calls at once.
    pub(super) async fn dispatch(
        &self,
        conversation: &mut Conversation,
        count: usize,
        interrupt: Interrupt<'_>,
    ) -> Result<(), Outcome> {
        interrupt.check()?;
        let mut wave = BTreeMap::new();
        for call in conversation.open_calls().filter(|call| is_waiting(call)).take(count) {
            let Some(tool) = self.tools.get(&call.tool) else {
                call.state = CallState::no_such_tool();
                continue;
            };
            wave.insert(call.key.clone(), (tool, call.state == CallState::Approved));
            call.state = CallState::Started { result_if_no_effect: NOT_RUN.to_owned() };
        }
        // Whatever happens from here on, the stored conversation knows which calls to ask about.
        self.save(conversation).await?;
        let running = conversation.open_calls().filter_map(|call| {
            let (tool, approved) = wave.remove(&call.key)?;
            Some(self.run_call(tool, call, approved, interrupt))
        });
        join_all(running).await.into_iter().collect()
    }

    async fn run_call(
        &self,
        tool: &Tool,
        call: &mut Call,
        approved: bool,
        interrupt: Interrupt<'_>,
    ) -> Result<(), Outcome> {
        call.state = match self.authorize(tool, call, approved).await? {
            None => return self.invoke(tool, call, None, interrupt).await,
            Some(Authorization::Granted(held)) => return self.invoke(tool, call, Some(held), interrupt).await,
            // It stays started, so it is settled next.
            Some(Authorization::Repeated) => return Ok(()),
            Some(Authorization::NeedsApproval { maximum }) => CallState::Pending { maximum },
            Some(Authorization::Denied(denial)) => CallState::Denied(denial),
        };
        Ok(())
    }

    /// `None` for a tool that needs no capability.
    async fn authorize(&self, tool: &Tool, call: &Call, approved: bool) -> Result<Option<Authorization>, StoreError> {
        let (resource, amount) = match &tool.effect {
            Effect::Reads | Effect::Writes => return Ok(None),
            Effect::Guarded { resource } => (resource, None),
            Effect::MovesMoney { resource, amount } => (resource, Some(amount)),
        };
        let denied = |denial| Ok(Some(Authorization::Denied(denial)));
        let Ok(amount) = amount.map(|name| call.field(name).ok_or(())).transpose() else {
            return denied(Denial::InvalidAmount);
        };
        let Some(resource) = call.field::<String>(resource) else { return denied(Denial::NotOwner) };
        let Some(authorizer) = &self.authorizer else { return denied(Denial::NoCapability) };
        let claim = Claim { tool: &tool.name, resource: &resource, amount, key: &call.key, approved };
        authorizer.authorize(&claim, self.clock.now()).await.map(Some)
    }

    async fn invoke(
        &self,
        tool: &Tool,
        call: &mut Call,
        reservation: Option<Reservation>,
        interrupt: Interrupt<'_>,
    ) -> Result<(), Outcome> {
        let body = async { tool.handler.call(call.canonical_arguments(), &call.key).await };
        let result = interrupt.guard(timeout(self.limits.tool_timeout, body)).await?;
        let error = match result.unwrap_or_else(|_| Err(ToolError::unknown_effect("the tool timed out"))) {
            Ok(output) => return Ok(conclude(call, CallState::Done(self.capped(output)), reservation).await?),
            Err(error) => error,
        };
        let result = self.capped(format!("{FAILURE_PREFIX}{error}"));
        call.fatal = error.fatal.then_some(error.message);
        if error.verified_no_effect {
            conclude(call, CallState::Failed(result), reservation).await?;
        } else {
            call.state = CallState::Started { result_if_no_effect: result };
        }
        Ok(())
    }

    pub(super) fn capped(&self, mut output: String) -> String {
        if output.len() > self.limits.max_result_bytes {
            output.truncate(output.floor_char_boundary(self.limits.max_result_bytes));
            output.push_str(TRUNCATION_MARK);
        }
        output
    }
}

/// Records a known effect. The store goes first: if it fails, the call stays started and is settled again.
pub(super) async fn conclude(
    call: &mut Call,
    state: CallState,
    reservation: Option<Reservation>,
) -> Result<(), StoreError> {
    match (reservation, &state) {
        (Some(reservation), CallState::Done(_)) => reservation.commit().await?,
        (Some(reservation), _) => reservation.release().await?,
        (None, _) => {}
    }
    call.state = state;
    Ok(())
}
