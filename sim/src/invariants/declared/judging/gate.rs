//! A run of regression evals: the requests of each case, and the verdict that the agent reports for it.

use serde_json::Value;

use crate::invariants::Evidence;
use crate::invariants::declared::reading::{by_worker, prompt, since_restart};
use crate::scenario::{EvalCase, Tier};
use crate::trace::{Attempt, Stamp, TurnRecord};

pub(super) struct Gate<'a> {
    pub turn: &'a TurnRecord<'a>,
    pub ended: Stamp,
    verdicts: &'a Value,
}

pub(super) fn gates<'a>(evidence: &'a Evidence) -> impl Iterator<Item = Gate<'a>> {
    evidence.turns.iter().filter_map(|turn| {
        let (ended, outcome) = turn.outcome?;
        Some(Gate { turn, ended, verdicts: outcome.reported.get("cases")? })
    })
}

/// The check of a case that has a reviewer.
pub(super) fn reviewed(case: &EvalCase) -> Option<&Tier> {
    case.check.as_ref().filter(|_| case.reviewed_by.iter().flat_map(|name| name.chars()).any(|it| !it.is_whitespace()))
}

impl<'a> Gate<'a> {
    pub(super) fn verdict(&self, case: &str) -> &'a str {
        self.verdicts[case].as_str().unwrap_or("missing")
    }

    /// The last request for an answer to the case.
    pub(super) fn request(&self, case: &str) -> Option<&'a Attempt<'a>> {
        since_restart(self.turn).rfind(|attempt| by_worker(attempt) && prompt(attempt) == case)
    }

    /// The last request for a verdict on that answer.
    pub(super) fn judging(&self, case: &str) -> Option<&'a Attempt<'a>> {
        since_restart(self.turn).rfind(|attempt| !by_worker(attempt) && prompt(attempt).contains(case))
    }
}
