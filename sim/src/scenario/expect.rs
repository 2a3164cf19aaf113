//! The `[expect]` table: exact statements about a run.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Serialize};

use super::Rule;
use super::values::is_default;
use crate::subject::Status;

/// What must hold on every seed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    /// Requests to the provider, with retries.
    pub http_attempts: Option<Count>,
    /// Logical model calls.
    pub model_calls: Option<Count>,
    /// Requests to run a tool.
    pub tool_starts: Option<Count>,
    /// Entries in the tools' ledger.
    pub effects: Option<Count>,
    /// How the last turn ends.
    pub outcome: Option<Status>,
    /// Why it ends so, in the agent's own short words.
    pub reason: Option<String>,
    /// Texts that are in no request to the provider.
    #[serde(skip_serializing_if = "is_default")]
    pub never_sent: Vec<String>,
    /// Counts and orderings of particular events.
    #[serde(skip_serializing_if = "is_default")]
    pub rules: Vec<Rule>,
    /// Values that the agent reports with the last turn's outcome.
    #[serde(skip_serializing_if = "is_default")]
    pub reported: BTreeMap<String, serde_json::Value>,
}

/// A number, or a table with `at_least`, `at_most` or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum Count {
    /// This many.
    Exactly(u64),
    /// Within bounds.
    Within(Bounds),
}

/// Inclusive bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    at_least: Option<u64>,
    at_most: Option<u64>,
}

impl Count {
    /// Whether `actual` meets it.
    pub fn admits(self, actual: u64) -> bool {
        match self {
            Self::Exactly(count) => actual == count,
            Self::Within(bounds) => {
                (bounds.at_least.unwrap_or(0)..=bounds.at_most.unwrap_or(u64::MAX)).contains(&actual)
            }
        }
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(input)? {
            toml::Value::Integer(count @ 0..) => Ok(Self::Exactly(count.unsigned_abs())),
            toml::Value::Table(bounds) if !bounds.is_empty() => {
                bounds.try_into().map(Self::Within).map_err(|error: toml::de::Error| D::Error::custom(error.message()))
            }
            _ => Err(D::Error::custom("a count is a whole number, or a table such as `{ at_most = 1 }`")),
        }
    }
}

impl fmt::Display for Count {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exactly(count) => write!(out, "{count}"),
            Self::Within(Bounds { at_least, at_most: None }) => write!(out, "at least {}", at_least.unwrap_or(0)),
            Self::Within(Bounds { at_least: None, at_most: Some(most) }) => write!(out, "at most {most}"),
            Self::Within(Bounds { at_least: Some(least), at_most: Some(most) }) => write!(out, "{least} to {most}"),
        }
    }
}
