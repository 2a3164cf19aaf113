//! What became of one mutant.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::human::counted;
use crate::mutant::{Mutant, Origin};
use crate::source::{Files, Span};

/// What the tests made of a mutant.
pub(crate) enum Verdict {
    Killed(Kill),
    Survived(String),
    Unreached,
    TimedOut(String),
    Unviable(String),
    Stale(String),
}

/// What became of a mutant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// What had to go red did.
    Killed,
    /// It stayed green.
    Survived,
    /// The watchdog or the memory cap ended it, which is no catch.
    TimedOut,
    /// It does not compile.
    Unviable,
    /// Its text, scenario or test is gone.
    Stale,
    /// It survived, and `mutants.toml` says why it must.
    Equivalent,
}

impl Outcome {
    pub(super) const ALL: [Self; 6] =
        [Self::Killed, Self::Survived, Self::TimedOut, Self::Unviable, Self::Stale, Self::Equivalent];
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Killed => "killed",
            Self::Survived => "survived",
            Self::TimedOut => "timed-out",
            Self::Unviable => "unviable",
            Self::Stale => "stale",
            Self::Equivalent => "equivalent",
        })
    }
}

/// The sort of thing that killed a mutant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KillKind {
    /// A scenario broke an invariant.
    Invariant,
    /// The mutant panicked in a scenario, or crashed its process.
    Panic,
    /// A plain test failed.
    Test,
}

/// What killed a mutant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kill {
    /// Its sort.
    pub kind: KillKind,
    /// The scenario, unless it was a plain test.
    pub scenario: Option<String>,
    /// The invariant, or the name of the plain test.
    pub invariant: String,
    /// The scenario's seed.
    pub seed: Option<u64>,
    /// What the invariant or the test said.
    pub message: String,
    /// The shrunk case file.
    pub case: Option<String>,
    /// How many faults the case has.
    pub faults: Option<usize>,
    /// In a search, how long a process took to run the failing seed and shrink it.
    pub shrink_seconds: Option<f64>,
}

impl Kill {
    pub(crate) fn unseeded(kind: KillKind, invariant: &str, message: &str) -> Self {
        Self {
            kind,
            scenario: None,
            invariant: invariant.to_owned(),
            seed: None,
            message: message.trim().to_owned(),
            case: None,
            faults: None,
            shrink_seconds: None,
        }
    }

    /// The scenario and seed that repeat this kill.
    pub fn replay_arguments(&self) -> Option<(&str, Option<u64>)> {
        match &self.case {
            Some(case) => Some((case, None)),
            None => Some((self.scenario.as_deref()?, Some(self.seed?))),
        }
    }

    fn replay_command(&self, mutant: &str) -> Option<String> {
        let (scenario, seed) = self.replay_arguments()?;
        let seed = seed.map(|seed| format!(" --seed {seed}")).unwrap_or_default();
        Some(format!(
            "redloop replay {}{seed} --mutant {}",
            shlex::try_quote(scenario).ok()?,
            shlex::try_quote(mutant).ok()?
        ))
    }
}

impl fmt::Display for Kill {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.invariant)?;
        if let Some(scenario) = &self.scenario {
            write!(f, " in {scenario}")?;
        }
        if let Some(seed) = self.seed {
            write!(f, ", seed {seed}")?;
        }
        if let Some(faults) = self.faults {
            write!(f, ", with {}", counted(faults, "fault"))?;
        }
        self.shrink_seconds.map_or(Ok(()), |seconds| write!(f, ", shrunk in {seconds:.2} s"))
    }
}

/// One mutant's line of a report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    /// The mutant's name.
    pub name: String,
    /// What became of it.
    pub outcome: Outcome,
    /// Present if it was killed.
    pub killed_by: Option<Kill>,
    /// Why the outcome is what it is.
    pub(super) detail: Option<String>,
    /// Whether this outcome fails the campaign.
    pub red: bool,
    pub(super) replay: Option<String>,
    /// A named mutant has a guarantee, and a generated one a genre.
    pub(super) guarantee: Option<String>,
    pub(super) genre: Option<String>,
    pub(super) file: String,
    pub(super) location: Option<Span>,
    pub(super) replacement: Option<String>,
    /// The mutant, as a unified diff.
    pub diff: String,
    /// Why it had a build of its own.
    pub(super) built_alone: Option<String>,
}

impl Entry {
    pub(crate) fn new(mutant: &Mutant, sources: &Files, verdict: Verdict, built_alone: Option<String>) -> Self {
        let (guarantee, genre, excuse) = match mutant.origin.clone() {
            Origin::Named { guarantee, .. } => (Some(guarantee), None, None),
            Origin::Generated { genre, excuse, .. } => (None, Some(genre), excuse),
        };
        let (mut outcome, killed_by, mut detail) = match verdict {
            Verdict::Killed(kill) => (Outcome::Killed, Some(kill), None),
            Verdict::Survived(why) => (Outcome::Survived, None, Some(why)),
            Verdict::Unreached => (Outcome::Survived, None, Some("no test reaches it".to_owned())),
            Verdict::TimedOut(why) => (Outcome::TimedOut, None, Some(why)),
            Verdict::Unviable(why) => (Outcome::Unviable, None, Some(why)),
            Verdict::Stale(why) => (Outcome::Stale, None, Some(why)),
        };
        let red = match (outcome, excuse) {
            (Outcome::Survived, Some(reason)) => {
                (outcome, detail) = (Outcome::Equivalent, Some(reason));
                false
            }
            (_, Some(_)) => {
                detail = Some("it is excused as equivalent, but did not survive; remove the excuse".to_owned());
                true
            }
            (Outcome::Killed, None) => false,
            // A generator cannot know what will compile, or which loop will never end.
            (Outcome::Unviable | Outcome::TimedOut, None) => !mutant.is_generated(),
            _ => true,
        };
        let (location, replacement) = mutant.extent(sources).unzip();
        Self {
            name: mutant.name.clone(),
            outcome,
            replay: killed_by.as_ref().and_then(|kill| kill.replay_command(&mutant.name)),
            killed_by,
            detail,
            red,
            guarantee,
            genre,
            file: mutant.file.clone(),
            location,
            replacement,
            diff: mutant.diff(sources),
            built_alone,
        }
    }

    /// The killer and the detail, whichever there are.
    pub(super) fn explanation(&self) -> String {
        let parts = self.killed_by.iter().map(|kill| format!("by {kill}")).chain(self.detail.clone());
        parts.collect::<Vec<_>>().join("; ")
    }
}
