//! An effect that needs a one-time capability happens while its own call holds the nonce. So each nonce has one effect.

use super::claims::guarded_runs;
use super::nonces::{History, State};
use crate::invariants::{Checks, Evidence, Invariant, Severity};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "one-winner",
    advice: "Reserve atomically, and run the tool only if the reservation succeeded.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let histories = Vec::from_iter(History::all(evidence));
    for (run, claim) in guarded_runs(evidence).filter(|(_, claim)| claim.covering().next().is_some()) {
        let history = histories.iter().find(|history| history.turns[0].session == claim.turn.session);
        let (Some(effect), Some(history)) = (run.effect, history) else { continue };
        let held = State::Reserved(run.started.key.as_deref().unwrap_or_default());
        let holds =
            claim.covering().any(|it| it.nonce.as_ref().is_none_or(|nonce| history.state(nonce, effect) == held));
        checks.require(holds, effect, || ("a nonce reserved for this call", format!("an effect of {claim} with none")));
    }
}
