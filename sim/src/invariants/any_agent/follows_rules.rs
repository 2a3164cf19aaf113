//! The `[[expect.rules]]` of the scenario hold. A rule about tools that the world could not observe is not judged.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::{Happening, Pattern, Rule, names_tool};
use crate::subject::Input;
use crate::trace::{Stamp, ToolEnd, ToolRun, TurnRecord, excerpt};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "follows-rules",
    advice: "Compare the timeline with the [[expect.rules]] of the scenario.",
    severity: Severity::Violation,
    check,
};

/// An event, its tool and its content.
type Match<'a> = (Stamp, &'a str, String);

fn check(evidence: &Evidence, checks: &mut Checks) {
    let was_spared = evidence.was_spared();
    let is_observed = |rule: &&Rule| evidence.trace.tools_observed || !rule.is_about_tools();
    for rule in evidence.expectations().flat_map(|expect| &expect.rules).filter(is_observed) {
        if let (Some(count), Some(end)) = (rule.count.filter(|_| !was_spared), evidence.trace.end()) {
            let actual = matches(&rule.each, &evidence.turns).len() as u64;
            checks.require(count.admits(actual), end, || (format!("{count} × {}", rule.each), actual));
        }
        evidence.sessions().for_each(|turns| check_order(rule, turns, was_spared, checks));
    }
}

fn check_order(rule: &Rule, turns: &[TurnRecord], was_spared: bool, checks: &mut Checks) {
    let first = |pattern: &Pattern| matches(pattern, turns).first().map(|(stamp, ..)| *stamp);
    let [needed, barring] =
        [&rule.only_after, &rule.never_after].map(|it| it.as_ref().map(|pattern| (pattern, first(pattern))));
    let (each, mut seen) = (&rule.each, BTreeSet::new());
    for (at, tool, content) in matches(each, turns) {
        if let Some((pattern, first)) = needed.filter(|_| !was_spared) {
            checks.require(first.is_some_and(|first| first < at), at, || {
                (format!("{each} only after {pattern}"), "one before any")
            });
        }
        if let Some((pattern, first)) = barring {
            checks.require(first.is_none_or(|first| at <= first), at, || (format!("no {each} after {pattern}"), "one"));
        }
        if rule.at_most_once {
            let repeat = format!("{} again", excerpt(&content, 200));
            checks.require(seen.insert((tool, content)), at, || (format!("each {each} at most once"), repeat));
        }
    }
}

fn matches<'a>(pattern: &Pattern, turns: &'a [TurnRecord]) -> Vec<Match<'a>> {
    let mut found: Vec<_> = turns.iter().flat_map(|turn| happenings(pattern.event, turn)).collect();
    found.retain(|(_, tool, content)| {
        pattern.tool.as_ref().is_none_or(|wanted| names_tool(tool, wanted))
            && pattern.containing.as_ref().is_none_or(|text| content.contains(text))
    });
    found.sort();
    found
}

fn happenings<'a>(kind: Happening, turn: &'a TurnRecord) -> Vec<Match<'a>> {
    let of_tools = |when: fn(&ToolRun) -> Option<Stamp>| {
        turn.tools
            .iter()
            .filter_map(|run| Some((when(run)?, &*run.started.tool, canonical(run.started.arguments.clone()))))
            .collect()
    };
    let decisions = |approved: bool| {
        let decision = |(at, input): &(Stamp, &'a Input)| match input {
            Input::Decision(it) if it.approved == approved => {
                Some((*at, &*it.request.tool, canonical(it.request.arguments.clone())))
            }
            _ => None,
        };
        turn.inputs.iter().filter_map(decision).collect()
    };
    match kind {
        Happening::Request => {
            let body = |bytes| canonical(serde_json::from_slice(bytes).unwrap_or_default());
            turn.attempts.iter().map(|attempt| (attempt.stamp, "", body(&attempt.asked.body))).collect()
        }
        Happening::ToolStart => of_tools(|run| Some(run.stamp)),
        Happening::ToolResult => {
            of_tools(|run| Some(run.end.filter(|(_, end)| matches!(end, ToolEnd::Succeeded | ToolEnd::Replayed))?.0))
        }
        Happening::Effect => of_tools(|run| run.effect),
        Happening::Approval => decisions(true),
        Happening::Denial => decisions(false),
        Happening::Cancel => turn.cancelled.iter().map(|at| (*at, "", String::new())).collect(),
        Happening::Crash => turn.crashes.iter().map(|at| (*at, "", String::new())).collect(),
        Happening::Success => turn.success().iter().map(|(at, outcome)| (*at, "", outcome.text.clone())).collect(),
    }
}

/// One spelling, however the agent orders keys and escapes text.
fn canonical(mut value: Value) -> String {
    value.sort_all_objects();
    value.to_string()
}
