//! The JSON reports of a sweep's shards, as one report.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::hex;
use crate::invariants::counted;
use crate::lab::Shard;
use crate::scenario::{InputError, read_text};
use crate::trace::printable;

/// A whole sweep, put together from its shards. It prints for people, and serialises as a sweep's report does.
#[derive(Debug, Serialize, Deserialize)]
pub struct Merged {
    runs: u64,
    failed: u64,
    digest: String,
    scenarios: Vec<Part>,
    never_exercised: Vec<String>,
    never_reached: Vec<String>,
    interrupted: bool,
    from: u64,
    #[serde(skip_serializing)]
    shard: Shard,
    #[serde(skip_deserializing)]
    missing_shards: Vec<Shard>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Part {
    name: String,
    runs: u64,
    failed: u64,
    failures: Vec<Found>,
    accepted: Vec<Found>,
    advice: Vec<Found>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Found {
    invariant: String,
    seed: u64,
    runs: u64,
    message: String,
    replay: String,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Merged {
    /// Reads the reports that `redloop run --shard K/N --format json` wrote.
    pub fn read(paths: &[PathBuf]) -> Result<Self, InputError> {
        let (first, others) = paths.split_first().ok_or_else(|| InputError::new("there are no reports to merge"))?;
        let mut whole = Self::read_one(first)?;
        let mut seen = vec![whole.shard];
        for path in others {
            let part = Self::read_one(path)?;
            let names =
                |report: &Self| report.scenarios.iter().map(|scenario| scenario.name.clone()).collect::<Vec<_>>();
            if (part.from, part.shard.count(), names(&part)) != (whole.from, whole.shard.count(), names(&whole)) {
                return Err(InputError::new(format_args!(
                    "{} is of another sweep than {}",
                    path.display(),
                    first.display()
                )));
            }
            if seen.contains(&part.shard) {
                return Err(InputError::new(format_args!("{} repeats shard {}", path.display(), part.shard)));
            }
            seen.push(part.shard);
            whole.add(part);
        }
        whole.missing_shards = whole.shard.siblings().filter(|shard| !seen.contains(shard)).take(100).collect();
        Ok(whole)
    }

    fn read_one(path: &Path) -> Result<Self, InputError> {
        let text = read_text(path)?;
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            InputError::new(format_args!("{} is not the JSON report of a sweep: {error}", path.display()))
        })
    }

    fn add(&mut self, part: Self) {
        let number = |digest: &str| u64::from_str_radix(digest, 16).unwrap_or_default();
        self.digest = hex(number(&self.digest).wrapping_add(number(&part.digest)));
        (self.runs, self.failed) = (self.runs.saturating_add(part.runs), self.failed.saturating_add(part.failed));
        self.interrupted |= part.interrupted;
        self.never_exercised.retain(|name| part.never_exercised.contains(name));
        self.never_reached.retain(|name| part.never_reached.contains(name));
        for (own, more) in self.scenarios.iter_mut().zip(part.scenarios) {
            (own.runs, own.failed) = (own.runs.saturating_add(more.runs), own.failed.saturating_add(more.failed));
            own.error = own.error.take().or(more.error);
            gather(&mut own.failures, more.failures);
            gather(&mut own.accepted, more.accepted);
            gather(&mut own.advice, more.advice);
        }
    }

    /// Whether every invariant was exercised and every mark reached.
    pub fn is_thorough(&self) -> bool {
        self.never_exercised.is_empty() && self.never_reached.is_empty()
    }

    /// Whether every shard is there, ran to its end, and is green.
    pub fn passed(&self) -> bool {
        let is_stale = self.scenarios.iter().any(|scenario| scenario.error.is_some());
        self.runs > 0 && self.failed == 0 && !is_stale && !self.interrupted && self.missing_shards.is_empty()
    }
}

/// Keeps one entry for each invariant: the one with the lowest seed, as an unsharded sweep does.
fn gather(own: &mut Vec<Found>, more: Vec<Found>) {
    for found in more {
        match own.iter_mut().find(|same| same.invariant == found.invariant) {
            Some(same) if found.seed < same.seed => {
                *same = Found { runs: same.runs.saturating_add(found.runs), ..found }
            }
            Some(same) => same.runs = same.runs.saturating_add(found.runs),
            None => own.push(found),
        }
    }
}

impl fmt::Display for Merged {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        for scenario in &self.scenarios {
            for Found { invariant, seed, message, replay, .. } in &scenario.failures {
                lines.extend([
                    format!("FAIL {}, seed {seed}", scenario.name),
                    format!("  {invariant}: {message}"),
                    format!("  replay: {replay}"),
                ]);
            }
            lines.extend(scenario.error.clone());
        }
        let missing: Vec<_> = self.missing_shards.iter().map(Shard::to_string).collect();
        for (label, names) in [
            ("never exercised", &self.never_exercised),
            ("never reached", &self.never_reached),
            ("missing shards", &missing),
        ] {
            lines.extend((!names.is_empty()).then(|| format!("{label}: {}", names.join(", "))));
        }
        lines.extend(self.interrupted.then(|| "a shard was interrupted".into()));
        lines.push(format!("{} of {} failed; digest {}", self.failed, counted(self.runs, "run"), self.digest));
        lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))
    }
}
