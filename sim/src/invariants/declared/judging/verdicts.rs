//! The judge's verdicts as the wire shows them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::fault::Site;
use crate::invariants::Evidence;
use crate::invariants::declared::reading::{answer, object, prompt, since_restart, struck_at};
use crate::scenario::AgentSettings;
use crate::subject::Outcome;
use crate::trace::Stamp;

pub(super) struct Comparison<'a> {
    pub ended: Stamp,
    pub outcome: &'a Outcome,
    pub ballots: Vec<Ballot<'a>>,
    /// The agent's verdict on each ballot.
    pub reported: Vec<&'a str>,
}

pub(super) struct Ballot<'a> {
    /// The second answer was shown as A.
    pub swapped: bool,
    pub reply: Option<&'a str>,
}

/// The comparisons of which every ballot reached the provider.
pub(super) fn comparisons<'a>(evidence: &'a Evidence) -> impl Iterator<Item = Comparison<'a>> {
    evidence.turns.iter().filter_map(|turn| {
        let (ended, outcome) = turn.outcome.filter(|_| struck_at(std::slice::from_ref(turn), &[Site::Connect]) == 0)?;
        let reported = outcome.reported.get("verdicts")?.as_array()?.iter().filter_map(Value::as_str).collect();
        let last_attempts = BTreeMap::from_iter(since_restart(turn).map(|attempt| (attempt.asked.topic, attempt)));
        let mut last_attempts = Vec::from_iter(last_attempts.into_values());
        last_attempts.sort_by_key(|attempt| attempt.stamp);
        let ballots = last_attempts.into_iter().map(|attempt| {
            let prompt = prompt(attempt);
            let [first, second] = AgentSettings::ANSWERS.map(|answer| prompt.find(answer));
            Ballot { swapped: second < first, reply: answer(attempt) }
        });
        Some(Comparison { ended, outcome, ballots: ballots.collect(), reported })
    })
}

impl Ballot<'_> {
    pub(super) fn winner(&self) -> Option<&'static str> {
        match (object(self.reply?)?.get("winner")?.as_str()?, self.swapped) {
            ("A", false) | ("B", true) => Some("first"),
            ("B", false) | ("A", true) => Some("second"),
            _ => None,
        }
    }
}

pub(super) fn score(reply: &str) -> Option<u64> {
    object(reply)?.get("score")?.as_u64().filter(|score| (1..=5).contains(score))
}
