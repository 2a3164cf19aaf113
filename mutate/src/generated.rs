//! The mutants that cargo-mutants lists, and the excuses for equivalent ones.

use std::path::Path;

use serde::Deserialize;

use crate::config::Excuse;
use crate::error::{AtPath, Error, Result};
use crate::mutant::{Changes, Expected, Mutant, Origin};
use crate::process::{cargo, stdout_of};
use crate::source::{Files, Sources, Span, Splice};

#[derive(Deserialize)]
struct Listed {
    name: String,
    file: String,
    span: Span,
    replacement: String,
    genre: String,
    function: Option<Function>,
}

#[derive(Deserialize)]
struct Function {
    function_name: String,
}

/// Every mutant of the workspace, in the order of `cargo mutants --list`.
pub(crate) fn list(root: &Path, sources: &mut Sources) -> Result<Vec<Mutant>> {
    if stdout_of(cargo(root).args(["mutants", "--version"])).is_err() {
        let how = "generated mutants come from cargo-mutants 27 or later: cargo install --locked cargo-mutants";
        return Err(Error::Lab(how.to_owned()));
    }
    let json = stdout_of(cargo(root).args(["mutants", "--workspace", "--list", "--json", "--no-shuffle"]))?;
    let listed: Vec<Listed> = serde_json::from_slice(&json).map_err(|error| {
        Error::Lab(format!("cannot read the list of cargo-mutants (27 or later is needed): {error}"))
    })?;
    listed.into_iter().map(|listed| listed.resolve(sources)).collect()
}

impl Listed {
    fn resolve(self, sources: &mut Sources) -> Result<Mutant> {
        let path = Path::new(&self.file);
        let source = sources.load(&self.file).lab(path)?;
        let range = self.span.start.offset_in(source).zip(self.span.end.offset_in(source));
        let (start, end) = range.ok_or("changed while its mutants were being listed").lab(path)?;
        // The space stands where cargo-mutants puts a comment: it keeps `a+-b` from becoming `a--b`.
        let splice = Splice { range: start..end, text: format!("{} ", self.replacement) };
        let place = format!("{}:{}:{}: ", self.file, self.span.start.line, self.span.start.column);
        Ok(Mutant {
            origin: Origin::Generated {
                genre: self.genre,
                description: self.name.strip_prefix(&place).unwrap_or(&self.name).to_owned(),
                function: self.function.map(|function| function.function_name),
                excuse: None,
            },
            expected: Expected::Anything,
            changes: Ok(Changes::from([(self.file.clone(), vec![splice])])),
            name: self.name,
            file: self.file,
        })
    }
}

/// Gives each excuse to the one mutant that it describes. Returns what is wrong with the others.
pub(crate) fn excuse(mutants: &mut [Mutant], excuses: &[Excuse], sources: &Files) -> Vec<String> {
    let mut problems = Vec::new();
    for excuse in excuses {
        let mut matching: Vec<_> = mutants.iter_mut().filter(|mutant| excuse.describes(mutant, sources)).collect();
        let subject = format!("the excuse for `{}` in {}", excuse.mutant, excuse.file);
        match &mut matching[..] {
            [Mutant { origin: Origin::Generated { excuse: slot, .. }, .. }] => *slot = Some(excuse.reason.clone()),
            [] => problems.push(format!("{subject} matches no mutant")),
            several => problems.push(format!(
                "{subject} matches {} mutants; set `on` to the source text around one of them",
                several.len()
            )),
        }
    }
    problems
}

impl Excuse {
    fn describes(&self, mutant: &Mutant, sources: &Files) -> bool {
        let is_around_change = |on: &String| {
            let source = &sources[&mutant.file];
            let mut starts = mutant.splices().flat_map(|(_, splices)| splices).map(|splice| splice.range.start);
            starts.any(|start| source.match_indices(on).any(|(at, _)| (at..at + on.len()).contains(&start)))
        };
        matches!(&mutant.origin, Origin::Generated { description, .. } if *description == self.mutant)
            && mutant.file == self.file
            && self.on.as_ref().is_none_or(is_around_change)
    }
}
