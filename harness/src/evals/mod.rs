//! Regression evals: from what happened, through a review, to a gate.

mod case;
mod corpus;
mod gate;

pub use case::{Case, Check, Exchange};
pub use corpus::{Corpus, CorpusError};
pub use gate::{CaseResult, Gate, Report, Verdict};
