//! One run's report: its verdict, its counts and every event.

use std::fmt;

use serde::Serialize;

use super::hex;
use super::human::{describe_faults, describe_findings};
use super::timeline::Timeline;
use crate::invariants::{Finding, Severity};
use crate::lab::{Judge, Run};
use crate::scenario::Scenario;
use crate::subject::Status;
use crate::trace::{Counts, Trace, printable};

/// The result of a replay. It prints for people, and serialises for programs.
#[derive(Debug, Serialize)]
pub struct Replay {
    pub(super) scenario: String,
    pub(super) seed: u64,
    pub(super) verdict: &'static str,
    outcome: Option<Status>,
    digest: String,
    pub(super) violations: Vec<Finding>,
    accepted: Vec<Finding>,
    advice: Vec<Finding>,
    pub(super) counts: Counts,
    not_observed: Vec<String>,
    #[serde(rename = "events", serialize_with = "events")]
    pub(super) trace: Trace,
}

fn events<S: serde::Serializer>(trace: &Trace, out: S) -> Result<S::Ok, S::Error> {
    trace.events.serialize(out)
}

impl Replay {
    pub(crate) fn new(judge: &Judge, scenario: &Scenario, seed: u64, run: Run) -> Self {
        let (violations, remarks): (Vec<_>, Vec<_>) =
            run.findings.into_iter().partition(|it| judge.fails(scenario, it));
        let (advice, accepted) = remarks.into_iter().partition(|remark| remark.severity == Severity::Advice);
        Self {
            scenario: scenario.name.clone(),
            seed,
            verdict: if violations.is_empty() { "pass" } else { "fail" },
            outcome: run.trace.outcome().map(|outcome| outcome.status),
            digest: hex(run.trace.digest()),
            violations,
            accepted,
            advice,
            counts: run.trace.counts(),
            not_observed: run.trace.unfired.iter().map(ToString::to_string).collect(),
            trace: run.trace,
        }
    }

    /// Whether no invariant was broken, other than accepted ones.
    pub fn passed(&self) -> bool {
        self.violations.is_empty()
    }

    /// What the world saw.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }
}

impl fmt::Display for Replay {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            out,
            "{} {}, seed {}",
            if self.passed() { "ok" } else { "FAIL" },
            printable(&self.scenario),
            self.seed
        )?;
        write!(out, "{}", describe_findings(&Vec::from_iter(&self.violations)))?;
        for (label, remarks) in [("accepted", &self.accepted), ("advice", &self.advice)] {
            remarks
                .iter()
                .try_for_each(|remark| writeln!(out, "  {label} {}: {}", remark.invariant, remark.message))?;
        }
        self.not_observed.iter().try_for_each(|fault| writeln!(out, "  not observed: {fault}"))?;
        let marked = self.violations.iter().map(|violation| violation.event).collect();
        write!(out, "{}{}", describe_faults(&self.trace), Timeline::new(&self.trace.events, marked))?;
        writeln!(out, "  {}; digest {}", self.counts, self.digest)
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        use crate::invariants::counted;
        write!(out, "{}, {}, ", counted(self.model_calls, "model call"), counted(self.http_attempts, "HTTP attempt"))?;
        match self.tool_starts.zip(self.effects) {
            Some((starts, effects)) => write!(out, "{}, {}", counted(starts, "tool start"), counted(effects, "effect")),
            None => write!(out, "tools not observed"),
        }
    }
}
