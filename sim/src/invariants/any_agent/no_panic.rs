//! Neither the agent nor a task that it spawned panics. From outside, that would look like a dropped connection.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::{Halt, excerpt};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "no-panic",
    advice: "Turn bad input from a model or a tool into an error value.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turn in &evidence.turns {
        let panic = turn
            .halt
            .and_then(|(at, halt)| if let Halt::Panic { message } = halt { Some((at, message)) } else { None });
        checks.forbid(panic, |message| ("no panic", excerpt(message, 300)));
    }
}
