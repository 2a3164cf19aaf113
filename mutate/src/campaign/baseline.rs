//! What each check does with no mutant on.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat_n;
use std::time::Duration;

use super::parallel::{Lanes, beside, in_parallel};
use crate::error::{AtPath, Error, Result};
use crate::suite::{Check, Conditions, Finding, Goal, Stage, Suite};

pub(super) struct Baseline(pub(super) BTreeMap<Check, Green>);

pub(super) struct Green {
    pub(super) elapsed: Duration,
    /// The woven sites that it ran. A mutant at any other site cannot change what it does.
    pub(super) reached: BTreeSet<usize>,
}

impl Baseline {
    pub(super) fn take(suite: &Suite, checks: &BTreeSet<Check>, lanes: Lanes) -> Result<Self> {
        let of = |stage| checks.iter().filter(move |check| check.stage() == stage);
        let run = |check: &Check| Ok((check.clone(), Green::of(suite, check)?));
        // In every lane, so that tests which collide are red here, and not taken for a kill later.
        let copies = of(Stage::Plain).flat_map(|check| repeat_n(check, lanes.plain.get()));
        let (scenarios, plain) =
            beside(|| in_parallel(of(Stage::Oracle), lanes.scenarios, run), || in_parallel(copies, lanes.plain, run));
        Ok(Self(scenarios?.into_iter().chain(plain?).collect()))
    }
}

impl Green {
    fn of(suite: &Suite, check: &Check) -> Result<Self> {
        let log = tempfile::NamedTempFile::new().lab(&std::env::temp_dir())?;
        let conditions =
            Conditions { goal: Goal::AnyFailure, mutant: None, baseline: None, reach_log: Some(log.path()) };
        let (finding, elapsed) = suite.run(check, conditions)?;
        let why = match finding {
            Finding::Green => {
                let sites = std::fs::read_to_string(log.path()).lab(log.path())?;
                return Ok(Self { elapsed, reached: sites.lines().filter_map(|site| site.parse().ok()).collect() });
            }
            Finding::Red(kill) => format!("{kill}\n{}", kill.message),
            Finding::Beside(why) | Finding::Stopped(why) => why,
        };
        Err(Error::RedBaseline(format!("{} failed with no mutant on\n{why}", check.label())))
    }
}
