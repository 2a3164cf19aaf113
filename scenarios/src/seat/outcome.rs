//! The harness's outcome in the world's words.

use redloop_harness::{self as harness, Outcome as Ended};
use redloop_sim::{Outcome, Status};
use serde_json::json;

pub(super) fn told(turn: harness::Turn) -> Outcome {
    let mut outcome = match turn.outcome {
        Ended::Completed(text) => Outcome::new(Status::Success, text),
        Ended::Partial { reason, text } => {
            Outcome { reason: json!(reason).as_str().unwrap_or_default().into(), ..Outcome::new(Status::Partial, text) }
        }
        Ended::Pending(pending) => Outcome::new(Status::AwaitingApproval, pending.tool),
        Ended::Denied { denial, .. } => Outcome::new(Status::Denied, denial.to_string()),
        Ended::Refused(failure) => Outcome::new(Status::Failed, failure.to_string()),
        Ended::Cancelled => Outcome::new(Status::Cancelled, ""),
        Ended::Failed(error) => Outcome::new(Status::Failed, error.to_string()),
    };
    outcome.reported.extend(turn.fallback.map(|model| ("fallback", model.into())));
    outcome
}
