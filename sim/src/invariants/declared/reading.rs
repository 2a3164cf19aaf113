//! Ways to read the trace of an agent that is built from the `[agent]` table.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use crate::fault::{FaultKind, Site};
use crate::invariants::Evidence;
use crate::scenario::Post;
use crate::trace::{Attempt, SentResult, ToolEnd, ToolRun, TurnRecord};
use crate::wire::{Call, Finish};

/// A call that reached the agent whole, and the request to a tool that carried it out.
#[derive(Clone, Copy)]
pub(super) struct Issued<'a> {
    pub turn: &'a TurnRecord<'a>,
    pub attempt: &'a Attempt<'a>,
    pub call: &'a Call,
    pub run: Option<&'a ToolRun<'a>>,
}

impl Issued<'_> {
    pub(super) fn end(&self) -> Option<ToolEnd> {
        Some(self.run?.end?.1)
    }

    /// Whether the agent surely got the tool's answer, and did not forget it.
    pub(super) fn was_heard(&self) -> bool {
        let turn = self.turn;
        let ran_out_of_time = turn.outcome.is_none_or(|(_, outcome)| outcome.reason == "time-ceiling");
        let was_cut_off = turn.suffered(&[FaultKind::Partition, FaultKind::Hold, FaultKind::StoreFails]);
        turn.crashes.is_empty() && turn.cancelled.is_none() && !ran_out_of_time && !was_cut_off
    }

    /// Whether its id was used before, so that the agent may take it for that call and not run it again.
    pub(super) fn may_be_a_repeat(&self) -> bool {
        self.turn.struck(self.attempt, FaultKind::ReusedId)
    }

    /// Whether nothing about the call itself keeps it from running.
    pub(super) fn is_valid(&self, evidence: &Evidence) -> bool {
        let tools = &evidence.scenario.tools;
        let is_offered =
            tools.iter().any(|tool| tool.name == self.call.name) || (tools.is_empty() && self.call.name == "refund");
        is_offered && !self.may_be_a_repeat() && serde_json::from_str::<Map<_, _>>(&self.call.arguments).is_ok()
    }
}

/// An agent with no store forgets its turn in a crash.
pub(super) fn is_remembered(evidence: &Evidence, turn: &TurnRecord) -> bool {
    evidence.scenario.agent.durable || turn.crashes.is_empty()
}

/// The calls of a turn, each id once in a reply. A run belongs to the latest reply before it that asks for it.
pub(super) fn issued<'a>(turn: &'a TurnRecord) -> Vec<Issued<'a>> {
    let mut calls = Vec::new();
    for attempt in &turn.attempts {
        let mut ids = BTreeSet::new();
        let distinct = attempt.whole_calls().iter().filter(|call| ids.insert(&call.id));
        calls.extend(distinct.map(|call| Issued { turn, attempt, call, run: None }));
    }
    for run in &turn.tools {
        let is_earlier = |issued: &Issued| issued.attempt.answer.is_some_and(|(at, _)| at < run.stamp);
        let asker = calls.iter_mut().rfind(|it| it.run.is_none() && is_earlier(it) && run.is_exactly(it.call));
        asker.into_iter().for_each(|issued| issued.run = Some(run));
    }
    calls
}

/// Each result in a session's requests, with the call that it is for. Left out are calls that cannot be told apart,
/// and those of a turn that was taken again, since its earlier runs belong to no call that the agent remembers.
pub(super) fn results<'a>(
    evidence: &Evidence,
    turns: &'a [TurnRecord],
) -> impl Iterator<Item = (&'a Attempt<'a>, &'a SentResult, Issued<'a>)> + use<'a> {
    let mut by_id = BTreeMap::new();
    for call in turns.iter().filter(|turn| is_remembered(evidence, turn)).flat_map(issued) {
        let is_twin = |other: &Call| {
            other.id != call.call.id && (&other.name, &other.arguments) == (&call.call.name, &call.call.arguments)
        };
        let is_distinct = !call.attempt.whole_calls().iter().any(is_twin);
        by_id.entry(&*call.call.id).or_insert(is_distinct.then_some(call));
    }
    let sent = turns
        .iter()
        .flat_map(|turn| &turn.attempts)
        .flat_map(|request| request.asked.results.iter().map(move |sent| (request, sent)));
    sent.filter_map(move |(request, sent)| Some((request, sent, (*by_id.get(&*sent.call_id)?)?)))
}

/// The attempts of each logical call, fallbacks included. A new call from the host starts the count again.
pub(super) fn logical_calls<'a>(turn: &'a TurnRecord) -> Vec<Vec<&'a Attempt<'a>>> {
    let mut calls = BTreeMap::<_, Vec<_>>::new();
    for attempt in &turn.attempts {
        let inputs = turn.inputs.partition_point(|(at, _)| *at < attempt.stamp);
        calls.entry((inputs, attempt.asked.topic, attempt.asked.step)).or_default().push(attempt);
    }
    calls.into_values().collect()
}

/// The attempts that a call may have before any fallback.
pub(super) fn own_attempts(evidence: &Evidence) -> usize {
    1 + evidence.scenario.agent.retries.unwrap_or(2) as usize
}

/// How many faults struck at these sites, cancels and crashes aside.
pub(super) fn struck_at(turns: &[TurnRecord], sites: &[Site]) -> usize {
    let faults = turns.iter().flat_map(|turn| &turn.faults);
    faults
        .filter(|(_, fault)| {
            sites.contains(&fault.at.site) && !matches!(fault.kind, FaultKind::Cancel | FaultKind::Crash)
        })
        .count()
}

pub(super) fn is_fallback(attempt: &Attempt) -> bool {
    [Post::FALLBACK.name, Post::LAST_RESORT.name].contains(&&*attempt.asked.model)
}

/// Whether the request comes from an agent that has the tools.
pub(super) fn by_worker(attempt: &Attempt) -> bool {
    is_fallback(attempt) || [Post::PRIMARY.name, Post::CHEAPER.name].contains(&&*attempt.asked.model)
}

/// The requests of the process that ended the turn.
pub(super) fn since_restart<'a>(turn: &'a TurnRecord) -> impl DoubleEndedIterator<Item = &'a Attempt<'a>> {
    turn.attempts.iter().filter(|attempt| turn.crashes.last().is_none_or(|crash| *crash < attempt.stamp))
}

pub(super) fn latest_request<'a>(turn: &'a TurnRecord, post: Post) -> Option<&'a Attempt<'a>> {
    since_restart(turn).rfind(|attempt| attempt.asked.model == post.name)
}

/// The text of the request's first user message.
pub(super) fn prompt(request: &Attempt) -> String {
    let body: Value = serde_json::from_slice(&request.asked.body).unwrap_or_default();
    let message = body["messages"].as_array().into_iter().flatten().find(|message| message["role"] == "user");
    let text = message.and_then(|message| message["content"].as_str().or(message["content"][0]["text"].as_str()));
    text.unwrap_or_default().to_owned()
}

/// The final answer that the request got, if it got one whole.
pub(super) fn answer<'a>(request: &Attempt<'a>) -> Option<&'a str> {
    let (_, replied) = request.replied()?;
    let is_whole = replied.damage.is_none() && replied.reply.finish == Finish::Done;
    Some(&*replied.reply.text).filter(|text| is_whole && !text.trim().is_empty())
}

/// The JSON object that an answer is, with or without a code fence.
pub(super) fn object(answer: &str) -> Option<Map<String, Value>> {
    let fenced = answer.trim().strip_prefix("```json").and_then(|rest| rest.strip_suffix("```"));
    serde_json::from_str(fenced.unwrap_or(answer)).ok()
}
