//! The `cargo test` adapter: each scenario is a named test. A mutation campaign drives it through the environment.

use std::fmt::Display;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::Arc;

use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::json;

use crate::lab::{Lab, LabError, Sweep, quoted};
use crate::report::ScenarioReport;
use crate::scenario::{Catalogue, InputError, Scenario, files_below};

/// A test binary's scenarios. Give its target `harness = false`, and return [`Gate::main`] from `main`.
pub struct Gate {
    lab: Lab,
    catalogue: Catalogue,
    folders: Vec<PathBuf>,
    seeds: u64,
    violations_only: bool,
}

/// A test's name, and its scenario if that could be read.
type Named = (String, Result<Scenario, InputError>);

impl Gate {
    /// Tests the lab's subject on 100 seeds of each scenario of `catalogue`.
    pub fn new(lab: Lab, catalogue: Catalogue) -> Self {
        Self {
            lab: lab.replayed_by(replay_command),
            catalogue,
            folders: Vec::new(),
            seeds: 100,
            violations_only: false,
        }
    }

    /// Adds the scenario files in and below a folder, which is read when the tests run.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.push(folder.into());
        self
    }

    /// Sets how many seeds each scenario gets, unless `REDLOOP_SEED` or `REDLOOP_SEEDS` says otherwise.
    pub fn seeds(self, seeds: u64) -> Self {
        Self { seeds, ..self }
    }

    /// Lets a stale case pass. A mutation oracle needs this: a mutant that only changes which faults fire breaks no rule.
    pub fn violations_only(self) -> Self {
        Self { violations_only: true, ..self }
    }

    /// Runs the tests that the command line selects.
    pub fn main(self) -> ExitCode {
        let status = match std::env::var("REDLOOP_REPLAY") {
            Ok(scenario) => self.replay(&scenario),
            Err(_) => self.test(),
        };
        status.unwrap_or_else(|error| {
            eprintln!("{error}");
            error.exit_status().into()
        })
    }

    fn replay(&self, argument: &str) -> Result<ExitCode, LabError> {
        let replay = self.lab.replay(&self.catalogue.one(argument)?, variable("REDLOOP_SEED")?)?;
        match variable::<String>("REDLOOP_FORMAT")?.as_deref() {
            Some("json") => println!("{}", json!(replay)),
            _ => print!("{replay}"),
        }
        variable::<PathBuf>("REDLOOP_HTML")?.map(|path| replay.write_html(&path)).transpose()?;
        Ok(u8::from(!replay.passed()).into())
    }

    fn test(self) -> Result<ExitCode, LabError> {
        let arguments = Arguments::from_args();
        let scenarios = self.scenarios(&arguments)?;
        let (sweep, gate) = (self.sweep()?, Arc::new(self));
        let trials = scenarios.into_iter().map(|(name, scenario)| {
            let (gate, sweep) = (gate.clone(), sweep.clone());
            let awaits_review = scenario.as_ref().is_ok_and(Scenario::awaits_review);
            Trial::test(name, move || gate.check(&scenario?, &sweep)).with_ignored_flag(awaits_review)
        });
        Ok(libtest_mimic::run(&arguments, trials.collect()).exit_code())
    }

    /// A file that cannot be read is a failing test, and does not hide the others.
    fn scenarios(&self, arguments: &Arguments) -> Result<Vec<Named>, InputError> {
        let mut files = Vec::new();
        for folder in &self.folders {
            files.extend(files_below(&std::path::absolute(folder).map_err(InputError::new)?)?);
        }
        if files.is_empty() && self.catalogue.names().next().is_none() {
            return Err(InputError::new("the gate has no scenarios"));
        }
        // A campaign starts a process for each scenario, and reading them all would take longer than running one.
        let is_wanted = |name: &str| !arguments.exact || arguments.filter.as_ref().is_none_or(|only| only == name);
        let built_in = self.catalogue.names().filter(|name| is_wanted(name));
        let built_in = built_in.map(|name| (name.to_owned(), self.catalogue.one(name)));
        let files = files.iter().map(|path| (path.file_stem().unwrap_or_default().to_string_lossy(), path));
        let files = files.filter(|(name, _)| is_wanted(name)).map(|(name, path)| (name.into(), Scenario::read(path)));
        Ok(built_in.chain(files).collect())
    }

    fn sweep(&self) -> Result<Sweep, InputError> {
        let (seed, fail_fast) = (variable("REDLOOP_SEED")?, variable::<String>("REDLOOP_FAIL_FAST")?.is_some());
        let seeds = variable("REDLOOP_SEEDS")?.unwrap_or(if seed.is_some() { 1 } else { self.seeds });
        let out: PathBuf = variable("REDLOOP_OUT")?.unwrap_or_else(|| "redloop-out".into());
        Ok(Sweep {
            from: seed.unwrap_or(0),
            out: (!fail_fast).then(|| std::path::absolute(&out).unwrap_or(out)),
            hunt: variable("REDLOOP_INVARIANT")?,
            fail_fast: true,
            ..Sweep::of(seeds)
        })
    }

    fn check(&self, scenario: &Scenario, sweep: &Sweep) -> Result<(), Failed> {
        let report = self.lab.sweep(std::slice::from_ref(scenario), sweep, &|_| {})?;
        let report = &report.scenarios[0];
        if report.failed > 0 {
            tell_campaign(report)?;
            if sweep.out.is_none() {
                println!("{}", report.describe_failures());
                std::process::exit(101);
            }
            return Err(report.describe_failures().into());
        }
        match &report.error {
            _ if report.runs == 0 => Err("no seed was run, so nothing was evaluated".into()),
            Some(error) if !self.violations_only => Err(error.into()),
            _ => Ok(()),
        }
    }
}

/// Appends the most telling failure to the file that `REDLOOP_REPORT` names.
fn tell_campaign(report: &ScenarioReport) -> std::io::Result<()> {
    let (Some(path), Some(failure)) = (std::env::var_os("REDLOOP_REPORT"), report.failures.first()) else {
        return Ok(());
    };
    let line = json!({
        "scenario": report.name,
        "invariant": failure.finding.invariant,
        "seed": failure.seed,
        "message": failure.finding.message,
        "case": failure.case,
        "faults": failure.case.as_deref().and_then(|case| Scenario::read(case).ok()).map(|case| case.faults.len()),
    });
    OpenOptions::new().create(true).append(true).open(path)?.write_all(format!("{line}\n").as_bytes())
}

fn replay_command(scenario: &str, seed: Option<u64>) -> String {
    let seed = seed.map(|seed| format!(" REDLOOP_SEED={seed}")).unwrap_or_default();
    let package = std::env::var("CARGO_PKG_NAME").map(|name| format!(" -p {name}")).unwrap_or_default();
    // Cargo names the binary TARGET-HASH.
    let binary = std::env::args().next().unwrap_or_default();
    let binary = Path::new(&binary).file_stem().unwrap_or_default().to_string_lossy();
    let target = binary.rsplit_once('-').map_or(&*binary, |(target, _)| target);
    format!("REDLOOP_REPLAY={}{seed} cargo test{package} --test {target}", quoted(scenario))
}

fn variable<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>, InputError> {
    let value = std::env::var(name).ok().filter(|value| !value.is_empty());
    value
        .map(|value| value.parse().map_err(|error| InputError::new(format_args!("{name}={value:?}: {error}"))))
        .transpose()
}
