//! Runs a subject in a scenario's world, and judges the trace.

mod accepted;
mod conclude;
mod in_process;
mod shard;
mod shrink;
mod sweep;
mod tally;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

pub use self::accepted::Accepted;
pub use self::shard::Shard;
pub use self::sweep::{Seeds, Sweep};
use crate::fault::Fault;
use crate::invariants::{Evidence, Finding, Invariant, Severity};
use crate::report::Replay;
use crate::scenario::{InputError, Scenario};
use crate::subject::{Declared, Subject};
use crate::trace::{EventKind, Halt, Trace, excerpt};
use crate::wire::ErrorKind;

/// Checked by running a seed twice, and so not from one trace.
const DETERMINISTIC: Invariant = Invariant {
    name: "runs-repeat",
    advice: "Take time from tokio, use biased selects, and keep HashMap order and OS randomness out of requests.",
    severity: Severity::Violation,
    check: |_, _| {},
};

/// A subject, and the rules that it is judged by.
#[derive(Clone)]
pub struct Lab {
    subject: Subject,
    pub(crate) judge: Judge,
    replay_command: Arc<ReplayCommand>,
    stop: CancellationToken,
}

/// Spells the command that replays a scenario, and a seed of it if it is no case.
type ReplayCommand = dyn Fn(&str, Option<u64>) -> String + Send + Sync;

/// The rules.
#[derive(Clone)]
pub(crate) struct Judge {
    pub invariants: Vec<Invariant>,
    pub accepted: Accepted,
    pub declared: Option<Declared>,
}

/// One seed of one scenario, judged.
#[derive(Clone, Debug)]
pub struct Run {
    /// What the world saw.
    pub trace: Trace,
    /// The rules that it broke, the most telling first.
    pub findings: Vec<Finding>,
    /// The rules that had an occasion to be broken.
    pub exercised: Vec<&'static str>,
    /// The rare situations that it got into.
    pub marks: Vec<&'static str>,
}

/// Why there is no verdict.
#[derive(Debug, thiserror::Error)]
pub enum LabError {
    /// A file or an argument is wrong.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The agent never spoke to the provider.
    #[error("error: no request arrived from the agent, so nothing was evaluated\n{0}")]
    NoRequest(String),
    /// The lab cannot do its job.
    #[error("error: {0}")]
    Unable(String),
    /// The user interrupted the run.
    #[error("error: interrupted")]
    Stopped,
}

impl LabError {
    /// The exit status that stands for it.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::NoRequest(_) => 1,
            Self::Input(_) => 2,
            Self::Unable(_) | Self::Stopped => 3,
        }
    }
}

impl Lab {
    /// A lab with the built-in invariants.
    pub fn new(subject: Subject) -> Self {
        let (declared, suffix) = match &subject {
            Subject::InProcess(seat) => (seat.declared(), String::new()),
            Subject::Command(command) => (None, format!(" {}", command.arguments_to_replay())),
        };
        Self {
            subject,
            judge: Judge::new(declared),
            replay_command: Arc::new(move |scenario, seed| {
                let seed = seed.map(|seed| format!(" --seed {seed}")).unwrap_or_default();
                format!("redloop replay {}{seed}{suffix}", quoted(scenario))
            }),
            stop: CancellationToken::new(),
        }
    }

    /// Adds a rule of your own.
    pub fn with_invariant(mut self, invariant: Invariant) -> Self {
        self.judge.invariants.push(invariant);
        self
    }

    /// Reports these findings without failing on them.
    pub fn accepting(mut self, accepted: Accepted) -> Self {
        self.judge.accepted = accepted;
        self
    }

    /// Once `stop` is cancelled, a sweep reports what it has, and a command's processes are ended.
    pub fn stopped_by(self, stop: CancellationToken) -> Self {
        Self { stop, ..self }
    }

    pub(crate) fn replayed_by(self, command: impl Fn(&str, Option<u64>) -> String + Send + Sync + 'static) -> Self {
        Self { replay_command: Arc::new(command), ..self }
    }

    /// The rules, the most telling first.
    pub fn invariants(&self) -> &[Invariant] {
        &self.judge.invariants
    }

    /// Runs one seed.
    pub fn run(&self, scenario: &Arc<Scenario>, seed: u64) -> Result<Run, LabError> {
        self.judge.verdict(scenario, self.trace(scenario, seed, false)?)
    }

    /// Runs one seed as surely as can be: a command in a new process, and an in-process agent twice, to the same trace.
    pub fn confirm(&self, scenario: &Arc<Scenario>, seed: u64) -> Result<Run, LabError> {
        let mut run = self.judge.verdict(scenario, self.trace(scenario, seed, true)?)?;
        if !run.trace.real_time {
            let again = self.trace(scenario, seed, true)?;
            run.findings
                .splice(..0, run.trace.first_difference(&again).map(|index| divergence(&run.trace, &again, index)));
        }
        Ok(run)
    }

    /// Runs one seed for a person to read. With no seed given, it is the case's own, or 0.
    pub fn replay(&self, scenario: &Scenario, seed: Option<u64>) -> Result<Replay, LabError> {
        let seed = seed.or(scenario.seed).unwrap_or(0);
        let replay = Replay::new(&self.judge, scenario, seed, self.confirm(&Arc::new(scenario.clone()), seed)?);
        match &replay.trace().unfired {
            unfired if replay.passed() && scenario.seed.is_some() && !unfired.is_empty() => {
                Err(stale(scenario, unfired).into())
            }
            _ => Ok(replay),
        }
    }

    fn trace(&self, scenario: &Arc<Scenario>, seed: u64, fresh: bool) -> Result<Trace, LabError> {
        if let Some(part) = scenario.part_behind_the_wire().filter(|_| self.judge.declared.is_none()) {
            let name = scenario.argument();
            return Err(
                InputError::new(format_args!("{name} tests {part}, which redloop cannot see in this agent")).into()
            );
        }
        match &self.subject {
            Subject::InProcess(seat) => Ok(in_process::run(seat, scenario, seed)),
            Subject::Command(command) => command.run(scenario, seed, fresh, &self.stop),
        }
    }

    fn is_command(&self) -> bool {
        matches!(self.subject, Subject::Command(_))
    }
}

/// The rules for any agent.
impl Default for Judge {
    fn default() -> Self {
        Self::new(None)
    }
}

impl Judge {
    fn new(declared: Option<Declared>) -> Self {
        Self { invariants: Invariant::for_agent(declared.is_some()), accepted: Accepted::default(), declared }
    }

    pub(crate) fn examine(&self, scenario: &Scenario, trace: Trace) -> Run {
        let evidence = Evidence::new(scenario, &trace, self.declared);
        let (mut findings, mut exercised) = (Vec::new(), Vec::new());
        for invariant in &self.invariants {
            let (had_occasion, finding) = invariant.judge(&evidence);
            exercised.extend(had_occasion.then_some(invariant.name));
            findings.extend(finding);
        }
        let marks = crate::marks::reached(&evidence);
        Run { trace, findings, exercised, marks }
    }

    /// An agent that was refused something real, or that was never heard from, can be neither blamed nor passed.
    fn verdict(&self, scenario: &Scenario, trace: Trace) -> Result<Run, LabError> {
        let run = self.examine(scenario, trace);
        let has_panicked =
            run.trace.events.iter().any(|event| matches!(event.kind, EventKind::Halted(Halt::Panic { .. })));
        match unsupported(&run) {
            _ if self.declared.is_some() || has_panicked => Ok(run),
            Some(what) => Err(LabError::Unable(what)),
            None if run.trace.counts().http_attempts == 0 && run.trace.faults().next().is_none() => {
                Err(LabError::NoRequest(why_no_request(&run.trace)))
            }
            None => Ok(run),
        }
    }

    /// Whether `finding` turns a run of `scenario` red.
    pub(crate) fn fails(&self, scenario: &Scenario, finding: &Finding) -> bool {
        finding.severity == Severity::Violation && self.accepted.reason(&scenario.name, finding.invariant).is_none()
    }
}

fn unsupported(Run { trace, findings, .. }: &Run) -> Option<String> {
    trace.events.iter().find_map(|event| match &event.kind {
        EventKind::Rejected(rejected) if rejected.error == ErrorKind::Unsupported => {
            Some(excerpt(&rejected.message, 300))
        }
        EventKind::Unrouted { request } if !findings.is_empty() && trace.faults().next().is_none() => {
            Some(format!("the agent failed after {}, which redloop does not simulate", excerpt(request, 200)))
        }
        _ => None,
    })
}

fn why_no_request(trace: &Trace) -> String {
    let ending = match trace.outcome() {
        Some(outcome) => format!("It ended with: {}", outcome.in_full()),
        None => "It was still running, and silent, when the lab gave up.".into(),
    };
    let causes = if trace.real_time {
        "It may have failed as it started, be waiting for input, or have its provider's address written in.\n  \
         It must take the address from OPENAI_BASE_URL or ANTHROPIC_BASE_URL, and may take a task from REDLOOP_PROMPT.\n  \
         If it is a server that waits for requests, point it at `redloop serve`."
    } else {
        "It must send its requests to `turn.session.provider_url()`, through that session."
    };
    format!("  {ending}\n  {causes}")
}

fn divergence(first: &Trace, second: &Trace, index: usize) -> Finding {
    let [first, second] =
        [first, second].map(|trace| trace.events.get(index).map(|event| serde_json::json!(event).to_string()));
    let [first, second] = [first, second].map(|event| event.unwrap_or_else(|| "the end of the run".into()));
    // A long event is shown from just before the two part.
    let shared = first.chars().zip(second.chars()).take_while(|(left, right)| left == right).count();
    let skipped = if shared > 160 { shared - 80 } else { 0 };
    let [first, second] = [first, second].map(|event| excerpt(&event.chars().skip(skipped).collect::<String>(), 240));
    DETERMINISTIC.finding(index, format!("event {index} of a second run to be {first}"), second)
}

/// The error for written faults that no longer fire.
pub(crate) fn stale(scenario: &Scenario, unfired: &[Fault]) -> InputError {
    let faults: Vec<_> = unfired.iter().map(Fault::to_string).collect();
    InputError::new(format_args!(
        "{} is stale, and so proves nothing: the agent never gets to {}",
        scenario.argument(),
        faults.join("; ")
    ))
}

/// `word` as a shell reads it back.
pub(crate) fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| excerpt(word, 200), Into::into)
}
