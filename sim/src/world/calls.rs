//! Tells a retry from a new model call, by content alone.

use std::collections::{BTreeMap, VecDeque};

use crate::trace::AttemptId;

/// The model calls of one turn.
#[derive(Default)]
pub(crate) struct Calls {
    count: u32,
    /// The latest attempts of the calls that have had no complete reply, by conversation.
    failed: BTreeMap<u64, VecDeque<AttemptId>>,
    topics: BTreeMap<u64, u32>,
}

impl Calls {
    /// A request is a retry if a request with the same conversation has failed.
    pub(crate) fn next(&mut self, conversation: u64) -> AttemptId {
        if let Some(failed) = self.failed.get_mut(&conversation).and_then(VecDeque::pop_front) {
            return AttemptId { attempt: failed.attempt + 1, ..failed };
        }
        self.count += 1;
        AttemptId { call: self.count, attempt: 1 }
    }

    pub(crate) fn has_failed(&self, conversation: u64) -> bool {
        self.failed.get(&conversation).is_some_and(|attempts| !attempts.is_empty())
    }

    pub(crate) fn fail(&mut self, conversation: u64, attempt: AttemptId) {
        self.failed.entry(conversation).or_default().push_back(attempt);
    }

    /// Numbers the turn's tasks in the order in which they appear.
    pub(crate) fn topic(&mut self, task: u64) -> u32 {
        let next = self.topics.len() as u32 + 1;
        *self.topics.entry(task).or_insert(next)
    }
}
