//! One case, and the check that a reviewer gives it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::conversation::{Block, Message, Reply};
use crate::version::Version;
use crate::{Conversation, Score};

/// A prompt, and once it is reviewed, what its answer must be like.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    version: Version,
    /// The message that is sent.
    pub prompt: String,
    /// What the model once answered. It is there for the reviewer, and no check reads it.
    #[serde(default)]
    pub observed: String,
    /// Who vouches for the check. While this is blank, the case is a candidate.
    #[serde(default)]
    pub reviewed_by: String,
    /// What the answer must be like.
    pub check: Option<Check>,
    /// What was said before the prompt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Exchange>,
}

/// A message, and the words that answered it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exchange {
    /// The message.
    pub user: String,
    /// The answer, or nothing.
    pub assistant: String,
}

/// The three tiers. Only the last calls a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "tier", rename_all = "snake_case", deny_unknown_fields)]
pub enum Check {
    /// The answer has this text in it.
    Contains {
        /// Matched exactly.
        text: String,
    },
    /// The answer uses much the same words as a reference.
    Overlap {
        /// A good answer.
        reference: String,
        /// The least share of all their words that both have, whatever the letter case.
        min: f64,
    },
    /// A judge scores the answer.
    Judge {
        /// What the judge looks for.
        rubric: String,
        /// The least score that passes.
        min: Score,
    },
}

impl Case {
    /// A candidate from the last of these exchanges. What happened is not what should have happened, so it has no check.
    pub fn candidate(mut exchanges: Vec<Exchange>) -> Option<Self> {
        let Exchange { user: prompt, assistant: observed } = exchanges.pop()?;
        Some(Self {
            version: Version::CURRENT,
            prompt,
            observed,
            reviewed_by: String::new(),
            check: None,
            earlier: exchanges,
        })
    }

    /// The check, if someone vouches for it.
    pub fn reviewed_check(&self) -> Option<&Check> {
        self.check.as_ref().filter(|_| self.is_reviewed())
    }

    fn is_reviewed(&self) -> bool {
        !self.reviewed_by.trim().is_empty()
    }

    /// Why the case could not be evaluated, or could not fail.
    pub(super) fn flaw(&self) -> Option<&'static str> {
        if self.earlier.iter().map(|exchange| &exchange.user).chain([&self.prompt]).any(|text| text.trim().is_empty()) {
            return Some("a message is blank");
        }
        match &self.check {
            Some(check) => check.flaw(),
            None => self.is_reviewed().then_some("it is reviewed, but has no [check]"),
        }
    }

    pub(super) fn history(&self, id: String) -> Conversation {
        let mut conversation = Conversation::new(id);
        for Exchange { user, assistant } in self.earlier.iter().cloned() {
            conversation.messages.push(Message::User(user));
            if !assistant.trim().is_empty() {
                let reply = Reply { blocks: vec![Block::Text(assistant)], ..Reply::default() };
                conversation.messages.push(Message::Reply(reply));
            }
        }
        conversation
    }
}

impl Check {
    fn flaw(&self) -> Option<&'static str> {
        match self {
            Self::Contains { text } => text.trim().is_empty().then_some("`text` is blank"),
            Self::Overlap { reference, .. } if words(reference).is_empty() => Some("`reference` has no words"),
            Self::Overlap { min, .. } => {
                (!(f64::MIN_POSITIVE..=1.0).contains(min)).then_some("`min` must be above 0 and at most 1")
            }
            Self::Judge { rubric, .. } if rubric.trim().is_empty() => Some("`rubric` is blank"),
            Self::Judge { min, .. } => (min.get() == 1).then_some("every score is at least 1, so `min` must be 2 to 5"),
        }
    }
}

impl Conversation {
    /// Each message, with the last words that answered it.
    pub fn exchanges(&self) -> Vec<Exchange> {
        let mut exchanges: Vec<Exchange> = Vec::new();
        for message in &self.messages {
            match (message, exchanges.last_mut()) {
                (Message::User(user), _) => exchanges.push(Exchange { user: user.clone(), assistant: String::new() }),
                (Message::Reply(reply), Some(exchange)) => exchange.assistant = reply.text(),
                (Message::Reply(_), None) => {}
            }
        }
        exchanges
    }
}

/// The Jaccard index of the two sets of words.
pub(super) fn overlap(reference: &str, answer: &str) -> f64 {
    let (reference, answer) = (words(reference), words(answer));
    reference.intersection(&answer).count() as f64 / reference.union(&answer).count() as f64
}

fn words(text: &str) -> BTreeSet<String> {
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}
