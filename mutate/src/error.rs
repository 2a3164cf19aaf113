//! Why a campaign gave no report.

use std::fmt::Display;
use std::path::Path;

/// Why a campaign gave no report.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument or a file of the user's is wrong.
    #[error("{0}")]
    Input(String),
    /// The tests fail with no mutant, so their failing with one would prove nothing.
    #[error("the baseline is red: {0}")]
    RedBaseline(String),
    /// The machine, cargo or a missing tool got in the way.
    #[error("{0}")]
    Lab(String),
    /// The user asked to stop.
    #[error("interrupted; your source was not touched")]
    Interrupted,
}

impl Error {
    /// The exit status that stands for this error.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::RedBaseline(_) => 1,
            Self::Input(_) => 2,
            Self::Lab(_) | Self::Interrupted => 3,
        }
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Names the file that an operation failed on.
pub(crate) trait AtPath<T> {
    /// The file is one of the lab's own.
    fn lab(self, path: &Path) -> Result<T>;
    /// The file is the user's.
    fn input(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> AtPath<T> for Result<T, E> {
    fn lab(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Lab(format!("{}: {cause}", path.display())))
    }

    fn input(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Input(format!("{}: {cause}", path.display())))
    }
}

/// "; did you mean `x`?" for the candidate nearest to `wrong`, if one is near.
pub(crate) fn suggestion<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let scored =
        candidates.into_iter().map(|candidate| (strsim::normalized_damerau_levenshtein(wrong, candidate), candidate));
    let best = scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default()
}
