//! From a selection to a report: weave and build, take the baseline, judge, then rebuild what could not be woven.

mod baseline;
mod judge;
mod killers;
mod parallel;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Mutex, mpsc};

use crate::error::{AtPath, Error, Result};
use crate::generated;
use crate::mutant::{Expected, Mutant};
use crate::process::{Interrupt, now};
use crate::project::Project;
use crate::report::{Entry, Report, Scope, Verdict};
use crate::scratch::Scratch;
use crate::select::{Population, Selection};
use crate::source::{Files, Sources};
use crate::suite::{BuildFailure, Stage, Suite, Targets};
use crate::weave::{Blame, Loom, MutantId, Woven};
use baseline::Baseline;
use judge::Judge;
use killers::Killers;
use parallel::Lanes;

/// Halving a batch costs three builds and as many baselines, which is more than this many mutants cost alone.
const SUSPECTS_BUILT_ALONE_MAX: usize = 4;

/// How to run a campaign.
pub struct Options {
    /// Build each mutant alone, and weave none.
    pub rebuild: bool,
    /// How many woven mutants to judge at once.
    pub jobs: NonZeroUsize,
    /// Where cases go; by default, under the target directory.
    pub out: Option<PathBuf>,
    /// Whether a diff or a shard that holds no mutant is green.
    pub allow_empty: bool,
    /// Ends the campaign.
    pub interrupt: Interrupt,
}

/// Hears how a campaign is getting on.
pub trait Progress: Sync {
    /// The campaign has this many mutants.
    fn begin(&self, mutants: usize);
    /// It has started on something that takes time.
    fn step(&self, doing: &str);
    /// A mutant has its outcome.
    fn judged(&self, entry: &Entry);
}

impl Project {
    /// Runs a campaign.
    pub fn campaign(&self, selection: &Selection, options: &Options, progress: &dyn Progress) -> Result<Report> {
        let started = now();
        let mut sources = Sources::new(&self.root);
        let mut mutants = self.mutants(selection.population, &mut sources)?;
        let sources = sources.files;
        let problems = match selection.population {
            Population::Generated => generated::excuse(&mut mutants, &self.config.excuses, &sources),
            Population::Named => Vec::new(),
        };
        let may_be_empty = options.allow_empty && !mutants.is_empty();
        let mutants = selection.filter(mutants, &self.root, &sources)?;
        let scope = Scope::new(selection, &mutants, &sources, self.config.limits.allowance(), may_be_empty);
        let in_shard = |position| selection.shard.is_none_or(|shard| shard.holds(position));
        let mutants: Vec<_> =
            (0..).zip(mutants).filter_map(|(position, mutant)| in_shard(position).then_some(mutant)).collect();

        progress.begin(mutants.len());
        let needs_only_oracle = mutants.iter().all(|mutant| mutant.expected.needs_only_oracle());
        let cases = options.out.clone().unwrap_or_else(|| self.home()).join("cases");
        let mut campaign = Campaign {
            project: self,
            options,
            progress,
            sources: &sources,
            mutants: &mutants,
            targets: if needs_only_oracle { Targets::Only(Stage::Oracle) } else { Targets::All },
            is_filtered: selection.is_filtered(),
            cases: std::path::absolute(&cases).input(&cases)?,
            killers: Killers::load(self.home().join("killers.json")),
            baseline: None,
            last_woven: Files::new(),
            singles: BTreeMap::new(),
            entries: Mutex::default(),
            builds: 0,
        };
        campaign.run()?;
        let entries = campaign.entries.into_inner().unwrap_or_else(|poison| poison.into_inner());
        Ok(Report::new(scope, entries.into_values().collect(), problems, campaign.builds, started.elapsed()))
    }
}

struct Campaign<'a> {
    project: &'a Project,
    options: &'a Options,
    progress: &'a dyn Progress,
    sources: &'a Files,
    mutants: &'a [Mutant],
    targets: Targets,
    is_filtered: bool,
    cases: PathBuf,
    killers: Killers,
    /// The first one taken, which covers the checks of every mutant.
    baseline: Option<Baseline>,
    /// The woven files of the last build that compiled.
    last_woven: Files,
    /// The mutants that need a build of their own, and why.
    singles: BTreeMap<MutantId, String>,
    entries: Mutex<BTreeMap<MutantId, Entry>>,
    builds: usize,
}

impl Campaign<'_> {
    fn run(&mut self) -> Result<()> {
        let mut loom = Loom::new(self.sources);
        for (id, mutant) in self.mutants.iter().enumerate() {
            if let Err(why) = &mutant.changes {
                self.record(id, Verdict::Stale(why.clone()));
            } else if self.options.rebuild {
                self.singles.insert(id, "weaving is off".to_owned());
            } else if mutant.splices().any(|(file, _)| self.project.runs_at_build_time(file)) {
                self.singles.insert(id, "it runs at build time".to_owned());
            } else if let Err(why) = loom.place(id, mutant) {
                self.singles.insert(id, why.to_owned());
            }
        }
        if self.mutants.iter().all(|mutant| mutant.changes.is_err()) {
            return Ok(());
        }
        let mut scratch = Scratch::open(self.project, self.progress, &self.options.interrupt)?;
        let mut batches = VecDeque::from(loom.batches());
        while let Some(batch) = batches.pop_front() {
            if !batch.is_empty() || self.baseline.is_none() {
                for retry in self.try_batch(&mut scratch, &loom, batch)?.into_iter().rev() {
                    batches.push_front(retry);
                }
            }
        }
        for (id, why) in self.singles.clone() {
            self.progress.step(&format!("building {} alone: {why}", self.mutants[id].name));
            let verdict = self.judge_alone(&mut scratch, id)?;
            self.record(id, verdict);
        }
        self.killers.save()
    }

    /// Judges the mutants of `batch` in one build. If that does not compile, returns the batches to try in its place.
    fn try_batch(&mut self, scratch: &mut Scratch, loom: &Loom, batch: Vec<MutantId>) -> Result<Vec<Vec<MutantId>>> {
        self.progress.step(&format!("building with {} mutants woven in", batch.len()));
        let woven = loom.weave(&batch);
        scratch.set(self.sources, woven.files.clone())?;
        self.builds += 1;
        let suite = match Suite::build(scratch, &self.project.config, self.targets, &self.options.interrupt)? {
            Ok(suite) => suite,
            Err(failure) if batch.is_empty() => {
                return Err(Error::Lab(format!(
                    "the tests do not build, even with no mutant:\n{}",
                    failure.describe()
                )));
            }
            Err(failure) => return Ok(self.withdraw(batch, &woven, &failure)),
        };
        self.progress.step("running the baseline");
        let baseline = self.take_baseline(&suite, &batch)?;
        self.progress.step("judging");
        let (unreached, alone) = mpsc::channel();
        self.judge(&suite, &baseline).all_woven(self.mutants, &woven.sites, self.lanes(), |id, verdict| {
            let mutant = &self.mutants[id];
            match verdict {
                // Perhaps it runs where the switch does not reach, as in a child process with a cleared environment.
                Verdict::Unreached if !mutant.is_generated() && !matches!(mutant.expected, Expected::Found(_)) => {
                    _ = unreached.send(id);
                }
                verdict => self.record(id, verdict),
            }
        })?;
        self.singles.extend(alone.try_iter().map(|id| (id, "its tests never reached it".to_owned())));
        self.baseline.get_or_insert(baseline);
        self.last_woven = woven.files;
        Ok(Vec::new())
    }

    fn take_baseline(&self, suite: &Suite, batch: &[MutantId]) -> Result<Baseline> {
        let is_first = self.baseline.is_none();
        let mut checks = BTreeSet::new();
        if is_first && !self.is_filtered {
            checks.extend(suite.all_checks()?);
        }
        for (_, mutant) in self.mutants.iter().enumerate().filter(|(id, _)| is_first || batch.contains(id)) {
            checks.extend(suite.checks(&mutant.expected)?.into_iter().flatten());
        }
        Baseline::take(suite, &checks, self.lanes())
    }

    /// Takes out of `batch` the mutants that broke its build.
    fn withdraw(&mut self, mut batch: Vec<MutantId>, woven: &Woven, failure: &BuildFailure) -> Vec<Vec<MutantId>> {
        let size = batch.len();
        let mut suspects = BTreeSet::new();
        for error in &failure.errors {
            let (id, is_unviable) = match woven.blame(error) {
                Blame::Unviable(id) => (id, true),
                Blame::Unweavable(id) => (id, false),
                Blame::Among(ids) => {
                    suspects.extend(ids);
                    continue;
                }
                Blame::Unknown => continue,
            };
            let Some(position) = batch.iter().position(|member| *member == id) else { continue };
            batch.remove(position);
            // A named mutant that fails to compile fails the campaign, so its author gets the error of a plain build.
            if is_unviable && self.mutants[id].is_generated() {
                self.record(id, Verdict::Unviable(error.message.clone()));
            } else {
                self.singles.insert(id, format!("woven, it does not compile: {}", error.message));
            }
        }
        if batch.len() < size {
            return vec![batch];
        }
        let (suspects, others): (Vec<_>, Vec<_>) =
            batch.into_iter().partition(|id| suspects.is_empty() || suspects.contains(id));
        if suspects.len() <= SUSPECTS_BUILT_ALONE_MAX {
            self.singles.extend(suspects.into_iter().map(|id| (id, "it may be what broke the woven build".to_owned())));
            return vec![others];
        }
        let (first, second) = suspects.split_at(suspects.len() / 2);
        // The others go first even if there are none, which shows at once whether the source builds at all.
        vec![others, first.to_vec(), second.to_vec()]
    }

    /// The other files stay woven, with nothing switched on, so that rustc can reuse what it has made of them.
    fn judge_alone(&mut self, scratch: &mut Scratch, id: MutantId) -> Result<Verdict> {
        let mutant = &self.mutants[id];
        let applied = mutant.applied(self.sources);
        let among_woven = Files::from_iter(self.last_woven.clone().into_iter().chain(applied.clone()));
        let has_woven_files = among_woven.len() > applied.len();
        match self.judge_as(scratch, mutant, among_woven)? {
            // It may be only an arm that no longer compiles.
            Verdict::Unviable(_) if has_woven_files => self.judge_as(scratch, mutant, applied),
            verdict => Ok(verdict),
        }
    }

    fn judge_as(&mut self, scratch: &mut Scratch, mutant: &Mutant, changed: Files) -> Result<Verdict> {
        scratch.set(self.sources, changed)?;
        self.builds += 1;
        let baseline = self.baseline.as_ref().expect("the batches end with a build that compiles, or with an error");
        let config = &self.project.config;
        let verdict_of =
            |stage: Stage| match Suite::build(scratch, config, Targets::Only(stage), &self.options.interrupt)? {
                Ok(suite) => self.judge(&suite, baseline).verdict(mutant, None, stage),
                Err(failure) => Ok(Verdict::Unviable(failure.blamed_on_source()?)),
            };
        match mutant.expected {
            Expected::Violation { .. } | Expected::Found(_) => verdict_of(Stage::Oracle),
            // The plain tests are worth building only for what the oracle lets through.
            Expected::Anything if config.tests.oracle.is_some() => match verdict_of(Stage::Oracle)? {
                Verdict::Survived(_) | Verdict::Unreached => verdict_of(Stage::Plain),
                verdict => Ok(verdict),
            },
            _ => verdict_of(Stage::Plain),
        }
    }

    fn lanes(&self) -> Lanes {
        Lanes {
            scenarios: self.options.jobs,
            plain: self.project.config.tests.at_once.map_or(NonZeroUsize::MIN, Into::into),
        }
    }

    fn judge<'a>(&'a self, suite: &'a Suite, baseline: &'a Baseline) -> Judge<'a> {
        Judge { suite, baseline, killers: &self.killers, cases: &self.cases }
    }

    fn record(&self, id: MutantId, verdict: Verdict) {
        let entry = Entry::new(&self.mutants[id], self.sources, verdict, self.singles.get(&id).cloned());
        self.progress.judged(&entry);
        self.entries.lock().unwrap_or_else(|poison| poison.into_inner()).insert(id, entry);
    }
}
