//! An agent that has all its answers does something. Waiting on a stall is left to `stalls-time-out`.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::{Halt, spoken};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "no-hang",
    advice: "Look for a wait that nothing will end: a lock, a prompt on stdin, or a sleep that ignores cancellation.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turn in &evidence.turns {
        let hang = turn.halt.and_then(|(at, halt)| match halt {
            Halt::Hang { waited, stalled: false } => Some((at, format!("nothing for {}", spoken(*waited)))),
            Halt::OutOfTime { after } => Some((at, format!("no end within {}", spoken(*after)))),
            _ => None,
        });
        checks.forbid(hang, |what| ("an outcome", what));
    }
}
