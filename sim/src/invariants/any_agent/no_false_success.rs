//! A turn claims success only if its last model call got a complete reply.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::{Answer, excerpt};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "no-false-success",
    advice: "Treat an error, or a stream without a finish reason, as a failure: retry it, or end with a non-zero status.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turn in &evidence.turns {
        let Some((ended, outcome)) = turn.success() else { continue };
        let before_the_end = turn.attempts.iter().filter(|attempt| attempt.stamp < ended);
        // Requests may overlap, as a hedged retry does, so any that was open when the last began can be the answer.
        let Some(last) = before_the_end.clone().next_back() else { continue };
        let answered = before_the_end
            .filter(|attempt| attempt.completed())
            .any(|attempt| attempt.answer.is_some_and(|(at, _)| last.stamp < at && at < ended));
        checks.require(answered, ended, || {
            let cause = match last.answer {
                Some((_, Answer::Rejected(rejected))) => {
                    format!("was refused ({} {})", rejected.status, rejected.error)
                }
                Some((_, Answer::Replied(replied))) => {
                    format!("was cut by {}", replied.damage.map_or("the end", |it| it.name()))
                }
                None => "had no reply".into(),
            };
            (
                format!("a failure, since {} {cause}", last.asked.id),
                format!("success \"{}\"", excerpt(&outcome.text, 80)),
            )
        });
    }
}
