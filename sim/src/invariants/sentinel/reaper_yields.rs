//! The reaper stops only a session that is idle and under no suspicion, and speaks up once for each that is.

use super::life::{Life, Moment, SCAN};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::{Watch, spoken};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "reaper-yields",
    advice: "Let any open case, running turn or accepted refresh veto the reaper.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for life in &evidence.lives {
        let reaps = |moment: &&Moment| {
            moment.logs("would-reap") || (*moment.event == Watch::Killed && !moment.before.respawning)
        };
        let mut last_spell = None;
        for moment in life.moments.iter().filter(reaps) {
            let (state, idle) = (&moment.before, moment.stamp.at - moment.before.changed);
            let vetoes = [
                (state.wedge.is_some() || state.case.is_some(), "is wedged"),
                (state.order.is_some(), "is being refreshed"),
                (state.busy_since.is_some(), "is in a turn"),
                (state.stopped || last_spell.replace(state.changed) == Some(state.changed), "was already reaped"),
                (life.reap_idle_after.is_none_or(|limit| idle < limit), "has not been idle for long enough"),
            ];
            let veto = vetoes.into_iter().find(|(applies, _)| *applies).map(|(_, why)| (moment.stamp, why));
            checks.forbid(veto, |why| {
                (format!("the reaper to spare session {}, which {why}", life.session), "a reaping")
            });
        }
        require_reaping(life, checks);
    }
}

/// It takes a scan to see the last change, and another to see that the limit has passed.
fn require_reaping(life: &Life, checks: &mut Checks) {
    let (Some(limit), Some(end)) = (life.reap_idle_after, life.moments.last()) else { return };
    let (state, idle) = (&end.before, end.stamp.at - end.before.changed);
    if state.wedge.is_none() && idle > limit + 2 * SCAN {
        let spoke = life.logged("would-reap").chain(life.logged("reaping")).any(|it| it.stamp.at > state.changed);
        checks.require(state.stopped || spoke, end.stamp, || {
            (
                format!("session {} reaped after {}", life.session, spoken(limit)),
                format!("{} of idleness", spoken(idle)),
            )
        });
    }
}
