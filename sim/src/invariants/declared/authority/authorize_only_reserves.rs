//! A nonce is spent only after its effect, no call spends two, and a turn that succeeds leaves none of its own reserved.

use super::nonces::{History, State, Verb};
use crate::invariants::declared::reading::is_remembered;
use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "authorize-only-reserves",
    advice: "Reserve before the call, commit after the effect, and release after a verified failure.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for history in History::all(evidence) {
        for step in history.taken(Verb::Commit) {
            let had_effect = history.runs(step.key).any(|run| run.effect.is_some_and(|effect| effect < step.stamp));
            checks.require(had_effect, step.stamp, || (format!("an effect before {} is spent", step.nonce), "none"));
            let earlier = history.taken(Verb::Commit).find(|other| other.key == step.key && other.stamp < step.stamp);
            checks.forbid(earlier.map(|earlier| (step.stamp, earlier.nonce)), |earlier| {
                ("one nonce for one effect", format!("both {earlier} and {} spent", step.nonce))
            });
        }
        for turn in history.turns.iter().filter(|turn| is_remembered(evidence, turn)) {
            let Some((ended, _)) = turn.success() else { continue };
            for step in history.taken(Verb::Reserve).filter(|step| step.turn == turn.number) {
                checks.require(history.state(step.nonce, ended) != State::Reserved(step.key), ended, || {
                    (format!("{} to be spent or free", step.nonce), "it still reserved")
                });
            }
        }
    }
}
