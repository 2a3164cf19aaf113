//! Each transition is a line of the audit log, and a respawn reports the messages that it drops.

use super::life::{Life, Moment, POLL, SCAN};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Breakage;
use crate::trace::{Logged, Watch};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "everything-is-audited",
    advice: "Log each transition as it happens, and list the unanswered messages before a kill.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for life in &evidence.lives {
        for (index, moment) in life.moments.iter().enumerate() {
            let (earlier, later) = (&life.moments[..index], &life.moments[index + 1..]);
            let near = |other: &&Moment| other.stamp.at == moment.stamp.at;
            let before = |name| earlier.iter().rev().take_while(near).any(|other| other.logs(name));
            let after = |name| later.iter().take_while(near).any(|other| other.logs(name));
            let (line, is_logged) = match moment.event {
                Watch::Killed => ("respawning or reaping", before("respawning") || before("reaping")),
                Watch::Spawned { .. } => ("respawned", after("respawned")),
                Watch::Broke { what: Breakage::Escalation } => ("escalation-failed", after("escalation-failed")),
                Watch::Broke { what: Breakage::Look } => ("one unreadable", life.logged("unreadable").count() == 1),
                Watch::Answered { status: 202, .. } => (
                    "refresh-requested",
                    life.logged("refresh-requested").any(|it| it.stamp.at.abs_diff(moment.stamp.at) < POLL),
                ),
                Watch::Logged(line) if line.name == "respawning" => {
                    check_dropped(life, moment, line, checks);
                    continue;
                }
                Watch::Logged(line) if line.name == "suspected" => ("cleared", moment.before.case.is_none()),
                _ if moment.before.case.is_some() && moment.before.wedge.is_none() => {
                    ("cleared", moment.stamp.at <= moment.before.changed + SCAN)
                }
                _ => continue,
            };
            checks.require(is_logged, moment.stamp, || (format!("a line for {line}"), "none"));
        }
    }
}

/// The latest rejected messages, of which older ones may have scrolled out of view, and the running one.
fn check_dropped(life: &Life, moment: &Moment, line: &Logged, checks: &mut Checks) {
    let state = &moment.before;
    let running = usize::from(state.busy_since.is_some());
    let count = line.dropped.len().clamp(state.rejections.min(3) + running, state.rejections + running);
    let expected = &life.messages[state.turns - count..state.turns];
    let letters = |text: &str| text.split_whitespace().collect::<String>();
    let is_same =
        |(sent, reported): (&&str, &String)| letters(sent).starts_with(&letters(reported)) && !reported.is_empty();
    checks.require(
        count == line.dropped.len() && expected.iter().zip(&line.dropped).all(is_same),
        moment.stamp,
        || (format!("{expected:?} reported as dropped"), format!("{:?}", line.dropped)),
    );
}
