//! What each check does with no mutant on.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::time::Duration;

use super::in_parallel;
use crate::error::{AtPath, Error, Result};
use crate::suite::{Check, Conditions, Finding, Goal, Suite};

pub(super) struct Baseline(pub(super) BTreeMap<Check, Green>);

pub(super) struct Green {
    pub(super) elapsed: Duration,
    /// The woven sites that it ran. A mutant at any other site cannot change what it does.
    pub(super) reached: BTreeSet<usize>,
}

impl Baseline {
    pub(super) fn take(suite: &Suite, checks: &[Check], jobs: NonZeroUsize) -> Result<Self> {
        let greens = in_parallel(checks, jobs, |check| {
            let log = tempfile::NamedTempFile::new().lab(&std::env::temp_dir())?;
            let conditions =
                Conditions { goal: Goal::AnyFailure, mutant: None, baseline: None, reach_log: Some(log.path()) };
            let (finding, elapsed) = suite.run(check, conditions)?;
            let why = match finding {
                Finding::Green => {
                    let sites = std::fs::read_to_string(log.path()).lab(log.path())?;
                    let reached = sites.lines().filter_map(|site| site.parse().ok()).collect();
                    return Ok((check.clone(), Green { elapsed, reached }));
                }
                Finding::Red(kill) => format!("{kill}\n{}", kill.message),
                Finding::Beside(why) | Finding::Stopped(why) => why,
            };
            Err(Error::RedBaseline(format!("{} failed with no mutant on\n{why}", check.label())))
        })?;
        Ok(Self(greens.into_iter().collect()))
    }
}
