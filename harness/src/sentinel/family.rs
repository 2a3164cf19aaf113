//! Families of errors that are known to wedge a session.

use std::num::NonZeroUsize;

use serde::Deserialize;

use super::wording::squeeze;

/// A named error, and how often it must repeat to be a wedge.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Family {
    pub(super) kind: String,
    signatures: Vec<Signature>,
    pub(super) repeats: NonZeroUsize,
}

/// A phrase, matched without regard to case, spacing and wrapping.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Signature(String);

impl TryFrom<String> for Signature {
    type Error = &'static str;

    fn try_from(phrase: String) -> Result<Self, Self::Error> {
        let phrase = squeeze(&phrase);
        if phrase.len() < 8 {
            return Err("a signature needs at least 8 letters, or it would match errors that are no wedge");
        }
        Ok(Self(phrase))
    }
}

impl Family {
    pub(super) fn thinking_block() -> Self {
        Self::built_in("thinking-block-400", "blocks in the latest assistant message cannot be modified", 1)
    }

    pub(super) fn policy() -> Self {
        Self::built_in("aup-rejection", "appears to violate our Usage Policy", 2)
    }

    fn built_in(kind: &str, phrase: &str, repeats: usize) -> Self {
        let repeats = NonZeroUsize::new(repeats).expect("a family takes at least one error");
        Self { kind: kind.into(), signatures: vec![Signature(squeeze(phrase))], repeats }
    }

    pub(super) fn matches(&self, squeezed_error: &str) -> bool {
        self.signatures.iter().any(|Signature(phrase)| squeezed_error.contains(phrase))
    }
}
