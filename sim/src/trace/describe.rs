//! Events in words, safe to print: whatever an agent, a model or a tool said stays text.

use std::fmt;

use super::{AttemptId, EventKind, Halt, Replied, ToolEnd};
use crate::scenario::values::name_of;
use crate::subject::{Input, Outcome};
use crate::wire::ErrorKind;

/// `text` with its control characters spelled out.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() { safe.extend(character.escape_debug()) } else { safe.push(character) }
    }
    safe
}

/// The printable start of `text`.
pub(crate) fn excerpt(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// "10 s", "0.375 s".
pub(crate) fn spoken(duration: std::time::Duration) -> String {
    format!("{} s", duration.as_millis() as f64 / 1000.0)
}

impl EventKind {
    /// The part of the world that acts.
    pub(crate) fn actor(&self) -> &'static str {
        match self {
            Self::Input { .. } | Self::Cancelled | Self::Crashed => "host",
            Self::Returned(_) | Self::TurnEnded(_) | Self::Asked(_) | Self::Dropped { by_agent: true, .. } => "agent",
            Self::Fault(_) => "FAULT",
            Self::Unreachable { .. } | Self::Dropped { .. } => "network",
            Self::Rejected(_) | Self::Replied(_) | Self::Unrouted { .. } => "provider",
            Self::ToolStarted(_) | Self::Effect { .. } | Self::ToolEnded { .. } | Self::Settled { .. } => "tools",
            Self::Stored { .. } => "store",
            Self::Watch(watch) => watch.actor(),
            Self::Halted(_) => "world",
        }
    }
}

impl fmt::Display for EventKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input { input: Input::Message(text), .. } => write!(out, "says \"{}\"", excerpt(text, 60)),
            Self::Input { input: Input::Resume(_), .. } => write!(out, "restarts the agent and resumes the turn"),
            Self::Input { input: Input::Decision(decision), .. } => {
                let (verb, request) = (if decision.approved { "approves" } else { "denies" }, &decision.request);
                write!(out, "{verb} {} {}", excerpt(&request.tool, 30), excerpt(&request.arguments.to_string(), 60))
            }
            Self::Returned(outcome) => write!(out, "returns: {outcome}"),
            Self::TurnEnded(outcome) => write!(out, "ends the turn: {outcome}"),
            Self::Fault(fault) => write!(out, "{fault}"),
            Self::Cancelled => write!(out, "cancels"),
            Self::Crashed => write!(out, "crashes"),
            Self::Unreachable { host } => write!(out, "cannot connect to {}", excerpt(host, 30)),
            Self::Unrouted { request } => write!(out, "404 for {}", excerpt(request, 80)),
            Self::Asked(asked) => {
                write!(out, "sends {}", asked.id)?;
                asked.results.last().map_or(Ok(()), |result| write!(out, " with result {}", excerpt(&result.text, 60)))
            }
            Self::Rejected(rejected) => write!(out, "{} {}", rejected.status, excerpt(&rejected.message, 80)),
            Self::Replied(replied) => write!(out, "{replied}"),
            Self::Dropped { attempt, by_agent: true, .. } => write!(out, "hangs up on {attempt}"),
            Self::Dropped { attempt, .. } => write!(out, "resets {attempt}"),
            Self::ToolStarted(started) => {
                let (tool, arguments) = (excerpt(&started.tool, 30), excerpt(&started.arguments.to_string(), 70));
                write!(out, "tool {} starts: {tool} {arguments}", started.number)
            }
            Self::Effect { number } => write!(out, "tool {number} has its EFFECT"),
            Self::ToolEnded { number, end } => write!(out, "tool {number} {}", ending(*end)),
            Self::Settled { committed: true, .. } => write!(out, "settles a call: it had its effect"),
            Self::Settled { .. } => write!(out, "settles a call: no effect"),
            Self::Stored { operation, applied, failed } => match (applied, failed) {
                (_, false) => write!(out, "{operation}"),
                (true, true) => write!(out, "{operation}: done, and reported as failed"),
                (false, true) => write!(out, "{operation}: failed"),
            },
            Self::Watch(watch) => write!(out, "{watch}"),
            Self::Halted(Halt::Runaway) => write!(out, "stops a runaway"),
            Self::Halted(Halt::Hang { .. } | Halt::OutOfTime { .. }) => write!(out, "gives up waiting"),
            Self::Halted(Halt::Panic { message }) => write!(out, "sees a panic: {}", excerpt(message, 80)),
        }
    }
}

fn ending(end: ToolEnd) -> &'static str {
    match end {
        ToolEnd::Succeeded => "succeeds",
        ToolEnd::Replayed => "repeats its first result",
        ToolEnd::FailedBeforeEffect => "fails before its effect",
        ToolEnd::Fatal => "fails fatally",
        ToolEnd::Unanswered => "gives no answer",
    }
}

impl fmt::Display for AttemptId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "call {}", self.call)?;
        if self.attempt > 1 { write!(out, " attempt {}", self.attempt) } else { Ok(()) }
    }
}

impl Outcome {
    fn describe(&self, characters: usize) -> String {
        let reason = if self.reason.is_empty() { String::new() } else { format!(" ({})", excerpt(&self.reason, 30)) };
        let text =
            if self.text.is_empty() { String::new() } else { format!(" \"{}\"", excerpt(&self.text, characters)) };
        format!("{}{reason}{text}", self.status)
    }

    pub(crate) fn in_full(&self) -> String {
        self.describe(500)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.describe(70))
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&name_of(self))
    }
}

impl fmt::Display for Replied {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reply.calls.split_last() {
            None => write!(out, "answers \"{}\"", excerpt(&self.reply.text, 50))?,
            Some((last, others)) => {
                let others =
                    if others.is_empty() { String::new() } else { format!("{} calls, the last ", others.len() + 1) };
                write!(out, "asks for {others}{} {}", excerpt(&last.name, 30), excerpt(&last.arguments, 70))?;
            }
        }
        self.damage.map_or(Ok(()), |damage| write!(out, " ({damage})"))
    }
}
