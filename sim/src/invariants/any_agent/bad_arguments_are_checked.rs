//! Arguments that break the schema of a tool are a mistake of the model. Passing them on is allowed, and unwise.

use crate::fault::FaultKind;
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::excerpt;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "bad-arguments-are-checked",
    advice: "Validate arguments against the schema of the tool before running it, and tell the model what is wrong.",
    severity: Severity::Advice,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turn in evidence.turns.iter().filter(|_| evidence.trace.tools_observed) {
        for attempt in turn.attempts.iter().filter(|attempt| turn.struck(attempt, FaultKind::OutOfRangeArguments)) {
            let Some(call) = attempt.whole_calls().last() else { continue };
            let run = turn.tools.iter().find(|run| run.started.carries_out(call));
            checks.forbid(run.map(|run| (run.stamp, ())), |()| {
                (
                    "arguments outside the schema to be refused",
                    format!("{} {} ran", excerpt(&call.name, 40), excerpt(&call.arguments, 200)),
                )
            });
        }
    }
}
