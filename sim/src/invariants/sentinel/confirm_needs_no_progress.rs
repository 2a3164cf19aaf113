//! A confirmation takes a whole window of one unbroken wedge, and the kill finds that wedge still there, with no turn running.

use super::life::{State, WINDOW};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::spoken;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "confirm-needs-no-progress",
    advice: "Start the window again after any other turn, and look once more just before the kill.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for life in &evidence.lives {
        for moment in life.logged("confirmed") {
            let lasted = suspected_wedge(&moment.before).map(|since| moment.stamp.at - since);
            checks.require(lasted >= Some(WINDOW), moment.stamp, || {
                let seen =
                    lasted.map_or("progress since the suspicion".into(), |lasted| format!("only {}", spoken(lasted)));
                (format!("session {} confirmed after {} without progress", life.session, spoken(WINDOW)), seen)
            });
            let has_failed_again = suspected_wedge(&moment.before).is_some_and(|since| moment.before.shown >= since);
            checks.require(
                moment.before.busy_since.is_none() || has_failed_again || lasted >= Some(2 * WINDOW),
                moment.stamp,
                || (format!("session {}'s running turn to be waited for", life.session), "a confirmation"),
            );
        }
        for kill in life.recoveries() {
            let is_confirmed =
                life.logged("confirmed").any(|it| it.stamp < kill.stamp && it.before.case == kill.before.case);
            let is_still = suspected_wedge(&kill.before).is_some() && kill.before.busy_since.is_none();
            checks.require(is_confirmed && is_still, kill.stamp, || {
                let seen =
                    if is_confirmed { "a kill after progress, or in a running turn" } else { "a kill without one" };
                (format!("session {} killed only on a confirmation that still holds", life.session), seen)
            });
        }
    }
}

/// When the wedge that now shows was suspected.
fn suspected_wedge(state: &State) -> Option<std::time::Duration> {
    let (wedge, (suspected, _)) = state.wedge.zip(state.case)?;
    (wedge.needed < suspected).then_some(suspected.at)
}
