//! Which mutants a campaign takes.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::diff::Touched;
use crate::error::{Error, Result, suggestion};
use crate::mutant::{Expected, Mutant, Origin};
use crate::source::Files;
use crate::suite::Seeds;

/// Where mutants come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Population {
    /// The entries of `mutants.toml`.
    #[default]
    Named,
    /// What cargo-mutants lists.
    Generated,
}

impl Population {
    /// Only a generated mutant has a colon in its name.
    pub(crate) fn of(name: &str) -> Self {
        if name.contains(':') { Self::Generated } else { Self::Named }
    }
}

/// Which mutants a campaign takes.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Where they come from.
    pub population: Population,
    /// Whole names, or else prefixes of names. None means every mutant.
    pub names: Vec<String>,
    /// A unified diff that they must touch.
    pub in_diff: Option<PathBuf>,
    /// The part of the above to take.
    pub shard: Option<Shard>,
    /// Scenarios that judge in place of each mutant's own. Mutants that name no scenario are left out.
    pub search: Option<Search>,
}

/// Asks whether scenarios that were not written for a mutant find it anyway.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// What the names of those scenarios start with.
    pub prefix: String,
    /// The most seeds of each to try.
    pub seeds: NonZeroU64,
}

impl Search {
    /// Its seeds in growing batches, so that no scenario runs them all before the next has run a few.
    pub(crate) fn batches(&self) -> impl Iterator<Item = Seeds> + use<> {
        let end = self.seeds.get();
        let batch = move |from: u64| {
            (from < end).then(|| Seeds { from, count: from.saturating_mul(3).max(16).min(end - from) })
        };
        std::iter::successors(batch(0), move |last| batch(last.from + last.count))
    }
}

/// One of several parts, dealt round-robin.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    /// Counts from 1.
    pub(crate) index: u16,
    pub(crate) count: u16,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let valid = parsed.filter(|(index, count)| (1..=*count).contains(index));
        valid.map(|(index, count)| Self { index, count }).ok_or("expected K/N, with 1 <= K <= N <= 65535")
    }
}

impl Shard {
    pub(crate) fn holds(self, position: usize) -> bool {
        position % usize::from(self.count) + 1 == usize::from(self.index)
    }
}

impl Selection {
    pub(crate) fn is_filtered(&self) -> bool {
        !self.names.is_empty() || self.in_diff.is_some() || self.search.is_some()
    }

    /// The mutants of all shards together.
    pub(crate) fn filter(&self, mut mutants: Vec<Mutant>, root: &Path, sources: &Files) -> Result<Vec<Mutant>> {
        if !self.names.is_empty() {
            let mut wanted = std::collections::BTreeSet::new();
            for name in &self.names {
                wanted.extend(matching(&mutants, name)?.into_iter().map(|mutant| mutant.name.clone()));
            }
            mutants.retain(|mutant| wanted.contains(&mutant.name));
        }
        if let Some(path) = &self.in_diff {
            let touched = Touched::read(path, root)?;
            mutants.retain(|mutant| is_touched(mutant, &touched, sources));
        }
        if let Some(search) = &self.search {
            mutants.retain(|mutant| matches!(mutant.expected, Expected::Violation { .. }));
            mutants.iter_mut().for_each(|mutant| mutant.expected = Expected::Found(search.clone()));
        }
        Ok(mutants)
    }
}

/// The mutant called `name`, or else those whose names start with it. Never empty.
fn matching<'a>(mutants: &'a [Mutant], name: &str) -> Result<Vec<&'a Mutant>> {
    let by_prefix: Vec<_> = mutants.iter().filter(|mutant| mutant.name.starts_with(name)).collect();
    match called(mutants, name) {
        Ok(mutant) => Ok(vec![mutant]),
        Err(unknown) if by_prefix.is_empty() => Err(unknown),
        Err(_) => Ok(by_prefix),
    }
}

pub(crate) fn called<'a>(mutants: &'a [Mutant], name: &str) -> Result<&'a Mutant> {
    mutants.iter().find(|mutant| mutant.name == name).ok_or_else(|| {
        Error::Input(format!(
            "no mutant is called `{name}`{}",
            suggestion(name, mutants.iter().map(|mutant| &*mutant.name))
        ))
    })
}

fn is_touched(mutant: &Mutant, touched: &Touched, sources: &Files) -> bool {
    match &mutant.origin {
        // A named mutant stands for a guarantee, which a change anywhere in its file may undo.
        Origin::Named { defined_in, .. } => {
            mutant.changes.is_err() || touched.file(defined_in) || mutant.splices().any(|(file, _)| touched.file(file))
        }
        Origin::Generated { .. } => {
            mutant.extent(sources).is_some_and(|(span, _)| touched.lines(&mutant.file, span.start.line..=span.end.line))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_tries_each_seed_once() {
        let batches = |seeds| Search { prefix: String::new(), seeds: NonZeroU64::new(seeds).unwrap() }.batches();
        assert_eq!(Vec::from_iter(batches(100).map(|batch| (batch.from, batch.count))), [(0, 16), (16, 48), (64, 36)]);
        assert_eq!(batches(u64::MAX).map(|batch| batch.count).sum::<u64>(), u64::MAX);
    }

    #[test]
    fn shards_count_from_one_and_share_nothing() {
        let held = |shard: &str| (0..7).filter(|at| shard.parse::<Shard>().unwrap().holds(*at)).collect::<Vec<_>>();
        assert_eq!([held("1/3"), held("2/3"), held("3/3")], [vec![0, 3, 6], vec![1, 4], vec![2, 5]]);
        for wrong in ["0/3", "4/3", "1/0", "1", "a/b"] {
            assert!(wrong.parse::<Shard>().is_err(), "{wrong}");
        }
    }
}
