//! What a turn does next. It depends on the conversation alone, so a resumed turn goes on exactly where it stopped,
//! with the same budgets.

use std::collections::BTreeSet;

use super::{Limits, Outcome, PendingApproval, StopReason, TurnError};
use crate::Conversation;
use crate::conversation::{Call, CallState, Reply};

pub(super) enum Step {
    Ask {
        closing: bool,
    },
    /// Start this many of the waiting calls, at most.
    Run(usize),
    Settle,
}

/// The next step, or the outcome if the turn is over.
pub(super) fn next(conversation: &Conversation, limits: &Limits) -> Result<Step, Outcome> {
    let rounds = conversation.turn().count();
    let ask = Step::Ask { closing: rounds == limits.max_rounds };
    let Some(reply) = conversation.last_reply() else { return Ok(ask) };
    if reply.truncated {
        return Err(StopReason::OutputLimit.into());
    }
    if rounds > limits.max_rounds {
        return Err(StopReason::Backstop.into());
    }
    if reply.calls().next().is_none() {
        return Err(answered(conversation, reply));
    }
    if let Some(outcome) = reply.calls().find_map(fatal) {
        return Err(outcome);
    }
    if reply.calls().any(is_unsettled) {
        return Ok(Step::Settle);
    }
    if let Some(outcome) =
        reply.calls().find_map(denied).or_else(|| reply.calls().find_map(pending).map(Outcome::Pending))
    {
        return Err(outcome);
    }
    if reply.calls().any(is_waiting) { run(conversation, limits) } else { Ok(ask) }
}

fn run(conversation: &Conversation, limits: &Limits) -> Result<Step, Outcome> {
    let used = conversation.turn().flat_map(Reply::calls).filter(|call| has_run(call)).count();
    match limits.tool_budget.unwrap_or(usize::MAX).saturating_sub(used) {
        0 => Err(StopReason::ToolBudget.into()),
        left => Ok(Step::Run(left.min(limits.parallel_calls.get()))),
    }
}

/// An answer is a success only if each tool's calls succeeded in the last reply that ran it.
fn answered(conversation: &Conversation, answer: &Reply) -> Outcome {
    let mut ran_later = BTreeSet::new();
    for reply in conversation.turn() {
        let ran = || reply.calls().filter(|call| has_run(call));
        if ran().any(|call| !call.succeeded() && !ran_later.contains(&call.tool)) {
            return StopReason::ToolFailed.into();
        }
        ran_later.extend(ran().map(|call| &call.tool));
    }
    Outcome::Completed(answer.text())
}

fn fatal(call: &Call) -> Option<Outcome> {
    Some(Outcome::Failed(TurnError::FatalTool { message: call.fatal.clone()?, tool: call.tool.clone() }))
}

fn denied(call: &Call) -> Option<Outcome> {
    let CallState::Denied(denial) = call.state else { return None };
    Some(Outcome::Denied { tool: call.tool.clone(), denial })
}

pub(super) fn pending(call: &Call) -> Option<PendingApproval> {
    let CallState::Pending { maximum } = call.state else { return None };
    Some(PendingApproval {
        id: call.key.clone(),
        tool: call.tool.clone(),
        arguments: call.canonical_arguments(),
        maximum,
    })
}

pub(super) fn is_waiting(call: &Call) -> bool {
    matches!(call.state, CallState::Queued | CallState::Approved)
}

pub(super) fn is_unsettled(call: &Call) -> bool {
    matches!(call.state, CallState::Started { .. })
}

fn has_run(call: &Call) -> bool {
    matches!(call.state, CallState::Done(_) | CallState::Failed(_))
}
