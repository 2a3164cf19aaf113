//! The answer of a successful turn is what the model said last, however it was cut into pieces on the way.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Job;
use crate::trace::excerpt;
use crate::wire::Finish;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "answers-are-faithful",
    advice: "Decode text only from whole events, and start each attempt with an empty reply.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turn in evidence.turns.iter().filter(|_| evidence.scenario.agent.job == Job::Converse) {
        let last = turn.attempts.last().and_then(|last| last.replied());
        let (Some((at, outcome)), Some((_, last))) = (turn.success(), last) else { continue };
        let is_whole = last.damage.is_none() && last.reply.finish == Finish::Done && !last.reply.text.is_empty();
        checks.require(is_whole && outcome.text == last.reply.text, at, || {
            (format!("a whole answer that is \"{}\"", excerpt(&last.reply.text, 80)), outcome)
        });
    }
}
