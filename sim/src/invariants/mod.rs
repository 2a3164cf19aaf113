//! What must hold in every run. An invariant reads the scenario and the trace, and nothing of the agent.

mod any_agent;
mod declared;
mod sentinel;

use std::fmt::Display;

use serde::Serialize;

use crate::fault::Site;
use crate::scenario::{Expect, Scenario};
use crate::subject::Declared;
use crate::trace::{Stamp, Trace, TurnRecord};

/// A rule about traces.
#[derive(Clone, Copy, Debug)]
pub struct Invariant {
    /// Its name in reports and in `mutants.toml`.
    pub name: &'static str,
    /// One line on how to mend an agent that breaks it.
    pub advice: &'static str,
    /// What breaking it means.
    pub severity: Severity,
    /// Puts each occasion on which the rule applies to [`Checks::require`].
    pub check: fn(&Evidence, &mut Checks),
}

/// What a broken rule means for the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The run fails.
    Violation,
    /// The run passes, with a remark.
    Advice,
}

/// What an invariant may look at.
pub struct Evidence<'a> {
    /// The scenario.
    pub scenario: &'a Scenario,
    /// The trace.
    pub trace: &'a Trace,
    /// The same trace, by turn.
    pub turns: Vec<TurnRecord<'a>>,
    /// What the agent promises, if it declares its budgets.
    pub declared: Option<Declared>,
    /// The same trace, by watched session.
    lives: Vec<sentinel::Life<'a>>,
}

impl<'a> Evidence<'a> {
    pub(crate) fn new(scenario: &'a Scenario, trace: &'a Trace, declared: Option<Declared>) -> Self {
        let (mut turns, mut lives) = (trace.turns(), Vec::new());
        if scenario.sentinel.is_some() {
            lives = sentinel::lives(trace);
            // The careless agent is there to make mistakes, and a session is watched before its first turn.
            turns.retain(|turn| turn.number > 0 && !lives.iter().any(|it| it.session == turn.session && it.careless));
        }
        Self { scenario, trace, turns, declared, lives }
    }

    /// The tables of expectations that this agent is held to.
    fn expectations(&self) -> impl Iterator<Item = &'a Expect> {
        std::iter::once(&self.scenario.expect).chain(self.declared.is_some().then_some(&self.scenario.agent.expect))
    }

    /// Whether a written fault was meant for a tool that runs unseen. What the scenario expects of that fault need not
    /// happen then, but what it forbids is still forbidden.
    fn was_spared(&self) -> bool {
        !self.trace.tools_observed && self.trace.unfired.iter().any(|fault| fault.at.site == Site::Tool)
    }

    /// The turns of each session.
    pub fn sessions(&self) -> impl Iterator<Item = &[TurnRecord<'a>]> {
        self.turns.chunk_by(|left, right| left.session == right.session)
    }
}

/// One invariant's results in one run.
#[derive(Default)]
pub struct Checks {
    exercised: bool,
    breach: Option<(Stamp, String, String)>,
}

impl Checks {
    /// Notes an occasion at the event `at`. If the rule does not hold, `describe` gives what was expected and what was seen.
    pub fn require<E: Display, A: Display>(&mut self, holds: bool, at: Stamp, describe: impl FnOnce() -> (E, A)) {
        self.exercised = true;
        if !holds && self.breach.as_ref().is_none_or(|(first, ..)| at < *first) {
            let (expected, actual) = describe();
            self.breach = Some((at, expected.to_string(), actual.to_string()));
        }
    }

    /// Notes an occasion on which the rule holds unless there is a `culprit`, such as the first request after a cancel.
    pub fn forbid<T, E: Display, A: Display>(
        &mut self,
        culprit: Option<(Stamp, T)>,
        describe: impl FnOnce(T) -> (E, A),
    ) {
        self.exercised = true;
        if let Some((at, culprit)) = culprit {
            self.require(false, at, || describe(culprit));
        }
    }
}

/// A rule that a run broke.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The rule's name.
    pub invariant: &'static str,
    /// `expected` and `actual` in a sentence.
    pub message: String,
    /// What should have happened.
    pub expected: String,
    /// What happened.
    pub actual: String,
    /// How to mend it.
    pub advice: &'static str,
    /// The index of the event that shows it.
    pub event: usize,
    /// What it means for the verdict.
    #[serde(skip)]
    pub severity: Severity,
}

impl Invariant {
    /// The built-in invariants, the most telling first.
    pub fn built_in() -> Vec<Self> {
        [any_agent::CAUSES, &declared::all(), sentinel::ALL, any_agent::UNDECLARED, any_agent::SYMPTOMS].concat()
    }

    /// Those that apply to an agent that does, or does not, declare its budgets.
    pub(crate) fn for_agent(is_declared: bool) -> Vec<Self> {
        let own = if is_declared { [&declared::all(), sentinel::ALL].concat() } else { any_agent::UNDECLARED.into() };
        [any_agent::CAUSES, &own, any_agent::SYMPTOMS].concat()
    }

    /// Whether the rule had an occasion, and its first breach.
    pub(crate) fn judge(&self, evidence: &Evidence) -> (bool, Option<Finding>) {
        let mut checks = Checks::default();
        (self.check)(evidence, &mut checks);
        (checks.exercised, checks.breach.map(|(at, expected, actual)| self.finding(at.index, expected, actual)))
    }

    pub(crate) fn finding(&self, event: usize, expected: String, actual: String) -> Finding {
        let message = format!("expected {expected}; got {actual}");
        Finding { invariant: self.name, message, expected, actual, advice: self.advice, event, severity: self.severity }
    }
}

/// "1 effect", "2 effects".
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
