//! Only `live` kills unasked. A confirmed wedge is respawned or escalated, once, and so is every failure of the machine.

use super::life::{Life, Moment, POLL, WINDOW};
use crate::invariants::{Checks, Evidence, Invariant, Severity, counted};
use crate::scenario::{Breakage, Recovery};
use crate::trace::{Watch, spoken};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "detection-is-not-authority",
    advice: "Kill only in live mode. Escalate once in the other modes, and whenever a respawn fails.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for life in &evidence.lives {
        for moment in &life.moments {
            match moment.event {
                Watch::Killed if moment.before.order.is_none() => {
                    checks.require(life.recovery == Recovery::Live, moment.stamp, || {
                        ("no kill outside live mode", "a kill")
                    });
                }
                Watch::Broke { what: Breakage::Kill | Breakage::Spawn } => {
                    let escalates = life.after(moment).first().is_some_and(|next| next.logs("escalated"));
                    checks.require(escalates, moment.stamp, || ("an escalation of the failure", "none"));
                }
                _ if moment.logs("confirmed") => check_case(life, moment, checks),
                _ => {}
            }
        }
        if let Some(end) = life.moments.last().filter(|end| *end.event == Watch::Ended) {
            let due = life.logged("escalated").count();
            let paged = life.moments.iter().filter(|moment| matches!(moment.event, Watch::Paged { .. })).count();
            checks.require(paged == due, end.stamp, || {
                (format!("{} to reach a person", counted(due, "escalation")), paged)
            });
        }
    }
}

fn check_case(life: &Life, confirmed: &Moment, checks: &mut Checks) {
    let case = life.after(confirmed).iter().take_while(|moment| moment.before.case == confirmed.before.case);
    let case: Vec<_> = case.take_while(|moment| moment.before.order.is_none()).collect();
    let verdicts = ["would-respawn", "respawning", "escalated"];
    let done: Vec<_> = case.iter().filter_map(|moment| verdicts.into_iter().find(|name| moment.logs(name))).collect();
    // The session may heal, or be refreshed by a person, before anything is due.
    let is_overtaken = |moment: &&Moment| match moment.event {
        Watch::Answered { status, .. } => *status == 202,
        _ => moment.before.wedge.is_none(),
    };
    let broke =
        case.iter().any(|moment| matches!(moment.event, Watch::Broke { what: Breakage::Kill | Breakage::Spawn }));
    let held_up = case.iter().find(|moment| moment.logs("escalated")).is_some_and(|escalated| {
        let was_busy = escalated.before.busy_since.is_some() && escalated.stamp.at >= confirmed.stamp.at + WINDOW;
        was_busy || super::refresh_is_guarded::is_spent(life, escalated)
    });
    if let Some(verdict) = case.iter().find(|moment| verdicts.iter().any(|name| moment.logs(name))) {
        // Only a running turn is a reason to wait, and only for one more window.
        let free_since = if verdict.before.busy_since.is_some() { verdict.stamp.at } else { verdict.before.shown };
        let due = free_since.clamp(confirmed.stamp.at, confirmed.stamp.at + WINDOW) + POLL;
        checks.require(verdict.stamp.at <= due, verdict.stamp, || {
            (
                "the confirmation acted on at once",
                format!("a delay of {}", spoken(verdict.stamp.at - confirmed.stamp.at)),
            )
        });
    }
    let expected: &[_] = match life.recovery {
        _ if done.is_empty() && case.iter().any(is_overtaken) => &[],
        Recovery::DetectOnly => &["escalated"],
        Recovery::DryRun => &["would-respawn", "escalated"],
        Recovery::Live if broke => &["respawning", "escalated"],
        Recovery::Live if held_up => &["escalated"],
        Recovery::Live => &["respawning"],
    };
    checks.require(done == expected, confirmed.stamp, || {
        (format!("{expected:?} after the confirmation"), format!("{done:?}"))
    });
}
