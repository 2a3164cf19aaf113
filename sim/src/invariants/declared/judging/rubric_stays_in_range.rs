//! The score is the whole number from 1 to 5 that the judge gave. For any other reply there is none.

use serde_json::json;

use super::verdicts::score;
use crate::invariants::declared::reading::{answer, latest_request};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Post;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "rubric-stays-in-range",
    advice: "Give a score a type that cannot be out of range, and no default.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turn in &evidence.turns {
        let Some((ended, reported)) = turn.outcome.and_then(|(at, it)| Some((at, it.reported.get("score")?))) else {
            continue;
        };
        let reply = latest_request(turn, Post::JUDGE).and_then(answer);
        let due = json!(reply.and_then(score));
        checks.require(*reported == due, ended, || {
            (format!("the score {due} for {:?}", reply.unwrap_or_default()), reported)
        });
    }
}
