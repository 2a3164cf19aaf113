//! A recovery, or a refresh with `fresh`, starts a new conversation. Any other refresh resumes the old one.
//! The run has as many fresh respawns as its scenario expects.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Refresh;
use crate::trace::Watch;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "fresh-means-fresh",
    advice: "Kill, which saves the resume entry; then clear that entry; then spawn.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for life in &evidence.lives {
        for moment in &life.moments {
            let Watch::Spawned { resumed, .. } = *moment.event else { continue };
            let name = |resumed| if resumed { "its old conversation" } else { "a new conversation" };
            let should_resume = moment.before.order == Some(Refresh::Resume);
            checks.require(resumed == should_resume, moment.stamp, || {
                (format!("session {} spawned with {}", life.session, name(should_resume)), name(resumed))
            });
            checks.require(moment.before.stopped, moment.stamp, || ("a kill before the spawn", "two processes"));
        }
    }
    let moments = evidence.lives.iter().flat_map(|life| &life.moments);
    let expected = evidence.scenario.sentinel.as_ref().and_then(|sentinel| sentinel.expect_fresh_respawns);
    if let Some((expected, end)) = expected.zip(moments.clone().map(|moment| moment.stamp).max()) {
        let count = moments.filter(|moment| matches!(moment.event, Watch::Spawned { resumed: false, .. })).count();
        checks.require(expected.admits(count as u64), end, || (format!("fresh respawns = {expected}"), count));
    }
}
