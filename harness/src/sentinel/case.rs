//! Decides what to do about one session, from each reading and the time. Does no I/O.

use std::time::Duration;

use tokio::time::Instant;

use super::classify::{Observation, Reading, Wedge};
use super::policy::{Policy, Recovery};

/// How often to look at a session whose running turn holds up a decision.
const BUSY_POLL: Duration = Duration::from_secs(1);

/// A wedge, from its first sighting until it is cured or clears.
pub(super) struct Case {
    pub wedge: Wedge,
    pub stage: Stage,
    /// The end of the stage's window.
    pub due: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Suspected,
    Confirmed,
    /// Left to a person.
    Escalated,
}

pub(super) enum Step {
    Wait,
    Suspect(Wedge),
    Clear,
    Confirm,
    Escalate(&'static str),
    Rehearse,
    Respawn,
    Reap,
}

/// The next step. Each is decided on a reading of its own, so a kill always follows a look taken after confirmation.
pub(super) fn decide(policy: &Policy, case: Option<&Case>, reading: &Reading, idle: bool, now: Instant) -> Step {
    let (case, wedge) = match (case, &reading.wedge) {
        (None, Some(wedge)) => return Step::Suspect(wedge.clone()),
        (None, None) if idle && !reading.busy => return Step::Reap,
        (None, None) => return Step::Wait,
        (Some(case), Some(wedge)) if wedge.continues(&case.wedge) => (case, wedge),
        (Some(_), _) => return Step::Clear,
    };
    let window_over = now >= case.due;
    // A running turn may yet succeed, unless further failures show that it is just the next of a stream. A short pane
    // may have no room to show them, so the wait for it has an end.
    let settled = !reading.busy || wedge.failures > case.wedge.failures || now >= case.due + policy.confirm_window;
    match (case.stage, policy.recovery) {
        (Stage::Suspected, _) if window_over && settled => Step::Confirm,
        (Stage::Confirmed, Recovery::DetectOnly) => Step::Escalate("recovery is detect-only"),
        (Stage::Confirmed, Recovery::DryRun) => Step::Rehearse,
        (Stage::Confirmed, Recovery::Live) if !reading.busy => Step::Respawn,
        (Stage::Confirmed, Recovery::Live) if window_over => Step::Escalate("a turn was running at every look"),
        _ => Step::Wait,
    }
}

/// When to look again after a look that began at `now`.
pub(super) fn next_look(policy: &Policy, case: Option<&Case>, now: Instant) -> Instant {
    let (scan, poll) = (now + policy.scan_every, now + BUSY_POLL);
    match case {
        Some(Case { stage: Stage::Suspected, due, .. }) => scan.min(poll.max(*due)),
        Some(Case { stage: Stage::Confirmed, .. }) => scan.min(poll),
        _ => scan,
    }
}

/// How long a session has looked the same.
#[derive(Default)]
pub(super) struct Stillness {
    seen: Option<Observation>,
    /// `None` once the reaper has had its say about this spell.
    pub since: Option<Instant>,
}

impl Stillness {
    /// Takes in the latest observation, and says whether the session is now idle.
    pub(super) fn is_idle(&mut self, policy: &Policy, seen: Option<Observation>, now: Instant) -> bool {
        if self.seen != seen {
            *self = Self { since: seen.is_some().then_some(now), seen };
        }
        self.since.zip(policy.reap_idle_after).is_some_and(|(since, limit)| now - since >= limit)
    }
}
