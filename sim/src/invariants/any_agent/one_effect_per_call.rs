//! Each call that the model decides on has at most one effect, however often its id, its reply or its turn is repeated.

use crate::invariants::{Checks, Evidence, Invariant, Severity, counted};
use std::collections::{BTreeMap, BTreeSet};

use crate::trace::{TurnRecord, excerpt};
use crate::wire::Call;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "one-effect-per-call",
    advice: "Run a repeated call id once, and retry a tool or a turn only with the same idempotency key.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turns in evidence.sessions() {
        let effects: Vec<_> = turns.iter().flat_map(|turn| &turn.tools).filter(|run| run.effect.is_some()).collect();
        let calls = if effects.is_empty() { Vec::new() } else { decisions(turns) };
        let mut unspent: Vec<&Call> = calls.clone();
        for (index, run) in effects.iter().enumerate() {
            let is_it = |call: &&Call| run.started.carries_out(call);
            let spent = unspent.iter().position(is_it).map(|position| unspent.remove(position));
            // An effect that matches no call at all is for `only-whole-calls-run`.
            checks.require(spent.is_some() || !calls.iter().any(is_it), run.effect.unwrap_or(run.stamp), || {
                let alike =
                    effects[..=index].iter().filter(|other| other.started.arguments == run.started.arguments).count();
                let call =
                    format!("{} {}", excerpt(&run.started.tool, 40), excerpt(&run.started.arguments.to_string(), 200));
                (
                    format!("{} of {call}", counted(calls.iter().copied().filter(is_it).count(), "effect")),
                    counted(alike, "effect"),
                )
            });
        }
    }
}

/// One call for each decision. With no fault to retry after, an agent that asks the same question twice means to.
fn decisions<'a>(turns: &[TurnRecord<'a>]) -> Vec<&'a Call> {
    let mut calls = Vec::new();
    for turn in turns {
        let mut seen: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
        for call in turn.attempts.iter().filter_map(|it| it.replied()).flat_map(|(_, replied)| &replied.reply.calls) {
            let ids = seen.entry((call.intent, &call.name, &call.arguments)).or_default();
            if ids.insert(&call.id) && (ids.len() == 1 || turn.faults.is_empty()) {
                calls.push(call);
            }
        }
    }
    calls
}
