//! Joins the JSON reports of a campaign's shards.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::{Report, Scope, VERSION};
use crate::error::{AtPath, Error, Result};
use crate::select::Shard;

impl Report {
    /// The report of the whole campaign. It is red if a shard is missing.
    pub fn merge(paths: &[PathBuf]) -> Result<Self> {
        let mut shards = BTreeMap::new();
        let mut whole: Option<(Scope, u16)> = None;
        for path in paths {
            let report = Self::read(path)?;
            let Shard { index, count } = report.scope.shard.unwrap_or(Shard { index: 1, count: 1 });
            let own = (Scope { shard: None, ..report.scope.clone() }, count);
            if *whole.get_or_insert_with(|| own.clone()) != own {
                return Err(format!("not of the same source, mutants and shard count as {}", paths[0].display()))
                    .input(path);
            }
            if shards.insert(index, report).is_some() {
                return Err(format!("shard {index}/{count} is given twice")).input(path);
            }
        }
        let (scope, count) = whole.ok_or_else(|| Error::Input("no report to merge".to_owned()))?;

        let missing = (1..=count).filter(|index| !shards.contains_key(index));
        let mut problems: BTreeSet<_> = missing.map(|index| format!("shard {index}/{count} is missing")).collect();
        let (mut mutants, mut builds, mut elapsed) = (Vec::new(), 0usize, Duration::ZERO);
        for (index, shard) in shards {
            // Shares and emptiness are judged again, over the whole.
            let shortfalls = shard.shortfalls();
            problems.extend(shard.problems.into_iter().filter(|problem| !shortfalls.contains(problem)));
            builds = builds.saturating_add(shard.builds);
            elapsed = elapsed.saturating_add(Duration::try_from_secs_f64(shard.seconds).unwrap_or_default());
            mutants.extend(shard.mutants.into_iter().enumerate().map(|(round, entry)| ((round, index), entry)));
        }
        if mutants.len() != scope.selected {
            problems.insert(format!("the reports hold {} of {} mutants", mutants.len(), scope.selected));
        }
        let in_dealt_order = BTreeMap::from_iter(mutants).into_values().collect();
        Ok(Self::new(scope, in_dealt_order, Vec::from_iter(problems), builds, elapsed))
    }

    fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let json = crate::source::read_text(path).input(path)?;
        let not_ours = |error| format!("not a report of `redloop mutate --format json`: {error}");
        if serde_json::from_str::<Versioned>(&json).map_err(not_ours).input(path)?.version > VERSION {
            return Err("written by a newer redloop").input(path);
        }
        serde_json::from_str(&json).map_err(not_ours).input(path)
    }
}
