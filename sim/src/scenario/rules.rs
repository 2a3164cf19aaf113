//! The `[[expect.rules]]` tables: counts and orderings of the user's own.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Count;
use super::values::{is_default, name_of};

/// What must hold of the events that a pattern matches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// The events that the rule is about.
    pub each: Pattern,
    /// How many of them a run has.
    pub count: Option<Count>,
    /// No two of them in a session have the same tool and content.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at_most_once: bool,
    /// Each comes after such an event of its session.
    pub only_after: Option<Pattern>,
    /// None comes after such an event of its session.
    pub never_after: Option<Pattern>,
}

/// Some of a run's events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Pattern {
    /// Their kind.
    pub event: Happening,
    /// Their tool.
    pub tool: Option<String>,
    /// Text in their content: a tool's arguments as compact JSON, a request's body, or a turn's outcome.
    pub containing: Option<String>,
}

/// A kind of event that a rule can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Happening {
    /// A request reaches the provider.
    Request,
    /// A request reaches a tool.
    ToolStart,
    /// A tool answers with a result.
    ToolResult,
    /// A tool has its effect.
    Effect,
    /// A person approves a call.
    Approval,
    /// A person denies one.
    Denial,
    /// The caller cancels.
    Cancel,
    /// The agent crashes.
    Crash,
    /// A turn ends in success.
    Success,
}

impl Rule {
    /// Why the rule could never fail, or never match.
    pub(super) fn mistake(&self) -> Option<&'static str> {
        if self.count.is_none() && !self.at_most_once && self.only_after.is_none() && self.never_after.is_none() {
            return Some("a rule needs `count`, `at_most_once`, `only_after` or `never_after`");
        }
        let is_misplaced = |pattern: &Pattern| pattern.tool.is_some() && !pattern.event.names_a_tool();
        self.patterns().any(is_misplaced).then_some("only the events of tools and approvals have a `tool`")
    }

    /// Whether the world can judge it only if the agent's tools go through the world.
    pub(crate) fn is_about_tools(&self) -> bool {
        self.patterns().any(|pattern| pattern.event.is_of_a_tool())
    }

    fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        [&self.each].into_iter().chain(&self.only_after).chain(&self.never_after)
    }
}

impl Happening {
    fn is_of_a_tool(self) -> bool {
        matches!(self, Self::ToolStart | Self::ToolResult | Self::Effect)
    }

    fn names_a_tool(self) -> bool {
        self.is_of_a_tool() || matches!(self, Self::Approval | Self::Denial)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", name_of(&self.event))?;
        self.tool.iter().try_for_each(|tool| write!(out, " of {}", tool.escape_debug()))?;
        self.containing.iter().try_for_each(|text| write!(out, " containing {text:?}"))
    }
}
