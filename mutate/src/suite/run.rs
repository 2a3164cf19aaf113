//! Runs one check, and reads what it found.

use std::ops::ControlFlow;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;
use serde::Deserialize;

use super::build::in_copy;
use super::{Check, Stage, Suite, is_called};
use crate::error::{AtPath, Result};
use crate::process::{Ending, Finished, watch};
use crate::report::{Kill, KillKind};
use crate::weave::{MutantId, REACH_LOG, SWITCH, switch_value};

/// The invariant under which the oracle reports a panic.
const NO_PANIC: &str = "no-panic";
/// A check may take this many times as long as it did with no mutant.
const SLOWDOWN_MAX: u32 = 10;

/// What a run is looking for.
#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    /// The first failure of any kind.
    AnyFailure,
    /// A violation of this invariant, shrunk to a case in this directory.
    Violation { invariant: &'a str, cases: &'a Path },
    /// The failure of this test.
    Test(&'a str),
}

#[derive(Clone, Copy)]
pub(crate) struct Conditions<'a> {
    pub(crate) goal: Goal<'a>,
    /// The woven mutant to switch on.
    pub(crate) mutant: Option<MutantId>,
    /// How long the check took with no mutant; unknown in the baseline itself.
    pub(crate) baseline: Option<Duration>,
    pub(crate) reach_log: Option<&'a Path>,
}

pub(crate) enum Finding {
    Green,
    Red(Kill),
    /// It failed, but not in a way that counts: a stale case, say, or some other test.
    Beside(String),
    /// The watchdog or the memory cap ended it.
    Stopped(String),
}

/// A line of the oracle's `REDLOOP_REPORT`.
#[derive(Deserialize)]
struct Violation {
    scenario: String,
    invariant: String,
    seed: u64,
    message: String,
    case: Option<String>,
    faults: Option<usize>,
}

impl Suite<'_> {
    pub(crate) fn run(&self, check: &Check, conditions: Conditions) -> Result<(Finding, Duration)> {
        let floor = Duration::from_secs(self.config.limits.timeout_seconds.into());
        let slow = conditions.baseline.map(|baseline| baseline * SLOWDOWN_MAX);
        let (cpu, timeout) = match conditions.goal {
            // Shrinking takes time that the baseline does not show.
            Goal::Violation { .. } => (None, slow.map(|slow| (floor + slow) * SLOWDOWN_MAX)),
            // CPU time ends a spinning mutant early, however busy the machine is.
            _ => (slow.map(|slow| floor / 5 + slow * cpu_factor()), slow.map(|slow| floor + slow * 2)),
        };
        let report = tempfile::NamedTempFile::new_in(&self.scratch.target).lab(&self.scratch.target)?;
        let mut command = self.command_for(check, conditions.goal, cpu)?;
        // A test that is ended half way removes none of its temporary files.
        let temporary = tempfile::tempdir().lab(&std::env::temp_dir())?;
        command.env("TMPDIR", temporary.path());
        command.envs((check.stage() == Stage::Oracle).then(|| ("REDLOOP_REPORT", report.path())));
        command.envs(conditions.mutant.map(|mutant| (SWITCH, switch_value(mutant).to_string())));
        command.envs(conditions.reach_log.map(|log| (REACH_LOG, log)));

        let mut failed_tests = Vec::new();
        let finished = watch(command, timeout, self.interrupt, |line| {
            failed_tests.extend(failed_test(line).map(str::to_owned));
            // libtest cannot be told to stop at the first failure.
            let has_seen_enough = matches!(check, Check::Binary(_)) && timeout.is_some() && !failed_tests.is_empty();
            if has_seen_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        let kill = match check {
            Check::Scenario { name, .. } => {
                let lines = std::fs::read_to_string(report.path()).lab(report.path())?;
                violation(name, &lines, &finished, conditions.goal)
            }
            _ => test_failure(check, &failed_tests, &finished, conditions.goal),
        };
        let label = check.label();
        let finding = match (kill, &finished.ending) {
            (Some(kill), _) => Finding::Red(kill),
            (None, Ending::OutOfTime) => Finding::Stopped(format!("the watchdog ended {label}")),
            (None, Ending::OutOfMemory) => Finding::Stopped(format!("{label} met the memory cap")),
            (None, _) if finished.succeeded() => Finding::Green,
            (None, _) => Finding::Beside(finished.tail),
        };
        Ok((finding, finished.elapsed))
    }

    fn command_for(&self, check: &Check, goal: Goal, cpu: Option<Duration>) -> Result<Command> {
        let plain = |path: &Path| {
            let binary = self.plain.iter().find(|binary| binary.path == path).ok_or("is no longer built").lab(path)?;
            Ok(self.command(binary, cpu))
        };
        let mut command;
        match check {
            Check::Scenario { name, seeds } => {
                command = self.oracle_command(cpu)?;
                command.args(["--exact", name]);
                if let Some(seeds) = seeds {
                    command.env("REDLOOP_SEED", seeds.from.to_string()).env("REDLOOP_SEEDS", seeds.count.to_string());
                }
                match goal {
                    Goal::Violation { invariant, cases } => {
                        command.env("REDLOOP_INVARIANT", invariant).env("REDLOOP_OUT", cases)
                    }
                    _ => command.env("REDLOOP_FAIL_FAST", "1"),
                };
            }
            Check::Test { binary, name } => {
                command = plain(binary)?;
                command.args(["--include-ignored", "--exact", name]);
            }
            Check::Binary(binary) => return plain(binary),
            Check::Command => {
                command = in_copy("/bin/sh", self.scratch, self.config);
                command.arg("-c").args(&self.config.tests.command);
            }
        }
        Ok(command)
    }
}

/// The baseline is timed by the clock, and may have kept every core busy.
fn cpu_factor() -> u32 {
    std::thread::available_parallelism().map_or(1, |cores| u32::try_from(cores.get().div_ceil(4)).unwrap_or(1))
}

fn violation(scenario: &str, report: &str, finished: &Finished, goal: Goal) -> Option<Kill> {
    let counts = |found: &str| !matches!(goal, Goal::Violation { invariant, .. } if invariant != found);
    let kind = |invariant: &str| if invariant == NO_PANIC { KillKind::Panic } else { KillKind::Invariant };
    let mut violations = report.lines().filter_map(|line| serde_json::from_str::<Violation>(line).ok());
    if let Some(found) = violations.find(|found| counts(&found.invariant)) {
        let kill = Kill::unseeded(kind(&found.invariant), &found.invariant, &found.message);
        return Some(Kill {
            scenario: Some(found.scenario),
            seed: Some(found.seed),
            case: found.case,
            faults: found.faults,
            ..kill
        });
    }
    let crash =
        Kill { scenario: Some(scenario.to_owned()), ..Kill::unseeded(KillKind::Panic, NO_PANIC, &finished.tail) };
    (has_crashed(finished) && counts(NO_PANIC)).then_some(crash)
}

fn test_failure(check: &Check, failed: &[String], finished: &Finished, goal: Goal) -> Option<Kill> {
    if finished.succeeded() {
        return None;
    }
    let has_failed = matches!(finished.ending, Ending::Exited(_));
    let name = match (check, goal) {
        (Check::Test { name, .. }, _) => has_failed.then(|| name.clone()),
        (_, Goal::Test(wanted)) => failed.iter().find(|name| is_called(name, wanted)).cloned(),
        _ => failed.first().cloned().or_else(|| has_failed.then(|| check.label())),
    };
    let kind = if has_crashed(finished) { KillKind::Panic } else { KillKind::Test };
    let panic = finished.tail.find("thread '").map_or(&*finished.tail, |at| &finished.tail[at..]);
    let message = if finished.ending == Ending::Stopped { "" } else { panic.split("\nnote: ").next().unwrap_or(panic) };
    name.map(|name| Kill::unseeded(kind, &name, message))
}

/// A stack overflow, or a panic that could not unwind.
fn has_crashed(finished: &Finished) -> bool {
    let crashes = [Signal::ABORT, Signal::SEGV, Signal::BUS, Signal::ILL].map(|signal| Some(signal.as_raw()));
    matches!(finished.ending, Ending::Exited(status) if crashes.contains(&status.signal()))
}

/// The test that a line of libtest's or nextest's output reports as failed.
fn failed_test(line: &str) -> Option<&str> {
    let libtest = || line.strip_prefix("test ")?.strip_suffix(" ... FAILED");
    let quiet_libtest = || line.strip_suffix(" --- FAILED");
    let nextest = || line.trim_start().strip_prefix("FAIL [")?.split_whitespace().last();
    libtest().or_else(quiet_libtest).or_else(nextest).map(|name| name.trim_end().trim_end_matches(" - should panic"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_read_from_each_runners_output() {
        for line in [
            "test a::b ... FAILED",
            "test a::b - should panic ... FAILED",
            "test a::b     ... FAILED",
            "a::b --- FAILED",
            "        FAIL [   0.004s] (1/3) package a::b",
        ] {
            assert_eq!(failed_test(line), Some("a::b"), "{line}");
        }
        assert_eq!(failed_test("test a::b ... ok"), None);
        assert_eq!(failed_test("test result: FAILED. 0 passed; 1 failed"), None);
    }
}
