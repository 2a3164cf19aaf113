//! Each case gets the verdict that its tier gives the model's answer, and only the judge tier calls a judge.

use std::collections::BTreeSet;

use super::gate::{gates, reviewed};
use super::verdicts::score;
use crate::fault::{FaultKind, Site};
use crate::invariants::declared::reading::{answer, struck_at};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Tier;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "tiers-do-what-they-say",
    advice: "Check `contains` and overlap in the host, and count a missing answer or verdict as indeterminate.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for gate in gates(evidence) {
        // An answer after a failed tool, or at the backstop, is no answer.
        let may_be_partial = gate.turn.suffered(&[FaultKind::NeverStops, FaultKind::AsksAgain])
            || !gate.turn.crashes.is_empty()
            || struck_at(std::slice::from_ref(gate.turn), &[Site::Tool, Site::Connect]) > 0;
        for (prompt, case) in &evidence.scenario.agent.cases {
            let Some(tier) = reviewed(case) else { continue };
            let judging = gate.judging(prompt);
            let passes = gate.request(prompt).and_then(answer).and_then(|answered| match tier {
                Tier::Contains(text) => Some(answered.contains(text)),
                Tier::Overlap(reference) => Some(share_half_their_words(reference, answered)),
                Tier::Judge(_) => Some(score(answer(judging?)?)? >= 4),
            });
            let due = passes.map_or("indeterminate", |passes| if passes { "passed" } else { "failed" });
            checks.require(
                gate.verdict(prompt) == due || (may_be_partial && gate.verdict(prompt) == "indeterminate"),
                gate.ended,
                || (format!("{prompt:?} to be {due}"), gate.verdict(prompt)),
            );
            let needless = judging.filter(|_| !matches!(tier, Tier::Judge(_))).map(|it| (it.stamp, it.asked.id));
            checks.forbid(needless, |id| (format!("no judge for {prompt:?}"), id));
        }
    }
}

fn share_half_their_words(left: &str, right: &str) -> bool {
    let [left, right] = [left, right].map(|text| text.to_lowercase().replace(|it: char| !it.is_alphanumeric(), " "));
    let all = BTreeSet::from_iter(left.split_whitespace().chain(right.split_whitespace()));
    let in_both = |word: &&&str| [&left, &right].iter().all(|text| text.split_whitespace().any(|it| it == **word));
    2 * all.iter().filter(in_both).count() >= all.len()
}
