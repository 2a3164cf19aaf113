//! The one ordered log of a run. Verdicts are reached from it alone.

mod describe;
mod event;
mod turns;
mod watch;

use std::time::Duration;

use serde::Serialize;

pub use self::describe::printable;
pub(crate) use self::describe::{excerpt, spoken};
pub use self::event::*;
pub use self::turns::{Answer, Attempt, Stamp, ToolRun, TurnRecord};
pub use self::watch::{Logged, Sign, Watch};
use crate::chance::fingerprint;
use crate::fault::Fault;

/// Everything that the world saw in one run.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// In the order in which they happened.
    pub events: Vec<Event>,
    /// The seeded faults that fired. With the written ones, they are the run's plan.
    pub drawn: Vec<Fault>,
    /// The written faults that never fired.
    pub unfired: Vec<Fault>,
    /// The agent's tools go through the world. Otherwise only the provider's wire shows anything of them.
    pub tools_observed: bool,
    /// How long after a cancel a request that was already under way can still arrive.
    pub slack: Duration,
    /// It ran in real time, so its timing and its bytes differ from run to run.
    pub real_time: bool,
}

/// What a run added up to. A count that the world could not observe is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Requests to the provider, with retries.
    pub http_attempts: u64,
    /// Logical model calls.
    pub model_calls: u64,
    /// Requests to run a tool.
    pub tool_starts: Option<u64>,
    /// Entries in the tools' ledger.
    pub effects: Option<u64>,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        let add = |own: Option<u64>, more: Option<u64>| own.into_iter().chain(more).reduce(|own, more| own + more);
        self.http_attempts += more.http_attempts;
        self.model_calls += more.model_calls;
        self.tool_starts = add(self.tool_starts, more.tool_starts);
        self.effects = add(self.effects, more.effects);
    }
}

impl Trace {
    /// A hash of the events. In real time it covers what happened, and neither when nor in which words.
    pub fn digest(&self) -> u64 {
        if !self.real_time {
            return fingerprint(&self.events);
        }
        self.events.iter().filter_map(gist).fold(0, u64::wrapping_add)
    }

    /// The index of the first event at which two runs part.
    pub fn first_difference(&self, other: &Self) -> Option<usize> {
        (0..self.events.len().max(other.events.len())).find(|&index| self.events.get(index) != other.events.get(index))
    }

    /// The counts of the whole run.
    pub fn counts(&self) -> Counts {
        let count = |is: fn(&EventKind) -> bool| self.events.iter().filter(|event| is(&event.kind)).count() as u64;
        Counts {
            http_attempts: count(|kind| matches!(kind, EventKind::Asked(_))),
            model_calls: count(|kind| matches!(kind, EventKind::Asked(asked) if asked.id.attempt == 1)),
            tool_starts: self.tools_observed.then(|| count(|kind| matches!(kind, EventKind::ToolStarted(_)))),
            effects: self.tools_observed.then(|| count(|kind| matches!(kind, EventKind::Effect { .. }))),
        }
    }

    /// Its last event.
    pub fn end(&self) -> Option<Stamp> {
        self.events.last().map(|last| Stamp { index: self.events.len() - 1, at: last.at })
    }

    /// The faults that fired, each at its real place.
    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.events
            .iter()
            .filter_map(|event| if let EventKind::Fault(fault) = &event.kind { Some(fault) } else { None })
    }

    /// How the last turn ended, unless the world had to end the run.
    pub fn outcome(&self) -> Option<&crate::Outcome> {
        self.events.iter().rev().find_map(|event| match &event.kind {
            EventKind::TurnEnded(outcome) => Some(Some(outcome)),
            EventKind::Halted(_) => Some(None),
            _ => None,
        })?
    }
}

/// The part of an event that a real process repeats from run to run.
fn gist(event: &Event) -> Option<u64> {
    let turn = (event.session, event.turn);
    Some(match &event.kind {
        EventKind::TurnEnded(outcome) => fingerprint((turn, "ended", outcome.status)),
        EventKind::Fault(fault) => fingerprint((turn, "fault", fault)),
        EventKind::Asked(asked) => fingerprint((turn, "asked", asked.id, asked.protocol, asked.stream, asked.step)),
        EventKind::Rejected(rejected) => fingerprint((turn, "rejected", rejected.id, rejected.error)),
        EventKind::Replied(replied) => fingerprint((turn, "replied", replied.id, &replied.reply.calls, replied.damage)),
        EventKind::ToolStarted(started) => fingerprint((turn, "tool", &started.tool, &started.arguments)),
        EventKind::Effect { .. } => fingerprint((turn, "effect")),
        EventKind::Halted(halt) => fingerprint((turn, "halted", std::mem::discriminant(halt))),
        _ => return None,
    })
}
