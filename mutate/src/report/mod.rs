//! The result of a campaign, and whether it is green.

mod entry;
mod human;
mod junit;
mod merge;
mod stryker;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use entry::Verdict;
pub use entry::{Entry, Kill, KillKind, Outcome};

use crate::config::Allowance;
use crate::mutant::Mutant;
use crate::select::{Population, Search, Selection, Shard};
use crate::source::Files;

const VERSION: u32 = 1;

/// What a campaign set out to judge. Shards of one campaign differ only in `shard`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scope {
    population: Population,
    shard: Option<Shard>,
    search: Option<Search>,
    /// The mutants of all shards together.
    selected: usize,
    /// Covers those mutants and their source.
    digest: String,
    allowance: Allowance,
    may_be_empty: bool,
}

impl Scope {
    pub(crate) fn new(
        selection: &Selection,
        mutants: &[Mutant],
        sources: &Files,
        allowance: Allowance,
        may_be_empty: bool,
    ) -> Self {
        let mut hasher = DefaultHasher::new();
        sources.hash(&mut hasher);
        mutants.iter().for_each(|mutant| mutant.name.hash(&mut hasher));
        Self {
            population: selection.population,
            shard: selection.shard,
            search: selection.search.clone(),
            selected: mutants.len(),
            digest: format!("{:016x}", hasher.finish()),
            // A share of a few chosen mutants says nothing about the project.
            allowance: if selection.is_filtered() { Allowance::default() } else { allowance },
            may_be_empty,
        }
    }
}

/// The result of a campaign. It serializes as the JSON report.
#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    version: u32,
    green: bool,
    /// What fails the campaign, apart from the outcomes of single mutants.
    problems: Vec<String>,
    scope: Scope,
    builds: usize,
    seconds: f64,
    /// Every mutant that was selected.
    pub mutants: Vec<Entry>,
}

impl Report {
    pub(crate) fn new(
        scope: Scope,
        mutants: Vec<Entry>,
        problems: Vec<String>,
        builds: usize,
        elapsed: Duration,
    ) -> Self {
        let mut report =
            Self { version: VERSION, green: false, problems, scope, builds, seconds: elapsed.as_secs_f64(), mutants };
        report.problems.extend(report.shortfalls());
        report.green = report.problems.is_empty() && !report.mutants.iter().any(|entry| entry.red);
        report
    }

    /// Whether the campaign passed.
    pub fn is_green(&self) -> bool {
        self.green
    }

    fn count(&self, outcome: Outcome) -> usize {
        self.mutants.iter().filter(|entry| entry.outcome == outcome).count()
    }

    fn shortfalls(&self) -> Vec<String> {
        let mut shortfalls = Vec::new();
        let viable = self.mutants.len() - self.count(Outcome::Unviable) - self.count(Outcome::Stale);
        let timed_out = self.count(Outcome::TimedOut);
        if viable == timed_out && !(self.scope.may_be_empty && viable == 0) {
            let why = if self.mutants.is_empty() { "no mutant was selected" } else { "no mutant ran to a verdict" };
            shortfalls.push(format!("nothing was evaluated: {why}"));
        }
        if self.scope.shard.is_none() && self.scope.population == Population::Generated {
            let Allowance { excused_percent, timed_out_percent } = self.scope.allowance;
            for (outcome, percent) in [(Outcome::Equivalent, excused_percent), (Outcome::TimedOut, timed_out_percent)] {
                let count = self.count(outcome);
                if let Some(percent) = percent.filter(|percent| count * 100 > viable * usize::from(*percent)) {
                    shortfalls
                        .push(format!("{count} of {viable} viable mutants are {outcome}; [limits] allows {percent}%"));
                }
            }
        }
        shortfalls
    }
}

#[cfg(test)]
mod tests;
