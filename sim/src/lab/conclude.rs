//! Turns a sweep's tallies into reports, with one shrunk case for each kind of failure.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::shrink::Case;
use super::tally::{Group, Tally};
use super::{Lab, LabError, Sweep, stale};
use crate::file::write_whole;
use crate::invariants::Severity;
use crate::report::{Failure, ScenarioReport};
use crate::scenario::{Rule, Scenario};

impl Lab {
    pub(super) fn conclude(
        &self,
        scenarios: &[Arc<Scenario>],
        tallies: Vec<Tally>,
        sweep: &Sweep,
    ) -> Result<Vec<ScenarioReport>, LabError> {
        let groups: Vec<_> = (tallies.iter().enumerate())
            .flat_map(|(index, tally)| tally.findings.iter().map(move |(invariant, group)| (index, *invariant, group)))
            .collect();
        let failures = Mutex::new(Vec::new());
        self.in_parallel(sweep, groups.len() as u64, &|| false, &|job| {
            let (index, invariant, group) = groups[job as usize];
            let failure = self.explain(&scenarios[index], invariant, group, sweep.out.as_deref())?;
            failures.lock().expect("pushing does not panic").push((index, failure));
            Ok(())
        })?;
        let mut failures = failures.into_inner().expect("pushing does not panic");
        failures
            .sort_by_key(|(_, failure)| self.invariants().iter().position(|it| it.name == failure.finding.invariant));
        let report = |(index, (scenario, tally)): (usize, (&Arc<Scenario>, Tally))| {
            let own = failures.extract_if(.., |(owner, _)| *owner == index).map(|(_, failure)| failure).collect();
            self.report(scenario, tally, own)
        };
        Ok(scenarios.iter().zip(tallies).enumerate().map(report).collect())
    }

    fn report(&self, scenario: &Scenario, tally: Tally, found: Vec<Failure>) -> ScenarioReport {
        let (advice, found): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|it| it.finding.severity == Severity::Advice);
        let (accepted, failures) = found.into_iter().partition(|failure| failure.reason.is_some());
        let unfired = tally.unfired.filter(|_| scenario.random_faults.is_none()).unwrap_or_default();
        // Another agent may simply have no tools, or no streams, for a fault to reach.
        let must_fire = scenario.seed.is_some() || self.judge.declared.is_some();
        let error =
            (must_fire && tally.failed == 0 && !unfired.is_empty()).then(|| stale(scenario, &unfired).to_string());
        let counts_tools = scenario.expect.tool_starts.or(scenario.expect.effects).is_some()
            || scenario.expect.rules.iter().any(Rule::is_about_tools);
        let unseen_counts =
            (counts_tools && tally.runs > 0 && !tally.tools_observed).then(|| "tool starts and effects".into());
        ScenarioReport {
            name: scenario.name.clone(),
            runs: tally.runs,
            failed: tally.failed,
            failures,
            accepted,
            advice,
            reached: tally.runs > 0 && (unfired.is_empty() || unfired.len() < scenario.faults.len()),
            not_observed: unfired.iter().map(ToString::to_string).chain(unseen_counts).collect(),
            error,
            digest: tally.digest,
            exercised: tally.exercised,
            marks: tally.marks,
            tools_observed: tally.tools_observed,
            awaits_review: scenario.awaits_review(),
        }
    }

    fn explain(
        &self,
        scenario: &Arc<Scenario>,
        invariant: &str,
        group: &Group,
        out: Option<&Path>,
    ) -> Result<Failure, LabError> {
        let finding =
            |run: &super::Run| run.findings.iter().find(|it| it.invariant == invariant).expect("it failed so").clone();
        let out = out.filter(|_| self.judge.fails(scenario, &finding(&group.run)));
        let case = match out {
            Some(_) => self.shrink(scenario, group.seed, group.run.clone(), invariant)?,
            None => Case { scenario: scenario.clone(), run: group.run.clone(), flaky: false },
        };
        let path = match (out, &scenario.path) {
            (Some(_), Some(own)) if scenario.seed.is_some() => Some(own.clone()),
            (Some(out), _) => Some(save(&case.scenario, invariant, out)?),
            _ => None,
        };
        let replay = match &path {
            Some(path) => (self.replay_command)(&path.display().to_string(), None),
            None => (self.replay_command)(&scenario.argument(), Some(group.seed)),
        };
        Ok(Failure {
            finding: finding(&case.run),
            seed: group.seed,
            runs: group.runs,
            case: path,
            replay,
            flaky: case.flaky,
            reason: self.judge.accepted.reason(&scenario.name, invariant).map(str::to_owned),
            trace: case.run.trace,
        })
    }
}

fn save(case: &Scenario, invariant: &str, folder: &Path) -> Result<PathBuf, LabError> {
    let path = folder.join(format!("{}--{invariant}--{}.toml", case.name, case.seed.unwrap_or_default()));
    let text = format!("# Shrunk from a run of {:?} that broke {invariant}.\n{}", case.name, case.to_toml());
    std::fs::create_dir_all(folder).and_then(|()| write_whole(&path, &text)).map_err(|error| {
        LabError::Unable(format!("{} broke {invariant}, but {} cannot be written: {error}", case.name, path.display()))
    })?;
    Ok(path)
}
