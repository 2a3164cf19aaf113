//! A session has one refresh at a time and 5 in 10 minutes, from the sentinel and the route together, and no fewer.

use std::time::Duration;

use super::life::{Life, Moment};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Refresh;
use crate::trace::Watch;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "refresh-is-guarded",
    advice: "Put the sentinel's own respawns and the route's behind one guard.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for life in &evidence.lives {
        for moment in &life.moments {
            if let Watch::Answered { request: Refresh::Fresh | Refresh::Resume, status, .. } = *moment.event {
                let is_busy = moment.before.order.is_some() || moment.before.respawning;
                let expected = if is_busy {
                    409
                } else if is_spent(life, moment) {
                    429
                } else {
                    202
                };
                checks.require(status == expected, moment.stamp, || (format!("{expected} for this refresh"), status));
            } else if is_admission(moment) {
                checks.require(!is_spent(life, moment), moment.stamp, || {
                    ("at most 5 refreshes in 10 minutes", "a sixth")
                });
            }
        }
    }
}

/// Whether the session's allowance was used up before `moment`.
pub(super) fn is_spent(life: &Life, moment: &Moment) -> bool {
    let is_recent =
        |other: &&Moment| other.stamp < moment.stamp && moment.stamp.at < other.stamp.at + Duration::from_secs(600);
    life.moments.iter().filter(is_recent).filter(|other| is_admission(other)).count() >= 5
}

fn is_admission(moment: &Moment) -> bool {
    matches!(moment.event, Watch::Answered { status: 202, .. })
        || (moment.logs("respawning") && moment.before.order.is_none())
}
