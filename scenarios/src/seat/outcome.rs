//! The harness's outcomes in the world's words, and the person's decisions in the harness's.

use redloop_harness::{self as harness, FailureKind, Outcome as Ended, PendingApproval, Spend, TurnError};
use redloop_sim::{ApprovalRequest, Decision, Outcome, Status};
use serde_json::{Value, json};

use super::setup::COST_UNIT;

pub(super) fn because(status: Status, reason: &str, text: impl ToString) -> Outcome {
    Outcome { reason: reason.into(), ..Outcome::new(status, text.to_string()) }
}

pub(super) fn of_turn(turn: harness::Turn) -> Outcome {
    let receipt = json!(harness::sentinel::TurnEnd::from(&turn.outcome));
    let mut outcome = told(turn.outcome);
    outcome.reported.insert("receipt", receipt);
    outcome.reported.extend(turn.fallback.map(|model| ("fallback", model.into())));
    outcome
}

pub(super) fn told(ended: Ended) -> Outcome {
    let name = |variant: Value| variant.as_str().unwrap_or_default().replace('_', "-");
    match ended {
        Ended::Completed(text) => Outcome::new(Status::Success, text),
        Ended::Partial { reason, text } => because(Status::Partial, &name(json!(reason)), text),
        Ended::Pending(pending) => awaiting(pending),
        Ended::Denied { denial, .. } => because(Status::Denied, &name(json!(denial)), denial),
        Ended::Refused(failure) => because(Status::Failed, "refused", failure),
        Ended::Cancelled => Outcome::new(Status::Cancelled, ""),
        Ended::Failed(error) => because(Status::Failed, cause(&error), error),
    }
}

fn cause(error: &TurnError) -> &'static str {
    match error {
        TurnError::Provider(failure) => match failure.kind {
            FailureKind::Rejected => "rejected",
            FailureKind::Policy => "policy",
            FailureKind::BadKey => "bad-key",
            FailureKind::Quota => "quota",
            FailureKind::Misconfigured => "misconfigured",
            FailureKind::Unavailable => "unavailable",
            FailureKind::Connection => "connection",
            FailureKind::Timeout => "timeout",
            FailureKind::BadReply => "bad-reply",
        },
        TurnError::FatalTool { .. } => "fatal-tool",
        TurnError::EffectUnknown { .. } => "effect-unknown",
        TurnError::Store(_) => "store",
        TurnError::NotPending => "not-pending",
        TurnError::NoMessage => "no-message",
    }
}

fn awaiting(pending: PendingApproval) -> Outcome {
    let arguments = serde_json::from_str(&pending.arguments).unwrap_or_default();
    let approval = Some(ApprovalRequest { id: pending.id, tool: pending.tool, arguments });
    Outcome { approval, ..Outcome::new(Status::AwaitingApproval, format!("over {}", pending.maximum)) }
}

/// The request that was `shown`, with what the person believes it to be.
pub(super) fn decided(decision: &Decision, shown: PendingApproval) -> (PendingApproval, harness::Decision) {
    let ApprovalRequest { id, tool, arguments } = decision.request.clone();
    let is_unchanged = serde_json::from_str::<Value>(&shown.arguments).is_ok_and(|shown| shown == arguments);
    let arguments = if is_unchanged { shown.arguments } else { arguments.to_string() };
    let answer = if decision.approved { harness::Decision::Approve } else { harness::Decision::Deny };
    (PendingApproval { id, tool, arguments, maximum: shown.maximum }, answer)
}

pub(super) fn spent(spend: Spend) -> Value {
    let mut report = json!(spend);
    report["cost"] = json!(u64::try_from(spend.cost / COST_UNIT).ok());
    report
}
