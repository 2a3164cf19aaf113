//! Runs many seeds of many scenarios on all cores.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::tally::Tally;
use super::{Lab, LabError, Shard};
use crate::report::Report;
use crate::scenario::{InputError, Scenario};

/// One seed in this many is run twice, to check that it repeats.
const TWICE_EVERY: u64 = 32;

/// Which seeds to run, and how.
#[derive(Clone, Debug)]
pub struct Sweep {
    /// How many of each scenario.
    pub seeds: Seeds,
    /// The first.
    pub from: u64,
    /// This process's share of them.
    pub shard: Shard,
    /// How many run at once. With none, one for each core, or four for a command, which mostly waits.
    pub jobs: Option<NonZeroUsize>,
    /// Where cases are written. With none, a failure is neither shrunk nor saved.
    pub out: Option<PathBuf>,
    /// Looks for this invariant alone.
    pub hunt: Option<String>,
    /// Starts no more runs after a failure.
    pub fail_fast: bool,
}

/// How long a sweep goes on.
#[derive(Clone, Copy, Debug)]
pub enum Seeds {
    /// For this many seeds of each scenario.
    Count(u64),
    /// For this long.
    For(Duration),
}

impl Sweep {
    /// The first `seeds` seeds on all cores, with no cases saved.
    pub fn of(seeds: u64) -> Self {
        Self {
            seeds: Seeds::Count(seeds),
            from: 0,
            shard: Shard::default(),
            jobs: None,
            out: None,
            hunt: None,
            fail_fast: false,
        }
    }
}

impl Lab {
    /// How many runs a sweep has, unless time ends it.
    pub fn planned_runs(&self, scenarios: &[Scenario], sweep: &Sweep) -> Option<u64> {
        let runs = scenarios.iter().map(|scenario| self.runs_of(scenario, sweep));
        matches!(sweep.seeds, Seeds::Count(_)).then(|| runs.fold(0, u64::saturating_add))
    }

    fn runs_of(&self, scenario: &Scenario, sweep: &Sweep) -> u64 {
        let asked =
            if let Seeds::Count(count) = sweep.seeds { count } else { (u64::MAX - sweep.from).saturating_add(1) };
        let most = match scenario.command_seeds {
            _ if scenario.awaits_review() => 0,
            _ if scenario.seed.is_some() => 1,
            Some(seeds) if self.is_command() => seeds.get().into(),
            _ => u64::MAX,
        };
        sweep.shard.share_of(asked.min(most))
    }

    /// Runs the sweep. `progress` is told of each run, and whether it failed.
    pub fn sweep(
        &self,
        scenarios: &[Scenario],
        sweep: &Sweep,
        progress: &(dyn Fn(bool) + Sync),
    ) -> Result<Report, LabError> {
        if matches!(sweep.seeds, Seeds::Count(count @ 1..) if sweep.from.checked_add(count - 1).is_none()) {
            return Err(InputError::new("these seeds go past 2^64 - 1").into());
        }
        // An error ends the runs that are under way, and is no interruption by the user.
        let mut report = self.clone().stopped_by(self.stop.child_token()).run_all(scenarios, sweep, progress)?;
        report.interrupted = self.stop.is_cancelled();
        Ok(report)
    }

    fn run_all(
        &self,
        scenarios: &[Scenario],
        sweep: &Sweep,
        progress: &(dyn Fn(bool) + Sync),
    ) -> Result<Report, LabError> {
        #[expect(clippy::disallowed_methods, reason = "how long a sweep takes is no part of any run")]
        let started = Instant::now();
        let scenarios: Vec<_> = scenarios.iter().map(|scenario| Arc::new(scenario.clone())).collect();
        let tallies: Vec<Mutex<Tally>> = scenarios.iter().map(|_| Mutex::default()).collect();
        let runs: Vec<_> = scenarios.iter().map(|scenario| self.runs_of(scenario, sweep)).collect();
        let (width, rounds) = (scenarios.len() as u64, runs.iter().copied().max().unwrap_or(0));
        let has_failed = AtomicBool::new(false);
        let is_over = || {
            let is_late = matches!(sweep.seeds, Seeds::For(limit) if started.elapsed() >= limit);
            is_late || self.stop.is_cancelled() || (sweep.fail_fast && has_failed.load(Relaxed))
        };
        // Round by round, so that every scenario has had its share whenever the sweep ends.
        self.in_parallel(sweep, width.saturating_mul(rounds), &is_over, &|job| {
            let (index, round) = ((job % width) as usize, job / width);
            if round < runs[index] {
                let failed = self.run_round(&scenarios[index], round, sweep, &tallies[index])?;
                has_failed.fetch_or(failed, Relaxed);
                progress(failed);
            }
            Ok(())
        })?;
        let tallies = tallies.into_iter().map(|tally| tally.into_inner().expect("a tally does not panic"));
        let reports = self.conclude(&scenarios, tallies.collect(), sweep)?;
        Ok(Report::new(reports, self.invariants(), sweep, started.elapsed()))
    }

    fn run_round(
        &self,
        scenario: &Arc<Scenario>,
        round: u64,
        sweep: &Sweep,
        tally: &Mutex<Tally>,
    ) -> Result<bool, LabError> {
        let seed = scenario.seed.unwrap_or_else(|| sweep.from + sweep.shard.nth(round));
        let twice = round.is_multiple_of(TWICE_EVERY) && !self.is_command();
        let mut run = if twice { self.confirm(scenario, seed) } else { self.run(scenario, seed) }?;
        run.findings.retain(|finding| sweep.hunt.as_ref().is_none_or(|hunted| hunted == finding.invariant));
        let failed = run.findings.iter().any(|finding| self.judge.fails(scenario, finding));
        let digest = run.trace.digest();
        tally.lock().expect("a tally does not panic").add(&scenario.name, seed, &run, digest, failed);
        Ok(failed)
    }

    /// Does jobs `0..count` in that order on several threads, until one fails.
    pub(super) fn in_parallel(
        &self,
        sweep: &Sweep,
        count: u64,
        is_over: &(dyn Fn() -> bool + Sync),
        work: &(dyn Fn(u64) -> Result<(), LabError> + Sync),
    ) -> Result<(), LabError> {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let threads = sweep.jobs.map_or(if self.is_command() { 4 * cores } else { cores }, NonZeroUsize::get);
        let (next, error) = (AtomicU64::new(0), std::sync::OnceLock::new());
        let take_jobs = || {
            let jobs = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            for job in jobs.take_while(|job| *job < count && error.get().is_none() && !is_over()) {
                match work(job) {
                    Ok(()) | Err(LabError::Stopped) => {}
                    Err(failure) => {
                        _ = error.set(failure);
                        self.stop.cancel();
                    }
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..count.min(threads as u64) {
                // An unoptimised agent's futures are large.
                if let Err(cause) = std::thread::Builder::new().stack_size(16 << 20).spawn_scoped(scope, take_jobs) {
                    _ = error.set(LabError::Unable(format!("cannot start {threads} threads: {cause}")));
                    break;
                }
            }
        });
        error.into_inner().map_or(Ok(()), Err)
    }
}
