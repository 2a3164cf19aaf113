//! The life of each nonce, replayed from store operations of the form `VERB NONCE KEY`.

use crate::invariants::Evidence;
use crate::trace::{Event, EventKind, Stamp, ToolRun, TurnRecord};

/// One session's transitions, without those that were not allowed.
pub(crate) struct History<'a> {
    pub turns: &'a [TurnRecord<'a>],
    steps: Vec<Step<'a>>,
}

pub(crate) struct Step<'a> {
    pub stamp: Stamp,
    pub turn: u32,
    pub verb: Verb,
    pub nonce: &'a str,
    pub key: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verb {
    Reserve,
    Commit,
    Release,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State<'a> {
    Free,
    Reserved(&'a str),
    Spent,
}

impl<'a> History<'a> {
    pub(super) fn all(evidence: &'a Evidence) -> impl Iterator<Item = Self> {
        let applies = !evidence.scenario.agent.capabilities.is_empty();
        evidence.sessions().filter(move |_| applies).map(|turns| Self::of(evidence, turns))
    }

    pub(crate) fn of(evidence: &'a Evidence, turns: &'a [TurnRecord]) -> Self {
        let mut history = Self { turns, steps: Vec::new() };
        let events = evidence.trace.events.iter().enumerate().filter(|(_, event)| event.session == turns[0].session);
        for step in events.filter_map(|(index, event)| Step::of(index, event)) {
            let needs = if step.verb == Verb::Reserve { State::Free } else { State::Reserved(step.key) };
            if history.state(step.nonce, step.stamp) == needs {
                history.steps.push(step);
            }
        }
        history
    }

    pub(crate) fn taken(&self, verb: Verb) -> impl Iterator<Item = &Step<'a>> {
        self.steps.iter().filter(move |step| step.verb == verb)
    }

    pub(crate) fn state(&self, nonce: &str, at: Stamp) -> State<'a> {
        match self.steps.iter().rfind(|step| step.nonce == nonce && step.stamp < at) {
            None | Some(Step { verb: Verb::Release, .. }) => State::Free,
            Some(Step { verb: Verb::Reserve, key, .. }) => State::Reserved(key),
            Some(Step { verb: Verb::Commit, .. }) => State::Spent,
        }
    }

    pub(super) fn runs(&self, key: &'a str) -> impl Iterator<Item = &'a ToolRun<'a>> {
        self.turns.iter().flat_map(|turn| &turn.tools).filter(move |run| run.started.key.as_deref() == Some(key))
    }
}

impl<'a> Step<'a> {
    fn of(index: usize, event: &'a Event) -> Option<Self> {
        let EventKind::Stored { operation, applied: true, .. } = &event.kind else { return None };
        let mut words = operation.split(' ');
        let verb = match words.next()? {
            "reserve" => Verb::Reserve,
            "commit" => Verb::Commit,
            "release" => Verb::Release,
            _ => return None,
        };
        Some(Self {
            stamp: Stamp { index, at: event.at },
            turn: event.turn,
            verb,
            nonce: words.next()?,
            key: words.next()?,
        })
    }
}

impl State<'_> {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Free => "free",
            Self::Reserved(_) => "reserved",
            Self::Spent => "spent",
        }
    }
}
