//! Puts many mutants into one build.
//!
//! The smallest site around each change becomes a `match` on the mutant that is switched on:
//!
//! ```text
//! match __redloop_mutant(SITE) { on if !matches!(on, 7 | 8) => (a < b), 7 => (a <= b), _ => (a > b) }
//! ```
//!
//! Only the first arm holds the sites inside it, so the text grows with the mutants, not with their nesting. It comes
//! first so that the original settles the type, and the compiler finds fault with the arm that disagrees.

mod blame;
mod iterator;
mod render;
mod sites;

use std::collections::BTreeMap;
use std::ops::Range;

pub(crate) use blame::Blame;

use crate::mutant::Mutant;
use crate::source::{Files, Splice};
use sites::Function;

/// The variable that holds the number of the mutant to switch on.
pub(crate) const SWITCH: &str = "REDLOOP_MUTANT";
/// The variable that names a file, to which a process appends the number of each site that it reaches.
pub(crate) const REACH_LOG: &str = "REDLOOP_REACHED";

/// rustc's memory grows steeply with the size of an async function. Arms past this wait for another build.
const ARM_BYTES_PER_FUNCTION_MAX: usize = 96 << 10;

/// A mutant's position in its campaign.
pub(crate) type MutantId = usize;

/// The value of [`SWITCH`] that turns a mutant on. 0 is no mutant.
pub(crate) fn switch_value(mutant: MutantId) -> usize {
    mutant + 1
}

/// One mutant's text for one site.
#[derive(Debug)]
struct Arm {
    file: String,
    function: usize,
    site: usize,
    text: String,
}

/// Knows where each weavable mutant goes.
pub(crate) struct Loom<'a> {
    sources: &'a Files,
    functions: BTreeMap<&'a str, Vec<Function>>,
    arms: BTreeMap<MutantId, Vec<Arm>>,
}

/// Source with mutants in it.
#[derive(Default)]
pub(crate) struct Woven {
    pub(crate) files: Files,
    /// The numbers under which each mutant's sites appear in the reach log.
    pub(crate) sites: BTreeMap<MutantId, Vec<usize>>,
    arms: Vec<WovenArm>,
    functions: Vec<WovenFunction>,
}

struct WovenArm {
    file: String,
    range: Range<usize>,
    mutant: MutantId,
    /// The arm is the whole body of a function, so it must have the original's type even when built alone.
    has_fixed_type: bool,
    /// The function returns `impl Trait` and the arm is no side of an iterator, so it may be held to a type that it would
    /// not have alone.
    in_opaque_function: bool,
}

struct WovenFunction {
    file: String,
    range: Range<usize>,
    mutants: Vec<MutantId>,
}

impl<'a> Loom<'a> {
    pub(crate) fn new(sources: &'a Files) -> Self {
        Self { sources, functions: BTreeMap::new(), arms: BTreeMap::new() }
    }

    /// Finds a place for each change of `mutant`, or says why it needs a build of its own.
    pub(crate) fn place(&mut self, id: MutantId, mutant: &'a Mutant) -> Result<(), &'static str> {
        let mut arms = Vec::new();
        for (file, splices) in mutant.splices() {
            let source = &self.sources[file];
            let functions = self.functions.entry(file).or_insert_with(|| sites::functions(source));
            let mut by_function = BTreeMap::<usize, Vec<Splice>>::new();
            for splice in splices {
                let function = functions.iter().position(|function| function.holds(splice));
                let function = function.ok_or("it changes something outside a function's body, or a const fn")?;
                by_function.entry(function).or_default().push(splice.clone());
            }
            for (function, splices) in by_function {
                let (site, text) =
                    functions[function].site_for(source, &splices).ok_or("its function no longer parses")?;
                arms.push(Arm { file: file.clone(), function, site, text });
            }
        }
        self.arms.insert(id, arms);
        Ok(())
    }

    /// Deals the placed mutants into as few builds as the limit on a function's size allows. There is at least one.
    pub(crate) fn batches(&self) -> Vec<Vec<MutantId>> {
        let mut batches = vec![Vec::new()];
        let mut bytes = BTreeMap::<(&str, usize), usize>::new();
        for (id, arms) in &self.arms {
            let mut batch = 0;
            for arm in arms {
                let before = bytes.entry((&arm.file, arm.function)).or_default();
                batch = batch.max(*before / ARM_BYTES_PER_FUNCTION_MAX);
                *before += arm.text.len().min(ARM_BYTES_PER_FUNCTION_MAX);
            }
            batches.resize(batches.len().max(batch + 1), Vec::new());
            batches[batch].push(*id);
        }
        batches
    }
}

#[cfg(test)]
mod tests;
