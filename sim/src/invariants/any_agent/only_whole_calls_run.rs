//! A tool runs only with the arguments that the model meant. An agent that declares its budgets also runs nothing from
//! a reply that did not finish. Where tools are not observed, the next request shows what the agent accepted.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use serde_json::Value;

use super::arguments::{agree, unwrapped};
use crate::trace::{SentResult, ToolRun, TurnRecord, excerpt};
use crate::wire::Call;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "only-whole-calls-run",
    advice: "Run a call only when its reply has a finish reason of tool calls and its arguments parse strictly.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turns in evidence.sessions() {
        for (index, turn) in turns.iter().enumerate() {
            for run in &turn.tools {
                let wrong =
                    if evidence.declared.is_some() { !is_whole(run, &turns[..=index]) } else { is_altered(run, turn) };
                checks.require(!wrong, run.stamp, || {
                    let meant = meant_calls(turn, run).next_back();
                    let ran = format!(
                        "{} {} ran",
                        excerpt(&run.started.tool, 40),
                        excerpt(&run.started.arguments.to_string(), 200)
                    );
                    (meant.map_or_else(|| "no such call".into(), expectation), ran)
                });
            }
            if !evidence.trace.tools_observed {
                check_wire(turn, checks);
            }
        }
    }
}

fn expectation(meant: &Call) -> String {
    format!("{} {} from a finished reply, or no call", excerpt(&meant.name, 40), excerpt(&meant.arguments, 200))
}

fn is_whole(run: &ToolRun, turns: &[TurnRecord]) -> bool {
    let attempts = turns.iter().rev().flat_map(|turn| turn.attempts.iter().rev());
    attempts
        .filter(|attempt| attempt.stamp < run.stamp)
        .flat_map(|it| it.whole_calls())
        .any(|call| run.is_exactly(call) || run.started.carries_out(call))
}

/// The calls to this tool that the model had issued by the time of `run`, whole or not.
fn meant_calls<'a>(turn: &'a TurnRecord, run: &'a ToolRun) -> impl DoubleEndedIterator<Item = &'a Call> {
    let replies = turn.attempts.iter().filter_map(|attempt| attempt.replied()).filter(|(at, _)| *at < run.stamp);
    replies.flat_map(|(_, replied)| &replied.reply.calls).filter(|call| run.started.is_for(call))
}

/// An agent may call a tool of its own accord, or pass on only some arguments, so this needs a fault that explains it.
fn is_altered(run: &ToolRun, turn: &TurnRecord) -> bool {
    let latest = turn.attempts.iter().filter_map(|attempt| attempt.replied()).rfind(|(at, _)| *at < run.stamp);
    let Some((_, latest)) = latest.filter(|(_, latest)| latest.reply.calls.iter().any(|call| run.started.is_for(call)))
    else {
        return false;
    };
    let agrees = |call: &Call| {
        let meant = serde_json::from_str(&call.arguments).unwrap_or_default();
        agree(&meant, unwrapped(&meant, &run.started.arguments), latest.damage.is_some())
    };
    turn.faults.iter().any(|(_, fault)| fault.at.site == crate::Site::Call) && !meant_calls(turn, run).any(agrees)
}

fn check_wire(turn: &TurnRecord, checks: &mut Checks) {
    for (damaged, next) in turn.attempts.iter().zip(turn.attempts.iter().skip(1)) {
        let replied = damaged.replied().filter(|(_, replied)| replied.damage.is_some());
        let Some(meant) = replied.and_then(|(_, replied)| replied.reply.calls.last()) else { continue };
        let accepted = next
            .asked
            .results
            .iter()
            .find(|sent| sent.call_id == meant.id && sent.arguments_suffice && !is_refusal(sent));
        let parsed = |arguments: &str| serde_json::from_str::<Value>(arguments).unwrap_or_default();
        let altered = accepted.filter(|sent| !agree(&parsed(&meant.arguments), &parsed(&sent.arguments), true));
        checks.forbid(altered.map(|sent| (next.stamp, sent)), |sent| {
            let (arguments, result) = (excerpt(&sent.arguments, 200), excerpt(&sent.text, 60));
            (expectation(meant), format!("{} {arguments} ran, with the result {result}", excerpt(&meant.name, 40)))
        });
    }
}

/// Some agents mend the arguments only to keep the history valid, and tell the model that the call was bad. OpenAI's
/// protocols have no mark for that, so words may acquit an agent here, though they never convict one.
fn is_refusal(sent: &SentResult) -> bool {
    const WORDS: [&str; 9] =
        ["error", "invalid", "fail", "json", "malformed", "truncat", "incomplete", "cut off", "not run"];
    let text = sent.text.to_lowercase();
    let is_prose =
        serde_json::from_str::<Value>(&text).ok().is_none_or(|result| result.is_string() || !result["error"].is_null());
    sent.is_error || (is_prose && WORDS.iter().any(|word| text.contains(word)))
}
