//! What a sweep or a replay found, for people and for programs.

mod html;
mod human;
mod junit;
mod merge;
mod replay;
mod timeline;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

pub(crate) use self::human::describe_findings;
pub use self::merge::Merged;
pub use self::replay::Replay;
use crate::invariants::{Finding, Invariant};
use crate::lab::{Shard, Sweep};
use crate::trace::Trace;

/// The result of a sweep. It prints for people, and serialises for programs.
#[derive(Debug, Serialize)]
pub struct Report {
    /// How many runs were judged.
    pub runs: u64,
    /// How many of them broke an invariant.
    pub failed: u64,
    /// Covers every trace, whatever the order in which they ran.
    pub digest: String,
    /// The scenarios, in the order given.
    pub scenarios: Vec<ScenarioReport>,
    /// The invariants that no run gave an occasion to be broken.
    pub never_exercised: Vec<&'static str>,
    /// The marks, which are rare situations and kinds of fault, that no run got into.
    pub never_reached: Vec<&'static str>,
    /// The sweep's first seed.
    pub from: u64,
    /// This report's share of the sweep.
    pub shard: Shard,
    /// The user ended the sweep early.
    pub interrupted: bool,
    /// How long it took.
    #[serde(skip)]
    pub took: Duration,
}

/// The result of one scenario's runs.
#[derive(Debug, Serialize)]
pub struct ScenarioReport {
    /// The scenario.
    pub name: String,
    /// How many runs were judged.
    pub runs: u64,
    /// How many of them broke an invariant.
    pub failed: u64,
    /// One for each invariant that was broken.
    pub failures: Vec<Failure>,
    /// The same, for those that `redloop.toml` accepts.
    pub accepted: Vec<Failure>,
    /// The same, for rules that only advise.
    pub advice: Vec<Failure>,
    /// The faults and expectations that had no way to reach this agent.
    pub not_observed: Vec<String>,
    /// Why its passing proves nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// It ran, and if it has written faults, one of them fired.
    #[serde(skip)]
    pub reached: bool,
    #[serde(skip)]
    pub(crate) digest: u64,
    #[serde(skip)]
    pub(crate) exercised: BTreeSet<&'static str>,
    #[serde(skip)]
    pub(crate) marks: BTreeSet<&'static str>,
    #[serde(skip)]
    pub(crate) awaits_review: bool,
    #[serde(skip)]
    pub(crate) tools_observed: bool,
}

/// The runs of one scenario that broke one rule, shown by the one with the lowest seed.
#[derive(Debug, Serialize)]
pub struct Failure {
    /// The rule, and how it broke.
    #[serde(flatten)]
    pub finding: Finding,
    /// The seed.
    pub seed: u64,
    /// How many runs broke it.
    pub runs: u64,
    /// The shrunk case file.
    pub case: Option<PathBuf>,
    /// The command that shows it again.
    pub replay: String,
    /// It was seen, and did not repeat.
    pub flaky: bool,
    /// Why it is accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The shrunk run.
    #[serde(skip)]
    pub trace: Trace,
}

impl Report {
    pub(crate) fn new(scenarios: Vec<ScenarioReport>, invariants: &[Invariant], sweep: &Sweep, took: Duration) -> Self {
        let is_idle = |name: &&str| !scenarios.iter().any(|scenario| scenario.exercised.contains(name));
        let is_unreached = |name: &&str| !scenarios.iter().any(|scenario| scenario.marks.contains(name));
        Self {
            runs: scenarios.iter().map(|scenario| scenario.runs).sum(),
            failed: scenarios.iter().map(|scenario| scenario.failed).sum(),
            digest: hex(scenarios.iter().map(|scenario| scenario.digest).fold(0, u64::wrapping_add)),
            never_exercised: invariants.iter().map(|invariant| invariant.name).filter(is_idle).collect(),
            never_reached: crate::marks::all().filter(is_unreached).collect(),
            scenarios,
            from: sweep.from,
            shard: sweep.shard,
            interrupted: false,
            took,
        }
    }

    /// Whether there was nothing to judge.
    pub(crate) fn evaluated_nothing(&self) -> bool {
        !self.scenarios.iter().any(|scenario| scenario.reached)
    }

    /// 0 for green, 1 for red, 2 for a stale scenario, and 3 for a sweep that was interrupted before it found anything.
    pub fn exit_status(&self) -> u8 {
        match self {
            _ if self.failed > 0 => 1,
            _ if self.scenarios.iter().any(|scenario| scenario.error.is_some()) => 2,
            _ if self.interrupted => 3,
            _ => self.evaluated_nothing().into(),
        }
    }
}

fn hex(digest: u64) -> String {
    format!("{digest:016x}")
}
