//! Traces a compile error in woven source to the mutant that caused it.

use std::ops::Range;

use super::{MutantId, Woven};
use crate::suite::{CompileError, Place};

/// Errors about the names, traits and patterns of an arm's own text, which no code around it can cure.
const SELF_CONTAINED: [&str; 16] = [
    "E0004", "E0061", "E0107", "E0277", "E0308", "E0368", "E0369", "E0412", "E0423", "E0425", "E0433", "E0532",
    "E0599", "E0600", "E0614", "E0624",
];

/// Errors of inference. A whole body has only the signature to go by, woven or not.
const INFERENCE: [&str; 4] = ["E0271", "E0282", "E0283", "E0790"];

#[derive(Debug, PartialEq)]
pub(crate) enum Blame {
    /// The mutant would not compile alone either.
    Unviable(MutantId),
    /// The mutant does not compile beside the original, but might alone.
    Unweavable(MutantId),
    /// One of these is at fault, or two of them clash.
    Among(Vec<MutantId>),
    Unknown,
}

impl Woven {
    pub(crate) fn blame(&self, error: &CompileError) -> Blame {
        let covers =
            |file: &str, range: &Range<usize>, place: &Place| place.file == file && range.contains(&place.offset);
        let arm_at = |place: &Place| self.arms.iter().find(|arm| covers(&arm.file, &arm.range, place));

        if let Some(arm) = error.primary.iter().find_map(arm_at) {
            let is_among = |codes: &[&str]| error.code.as_deref().is_some_and(|code| codes.contains(&code));
            let is_self_contained = is_among(&SELF_CONTAINED)
                || (arm.has_fixed_type && is_among(&INFERENCE))
                || error.message.contains("not supported in let chain");
            let differs_from_original = error.message.contains("incompatible types") && !arm.has_fixed_type;
            let is_certain = is_self_contained && !differs_from_original && !arm.in_opaque_function;
            return if is_certain { Blame::Unviable(arm.mutant) } else { Blame::Unweavable(arm.mutant) };
        }
        if let Some(arm) = error.secondary.iter().find_map(arm_at) {
            return Blame::Unweavable(arm.mutant);
        }
        let function_at = |place| self.functions.iter().find(|function| covers(&function.file, &function.range, place));
        match error.primary.iter().chain(&error.secondary).find_map(function_at) {
            Some(function) => Blame::Among(function.mutants.clone()),
            None => Blame::Unknown,
        }
    }
}
