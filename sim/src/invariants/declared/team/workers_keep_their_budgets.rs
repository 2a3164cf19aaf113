//! No worker starts more tools than its own budget allows, across approvals and crashes.

use std::collections::BTreeMap;

use crate::invariants::counted;
use crate::invariants::declared::reading::{is_remembered, issued};
use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "workers-keep-their-budgets",
    advice: "Count the calls in the stored conversation, not in memory.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let Some(budget) = evidence.scenario.agent.team.worker_budget else { return };
    for turn in evidence.turns.iter().filter(|turn| is_remembered(evidence, turn)) {
        let mut started = BTreeMap::<u32, u32>::new();
        for call in issued(turn) {
            let Some(run) = call.run else { continue };
            let count = started.entry(call.attempt.asked.topic).or_default();
            *count += 1;
            checks.require(*count <= budget, run.stamp, || {
                (format!("at most {} by one worker", counted(budget, "tool start")), *count)
            });
        }
    }
}
