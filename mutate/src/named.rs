//! Turns the entries of `mutants.toml` into changes to today's source.

use crate::config::Named;
use crate::mutant::{Changes, Mutant, Origin};
use crate::patch;
use crate::source::Sources;

pub(crate) fn resolve(named: &Named, sources: &mut Sources) -> Mutant {
    Mutant {
        name: named.name.clone(),
        file: named.edits[0].file.clone(),
        origin: Origin::Named { guarantee: named.guarantee.clone(), defined_in: named.defined_in.clone() },
        expected: named.expected.clone(),
        changes: changes(named, sources).map_err(|why| format!("{why} (see {})", named.defined_in)),
    }
}

fn changes(named: &Named, sources: &mut Sources) -> Result<Changes, String> {
    let mut changes = Changes::new();
    for (index, edit) in named.edits.iter().enumerate() {
        let which = if named.edits.len() > 1 { format!("edit {}: ", index + 1) } else { String::new() };
        let stale = |why: String| format!("{which}{}: {why}", edit.file);
        let source = sources.load(&edit.file).map_err(|error| stale(error.to_string()))?;
        let splice = patch::locate(source, &edit.find, &edit.replace).map_err(stale)?;
        let splices = changes.entry(edit.file.clone()).or_default();
        splices.push(splice);
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        if splices.windows(2).any(|pair| pair[0].range.end > pair[1].range.start) {
            return Err(stale("it overlaps an earlier edit".to_owned()));
        }
    }
    Ok(changes)
}
