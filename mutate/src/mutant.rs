//! A change to the source, whoever thought of it.

use std::collections::BTreeMap;

use crate::select::Search;
use crate::source::{Files, Position, Span, Splice, spliced};

#[derive(Clone, Debug)]
pub(crate) struct Mutant {
    pub(crate) name: String,
    /// The file that it is listed under.
    pub(crate) file: String,
    pub(crate) origin: Origin,
    pub(crate) expected: Expected,
    /// The splices of each file, in order; or why the mutant no longer applies.
    pub(crate) changes: Result<Changes, String>,
}

pub(crate) type Changes = BTreeMap<String, Vec<Splice>>;

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Named { guarantee: String, defined_in: String },
    Generated { genre: String, description: String, function: Option<String>, excuse: Option<String> },
}

/// What has to go red.
#[derive(Clone, Debug)]
pub(crate) enum Expected {
    Violation {
        scenario: String,
        invariant: String,
        seeds: Option<u64>,
    },
    Failure {
        test: String,
    },
    /// Any violation in the scenarios of a search.
    Found(Search),
    Anything,
}

impl Expected {
    pub(crate) fn needs_only_oracle(&self) -> bool {
        matches!(self, Self::Violation { .. } | Self::Found(_))
    }
}

impl Mutant {
    pub(crate) fn splices(&self) -> impl Iterator<Item = (&String, &Vec<Splice>)> {
        self.changes.iter().flatten()
    }

    /// The files that it changes, changed.
    pub(crate) fn applied(&self, sources: &Files) -> Files {
        let apply = |source: &String, splices| spliced(source, 0..source.len(), splices);
        self.splices().map(|(file, splices)| (file.clone(), apply(&sources[file], splices))).collect()
    }

    pub(crate) fn diff(&self, sources: &Files) -> String {
        let of_file = |(file, mutated): (String, String)| {
            let diff = similar::TextDiff::from_lines(&sources[&file], &mutated);
            diff.unified_diff().header(&format!("a/{file}"), &format!("b/{file}")).to_string()
        };
        self.applied(sources).into_iter().map(of_file).collect()
    }

    /// The stretch of [`Self::file`] from its first splice to its last, and what that becomes.
    pub(crate) fn extent(&self, sources: &Files) -> Option<(Span, String)> {
        let splices = self.changes.as_ref().ok()?.get(&self.file)?;
        let source = &sources[&self.file];
        let range = splices.first()?.range.start..splices.last()?.range.end;
        let span = Span { start: Position::of(source, range.start), end: Position::of(source, range.end) };
        Some((span, spliced(source, range, splices)))
    }

    pub(crate) fn is_generated(&self) -> bool {
        matches!(self.origin, Origin::Generated { .. })
    }
}
