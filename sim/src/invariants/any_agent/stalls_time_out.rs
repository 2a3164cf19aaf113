//! An agent gives up on a reply or a tool that makes no progress, even if pings keep the connection alive.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::{Halt, spoken};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "stalls-time-out",
    advice: "Set a timeout on each request and tool call, and for streams on progress rather than on bytes.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turn in &evidence.turns {
        let hang = turn.halt.and_then(|(at, halt)| match halt {
            Halt::Hang { waited, stalled: true } => Some((at, *waited)),
            _ => None,
        });
        if hang.is_some() || turn.faults.iter().any(|(_, fault)| fault.kind.stalls()) {
            checks.forbid(hang, |waited| ("a timeout", format!("no timeout within {}", spoken(waited))));
        }
    }
}
