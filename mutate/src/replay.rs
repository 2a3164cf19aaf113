//! Replays a scenario against one mutant.

use std::path::Path;
use std::time::Duration;

use crate::campaign::Progress;
use crate::error::{AtPath, Error, Result};
use crate::process::Interrupt;
use crate::project::Project;
use crate::scratch::Scratch;
use crate::select::{self, Population, Selection};
use crate::source::Sources;
use crate::suite::{Stage, Suite, Targets};

/// What to replay.
#[derive(Clone, Copy, Debug)]
pub struct Replay<'a> {
    /// The whole name of a named or generated mutant.
    pub mutant: &'a str,
    /// A scenario that the oracle knows, or the path of a file.
    pub scenario: &'a str,
    /// The seed, unless the scenario's own will do.
    pub seed: Option<u64>,
    /// Whether the oracle is to report in JSON.
    pub json: bool,
    /// Where the oracle is also to write the timeline as a page.
    pub html: Option<&'a Path>,
}

/// What the oracle said.
#[derive(Debug)]
pub struct Replayed {
    /// The mutant, as a unified diff.
    pub diff: String,
    /// The oracle's report.
    pub stdout: String,
    /// Its complaints.
    pub stderr: String,
    /// Its exit status, from 0 to 3.
    pub status: u8,
}

impl Project {
    /// The selection of the one mutant, named or generated, whose whole name this is.
    pub fn only(&self, name: &str) -> Result<Selection> {
        let population = Population::of(name);
        select::called(&self.mutants(population, &mut Sources::new(&self.root))?, name)?;
        Ok(Selection { population, names: vec![name.to_owned()], ..Selection::default() })
    }

    /// Builds the oracle with this one mutant written out, and has it replay a scenario.
    pub fn replay(&self, replay: Replay, progress: &dyn Progress, interrupt: &Interrupt) -> Result<Replayed> {
        let mut sources = Sources::new(&self.root);
        let mutants = self.mutants(Population::of(replay.mutant), &mut sources)?;
        let mutant = select::called(&mutants, replay.mutant)?;
        if let Err(why) = &mutant.changes {
            return Err(Error::Input(format!("the mutant {} is stale: {why}", mutant.name)));
        }

        let mut scratch = Scratch::open(self, progress, interrupt)?;
        progress.step(&format!("building {}", mutant.name));
        scratch.set(&sources.files, mutant.applied(&sources.files))?;
        let suite = match Suite::build(&scratch, &self.config, Targets::Only(Stage::Oracle), interrupt)? {
            Ok(suite) => suite,
            Err(failure) => {
                return Err(Error::Input(format!(
                    "{} does not compile:\n{}",
                    mutant.name,
                    failure.blamed_on_source()?
                )));
            }
        };

        let path = Path::new(replay.scenario);
        let scenario = if path.exists() { path.canonicalize().input(path)? } else { path.to_owned() };
        let mut oracle = suite.oracle_command(Some(Duration::from_secs(self.config.limits.timeout_seconds.into())))?;
        oracle.env("REDLOOP_REPLAY", scenario).env("REDLOOP_FORMAT", if replay.json { "json" } else { "human" });
        if let Some(page) = replay.html {
            oracle.env("REDLOOP_HTML", std::path::absolute(page).input(page)?);
        }
        let output = oracle.envs(replay.seed.map(|seed| ("REDLOOP_SEED", seed.to_string()))).output();
        interrupt.check()?;
        let output = output.lab(Path::new("the oracle"))?;
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let Some(status @ 0..=3) = output.status.code().and_then(|code| u8::try_from(code).ok()) else {
            return Err(Error::Lab(format!("the oracle gave no verdict ({})\n{stderr}", output.status)));
        };
        Ok(Replayed { diff: mutant.diff(&sources.files), stdout, stderr, status })
    }
}
