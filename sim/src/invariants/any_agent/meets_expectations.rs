//! The `[expect]` table of the scenario holds. A count that the world could not observe is not judged.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Expect;
use crate::trace::excerpt;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "meets-expectations",
    advice: "Compare the timeline with the [expect] table of the scenario.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for expect in evidence.expectations() {
        check_never_sent(expect, evidence, checks);
        if !evidence.was_spared() {
            check_counts(expect, evidence, checks);
            check_outcome(expect, evidence, checks);
        }
    }
}

fn check_counts(expect: &Expect, evidence: &Evidence, checks: &mut Checks) {
    let trace = evidence.trace;
    let Some(end) = trace.end() else { return };
    let counts = trace.counts();
    for (name, expected, actual) in [
        ("model_calls", expect.model_calls, Some(counts.model_calls)),
        ("http_attempts", expect.http_attempts, Some(counts.http_attempts)),
        ("tool_starts", expect.tool_starts, counts.tool_starts),
        ("effects", expect.effects, counts.effects),
    ] {
        if let (Some(expected), Some(actual)) = (expected, actual) {
            checks.require(expected.admits(actual), end, || (format!("{name} = {expected}"), actual));
        }
    }
}

fn check_never_sent(expect: &Expect, evidence: &Evidence, checks: &mut Checks) {
    for text in &expect.never_sent {
        let escaped = serde_json::Value::from(&**text).to_string();
        let holds_it = |body: &[u8]| {
            // Decoded and written again, so that it is found however the agent escapes it.
            let body =
                serde_json::from_slice(body).map_or_else(|_| String::new(), |body: serde_json::Value| body.to_string());
            body.contains(&escaped[1..escaped.len() - 1])
        };
        let leak = evidence.turns.iter().flat_map(|turn| &turn.attempts).find(|attempt| holds_it(&attempt.asked.body));
        checks.forbid(leak.map(|attempt| (attempt.stamp, attempt.asked.id)), |id| {
            (format!("\"{}\" in no request", excerpt(text, 80)), format!("it in {id}"))
        });
    }
}

fn check_outcome(expect: &Expect, evidence: &Evidence, checks: &mut Checks) {
    // Without one, another invariant says why the world ended the run.
    let Some((outcome, end)) = evidence.trace.outcome().zip(evidence.trace.end()) else { return };
    if let Some(status) = expect.outcome {
        checks.require(outcome.status == status, end, || (format!("outcome = {status}"), outcome));
    }
    // Other agents have no way to give a reason or to report a value.
    if evidence.declared.is_none() {
        return;
    }
    if let Some(reason) = &expect.reason {
        checks.require(outcome.reason == *reason, end, || (format!("reason = {}", excerpt(reason, 80)), outcome));
    }
    for (name, expected) in &expect.reported {
        let actual = outcome.reported.get(&**name);
        checks.require(actual == Some(expected), end, || {
            (
                format!("{} = {expected}", excerpt(name, 80)),
                actual.map_or_else(|| "nothing".into(), ToString::to_string),
            )
        });
    }
}
