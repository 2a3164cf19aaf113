//! The tests of one build, as checks that can be run one at a time.

mod build;
mod run;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

pub(crate) use build::{BuildFailure, CompileError, Place, Targets};
pub(crate) use run::{Conditions, Finding, Goal};

use crate::config::Config;
use crate::error::{Error, Result, suggestion};
use crate::mutant::Expected;
use crate::process::{Interrupt, capped, watch};
use crate::scratch::Scratch;
use build::TestBinary;

/// Most mutants fail the right scenario on any seed, so every scenario gets these before any gets all of its own.
const PROBE: Seeds = Seeds { from: 0, count: 2 };
const LISTING_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Seeds {
    pub(crate) from: u64,
    pub(crate) count: u64,
}

/// A mutant meets the oracle's scenarios, and then the plain tests.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    Oracle,
    Plain,
}

/// What one process runs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Check {
    Scenario {
        name: String,
        seeds: Option<Seeds>,
    },
    Test {
        binary: PathBuf,
        name: String,
    },
    Binary(PathBuf),
    /// The project's own test command.
    Command,
}

impl Check {
    pub(crate) fn stage(&self) -> Stage {
        if matches!(self, Self::Scenario { .. }) { Stage::Oracle } else { Stage::Plain }
    }

    pub(crate) fn is_probe(&self) -> bool {
        matches!(self, Self::Scenario { seeds: Some(PROBE), .. })
    }

    pub(crate) fn first_seed(&self) -> u64 {
        if let Self::Scenario { seeds: Some(seeds), .. } = self { seeds.from } else { 0 }
    }

    /// A name that holds from one campaign to the next.
    pub(crate) fn label(&self) -> String {
        match self {
            Self::Scenario { name, .. } => format!("scenario {name}"),
            Self::Test { name, .. } => format!("test {name}"),
            Self::Binary(path) => format!("the tests of {}", path.file_name().unwrap_or_default().display()),
            Self::Command => "the test command".to_owned(),
        }
    }
}

pub(crate) struct Suite<'a> {
    scratch: &'a Scratch<'a>,
    config: &'a Config,
    interrupt: &'a Interrupt,
    oracle: Option<TestBinary>,
    plain: Vec<TestBinary>,
}

impl<'a> Suite<'a> {
    pub(crate) fn build(
        scratch: &'a Scratch<'a>,
        config: &'a Config,
        targets: Targets,
        interrupt: &'a Interrupt,
    ) -> Result<Result<Self, BuildFailure>> {
        Ok(build::build(scratch, config, targets, interrupt)?.map(|mut plain| {
            let is_oracle = |binary: &TestBinary| {
                config.tests.oracle.as_ref().is_some_and(|oracle| {
                    binary.variable("CARGO_PKG_NAME") == &*oracle.package
                        && binary.target() == oracle.test.replace('-', "_")
                })
            };
            let oracle = plain
                .iter()
                .rposition(is_oracle)
                .map(|position| plain.remove(position))
                .filter(|_| targets != Targets::Only(Stage::Plain));
            Self { scratch, config, interrupt, oracle, plain }
        }))
    }

    /// The checks that may kill a mutant, or why what it expects does not exist.
    pub(crate) fn checks(&self, expected: &Expected) -> Result<Result<Vec<Check>, String>> {
        Ok(match expected {
            Expected::Violation { scenario, seeds, .. } => {
                let scenarios = self.scenarios()?;
                if scenarios.contains(scenario) {
                    Ok(vec![Check::Scenario {
                        name: scenario.clone(),
                        seeds: seeds.map(|count| Seeds { from: 0, count }),
                    }])
                } else {
                    Err(format!(
                        "there is no scenario `{scenario}`{}",
                        suggestion(scenario, scenarios.iter().map(|name| &**name))
                    ))
                }
            }
            Expected::Failure { .. } if self.config.tests.command.is_some() => Ok(vec![Check::Command]),
            Expected::Failure { test } => {
                let tests = self.tests()?;
                let called = tests.iter().copied().filter(|(_, name)| is_called(name, test));
                let checks: Vec<_> =
                    called.map(|(binary, name)| Check::Test { binary: binary.clone(), name: name.clone() }).collect();
                if checks.is_empty() {
                    let names =
                        tests.iter().flat_map(|(_, name)| [name.as_str(), name.rsplit("::").next().unwrap_or(name)]);
                    Err(format!("there is no test `{test}`{}", suggestion(test, names)))
                } else {
                    Ok(checks)
                }
            }
            Expected::Found(search) => {
                let names: Vec<_> = self.scenarios()?.iter().filter(|name| name.starts_with(&search.prefix)).collect();
                if names.is_empty() {
                    return Err(Error::Input(format!("no scenario's name starts with `{}`", search.prefix)));
                }
                let in_batches = |name: &String| {
                    let name = name.clone();
                    search.batches().map(move |seeds| Check::Scenario { name: name.clone(), seeds: Some(seeds) })
                };
                Ok(names.into_iter().flat_map(in_batches).collect())
            }
            Expected::Anything => {
                let probe = |name: &String| Check::Scenario { name: name.clone(), seeds: Some(PROBE) };
                Ok(self.scenarios()?.iter().map(probe).chain(self.all_checks()?).collect())
            }
        })
    }

    /// Everything that was built, scenarios first.
    pub(crate) fn all_checks(&self) -> Result<Vec<Check>> {
        let mut checks: Vec<_> =
            self.scenarios()?.iter().map(|name| Check::Scenario { name: name.clone(), seeds: None }).collect();
        match self.config.tests.command {
            Some(_) => checks.push(Check::Command),
            None => checks.extend(self.plain.iter().map(|binary| Check::Binary(binary.path.clone()))),
        }
        Ok(checks)
    }

    fn scenarios(&self) -> Result<&[String]> {
        self.oracle.as_ref().map_or(Ok(&[]), |oracle| self.list(oracle))
    }

    fn tests(&self) -> Result<Vec<(&PathBuf, &String)>> {
        let mut tests = Vec::new();
        for binary in &self.plain {
            tests.extend(self.list(binary)?.iter().map(|name| (&binary.path, name)));
        }
        Ok(tests)
    }

    fn list<'b>(&self, binary: &'b TestBinary) -> Result<&'b [String]> {
        if let Some(names) = binary.tests.get() {
            return Ok(names);
        }
        let mut command = self.command(binary, None);
        command.args(["--list", "--format", "terse"]);
        let mut names = Vec::new();
        let finished = watch(command, Some(LISTING_TIMEOUT), self.interrupt, |line| {
            names.extend(line.strip_suffix(": test").map(str::to_owned));
            ControlFlow::Continue(())
        })?;
        if !finished.succeeded() {
            return Err(Error::RedBaseline(format!("`{}` cannot list its tests\n{}", binary.target(), finished.tail)));
        }
        Ok(binary.tests.get_or_init(|| names))
    }

    pub(crate) fn oracle_command(&self, cpu: Option<Duration>) -> Result<Command> {
        let missing =
            || Error::Input("mutants.toml: this needs an `oracle` under [tests] that `cargo test` runs".to_owned());
        Ok(self.command(self.oracle.as_ref().ok_or_else(missing)?, cpu))
    }

    fn command(&self, binary: &TestBinary, cpu: Option<Duration>) -> Command {
        let mut command = capped(&binary.path, self.config.limits.test_memory_mb, cpu);
        command.env_clear().envs(binary.environment.iter().cloned()).current_dir(binary.variable("CARGO_MANIFEST_DIR"));
        command
    }
}

/// Whether `wanted` is the test's path, or the end of it.
fn is_called(path: &str, wanted: &str) -> bool {
    path.strip_suffix(wanted).is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
}
