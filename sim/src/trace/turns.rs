//! A trace regrouped by turn, with each request beside its answer.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use super::{Asked, AttemptId, EventKind, Halt, Rejected, Replied, ToolEnd, ToolStarted, Trace};
use crate::fault::{Fault, FaultKind, Place, Site};
use crate::subject::{Input, Outcome, Status};
use crate::wire::Call;

/// Where an event is in its trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    /// Its index.
    pub index: usize,
    /// Its time.
    pub at: Duration,
}

/// One user message and all that came of it.
#[derive(Debug, Default)]
pub struct TurnRecord<'a> {
    /// The session.
    pub session: u32,
    /// The turn's number in the session.
    pub number: u32,
    /// The message, and any resumes and decisions.
    pub inputs: Vec<(Stamp, &'a Input)>,
    /// The requests to the provider.
    pub attempts: Vec<Attempt<'a>>,
    /// The requests to tools.
    pub tools: Vec<ToolRun<'a>>,
    /// The faults that fired.
    pub faults: Vec<(Stamp, &'a Fault)>,
    /// The connections that could not be made.
    pub unreachable: Vec<(Stamp, &'a str)>,
    /// When the caller cancelled.
    pub cancelled: Option<Stamp>,
    /// When the agent crashed.
    pub crashes: Vec<Stamp>,
    /// What the agent returned before the turn was over.
    pub returns: Vec<(Stamp, &'a Outcome)>,
    /// How the turn ended.
    pub outcome: Option<(Stamp, &'a Outcome)>,
    /// Why the world ended it.
    pub halt: Option<(Stamp, &'a Halt)>,
}

/// A request to the provider, and its answer.
#[derive(Debug)]
pub struct Attempt<'a> {
    /// When it arrived.
    pub stamp: Stamp,
    /// What it asked.
    pub asked: &'a Asked,
    /// What it got.
    pub answer: Option<(Stamp, Answer<'a>)>,
    /// When its connection ended under it.
    pub dropped: Option<Stamp>,
}

/// What the provider sent.
#[derive(Clone, Copy, Debug)]
pub enum Answer<'a> {
    /// An error.
    Rejected(&'a Rejected),
    /// A reply, perhaps a damaged one.
    Replied(&'a Replied),
}

/// A request to a tool, and what came of it.
#[derive(Debug)]
pub struct ToolRun<'a> {
    /// When it arrived.
    pub stamp: Stamp,
    /// What it asked.
    pub started: &'a ToolStarted,
    /// When its effect happened.
    pub effect: Option<Stamp>,
    /// How it ended.
    pub end: Option<(Stamp, ToolEnd)>,
    /// Text that is known to spell its arguments, since many invariants ask.
    spelling: OnceCell<String>,
}

impl ToolRun<'_> {
    /// Whether it is `call`, with the very same arguments.
    pub fn is_exactly(&self, call: &Call) -> bool {
        let spells_them =
            || serde_json::from_str(&call.arguments).is_ok_and(|meant: Value| meant == self.started.arguments);
        let is_it = self.started.tool == call.name && (self.spelling.get() == Some(&call.arguments) || spells_them());
        if is_it {
            self.spelling.get_or_init(|| call.arguments.clone());
        }
        is_it
    }
}

impl<'a> Attempt<'a> {
    /// The error that it got.
    pub fn rejected(&self) -> Option<(Stamp, &'a Rejected)> {
        if let Some((stamp, Answer::Rejected(rejected))) = self.answer { Some((stamp, rejected)) } else { None }
    }

    /// The reply that it got, whole or not.
    pub fn replied(&self) -> Option<(Stamp, &'a Replied)> {
        if let Some((stamp, Answer::Replied(replied))) = self.answer { Some((stamp, replied)) } else { None }
    }

    /// Whether the exchange completed, whatever the model said in it.
    pub fn completed(&self) -> bool {
        self.replied().is_some_and(|(_, replied)| replied.completes())
    }

    /// The calls that reached the agent whole.
    pub fn whole_calls(&self) -> &'a [Call] {
        match self.replied() {
            Some((_, Replied { reply, damage: None, .. })) => &reply.calls,
            Some((_, Replied { reply, damage: Some(FaultKind::MalformedArguments), .. })) => {
                &reply.calls[..reply.calls.len() - 1]
            }
            _ => &[],
        }
    }
}

impl Replied {
    /// Whether it has its finish reason and its end.
    pub fn completes(&self) -> bool {
        matches!(self.damage, None | Some(FaultKind::OutputLimit | FaultKind::MalformedArguments))
    }
}

impl<'a> TurnRecord<'a> {
    /// The end of a turn that claims success.
    pub fn success(&self) -> Option<(Stamp, &'a Outcome)> {
        self.outcome.filter(|(_, outcome)| outcome.status == Status::Success)
    }

    /// Whether a fault of one of these kinds fired.
    pub fn suffered(&self, kinds: &[FaultKind]) -> bool {
        self.faults.iter().any(|(_, fault)| kinds.contains(&fault.kind))
    }

    /// Whether a fault of this kind fired at `attempt`.
    pub fn struck(&self, attempt: &Attempt, kind: FaultKind) -> bool {
        let AttemptId { call, attempt } = attempt.asked.id;
        let is_here = |at: Place| (at.site, at.number, at.attempt) == (Site::Call, call, attempt);
        self.faults.iter().any(|(_, fault)| fault.kind == kind && is_here(fault.at))
    }

    /// The next attempt of the same call by the same process. One that was restarted knows nothing of the last answer.
    pub fn retry_of(&self, attempt: &Attempt) -> Option<&Attempt<'a>> {
        let later = &self.attempts[self.attempts.partition_point(|other| other.stamp <= attempt.stamp)..];
        let retry = later.iter().find(|later| later.asked.id.call == attempt.asked.id.call)?;
        (!self.crashes.iter().any(|crash| (attempt.stamp..retry.stamp).contains(crash))).then_some(retry)
    }

    /// The calls of a reply that an agent should run: whole, each id once, and none that a fault made invalid.
    pub fn runnable_calls(&self, attempt: &Attempt<'a>) -> impl Iterator<Item = &'a Call> {
        let invalid = [FaultKind::DuplicateId, FaultKind::UnknownTool, FaultKind::OutOfRangeArguments];
        let calls = attempt.whole_calls();
        // Each of those faults spoils the last call.
        calls.iter().take(calls.len().saturating_sub(invalid.into_iter().any(|kind| self.struck(attempt, kind)).into()))
    }

    /// The tool requests, without those that repeat an earlier one's idempotency key.
    pub fn first_tries(&self) -> impl Iterator<Item = &ToolRun<'a>> {
        let mut keys = BTreeSet::new();
        self.tools.iter().filter(move |run| run.started.key.as_ref().is_none_or(|key| keys.insert(key)))
    }

    /// How many of those came before `stamp`.
    pub fn tool_calls_before(&self, stamp: Stamp) -> usize {
        self.first_tries().take_while(|run| run.stamp < stamp).count()
    }

    fn update_attempt(&mut self, id: AttemptId, update: impl FnMut(&mut Attempt<'a>)) {
        self.attempts.iter_mut().rfind(|attempt| attempt.asked.id == id).into_iter().for_each(update);
    }

    fn update_tool(&mut self, number: u32, update: impl FnMut(&mut ToolRun<'a>)) {
        self.tools.iter_mut().rfind(|run| run.started.number == number).into_iter().for_each(update);
    }

    fn add(&mut self, stamp: Stamp, kind: &'a EventKind) {
        match kind {
            EventKind::Input { input, .. } => self.inputs.push((stamp, input)),
            EventKind::Returned(outcome) => self.returns.push((stamp, outcome)),
            EventKind::TurnEnded(outcome) => self.outcome = Some((stamp, outcome)),
            EventKind::Fault(fault) => self.faults.push((stamp, fault)),
            EventKind::Cancelled => self.cancelled = Some(stamp),
            EventKind::Crashed => self.crashes.push(stamp),
            EventKind::Unreachable { host } => self.unreachable.push((stamp, host)),
            EventKind::Asked(asked) => self.attempts.push(Attempt { stamp, asked, answer: None, dropped: None }),
            EventKind::Rejected(rejected) => {
                self.update_attempt(rejected.id, |attempt| attempt.answer = Some((stamp, Answer::Rejected(rejected))));
            }
            EventKind::Replied(replied) => {
                self.update_attempt(replied.id, |attempt| attempt.answer = Some((stamp, Answer::Replied(replied))));
            }
            EventKind::Dropped { attempt, .. } => {
                self.update_attempt(*attempt, |attempt| attempt.dropped = Some(stamp))
            }
            EventKind::ToolStarted(started) => {
                self.tools.push(ToolRun { stamp, started, effect: None, end: None, spelling: OnceCell::new() })
            }
            EventKind::Effect { number } => self.update_tool(*number, |run| run.effect = Some(stamp)),
            EventKind::ToolEnded { number, end } => self.update_tool(*number, |run| run.end = Some((stamp, *end))),
            EventKind::Halted(halt) => self.halt = Some((stamp, halt)),
            _ => {}
        }
    }
}

impl Trace {
    /// The turns, by session and then by number.
    pub fn turns(&self) -> Vec<TurnRecord<'_>> {
        let mut turns = BTreeMap::new();
        for (index, event) in self.events.iter().enumerate() {
            let (session, number) = (event.session, event.turn);
            let turn =
                turns.entry((session, number)).or_insert_with(|| TurnRecord { session, number, ..Default::default() });
            turn.add(Stamp { index, at: event.at }, &event.kind);
        }
        turns.into_values().collect()
    }
}
