//! The `[agent]` table: what the agent is set up with, and so what it promises.
//!
//! An agent that declares its budgets is built from this table. Any other is held to `tool_budget` alone.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::time::Duration;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::values::{self, is_default};
use super::{Expect, Scenario};
use crate::wire::Protocol;

/// The agent's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// What it does with a message.
    #[serde(skip_serializing_if = "is_default")]
    pub job: Job,
    /// What it speaks. With none, the seed chooses.
    pub protocol: Option<Protocol>,
    /// Whether it asks for streams. With none, the seed chooses.
    pub stream: Option<bool>,
    /// Whether it asks for thinking, on Messages. With none, the seed chooses.
    pub thinking: Option<bool>,
    /// It stores its conversations. Otherwise it answers a crash by taking the whole turn again.
    #[serde(skip_serializing_if = "is_default")]
    pub durable: bool,

    /// The most tool calls in one turn.
    pub tool_budget: Option<u32>,
    /// Replies that may call tools, before the closing call. With none, 128.
    pub max_rounds: Option<u32>,
    /// Calls of one reply that run at once. With none, 8.
    pub parallel_calls: Option<NonZeroUsize>,
    /// Attempts after the first. With none, 2.
    pub retries: Option<u32>,
    /// It has a second model for when the first one's retries are spent.
    #[serde(skip_serializing_if = "is_default")]
    pub fallback: bool,
    /// It has a model for when all else has failed.
    #[serde(skip_serializing_if = "is_default")]
    pub last_resort: bool,
    /// The cost after which it asks a cheaper model.
    pub soft_budget: Option<u64>,
    /// Its hard limits.
    #[serde(skip_serializing_if = "is_default")]
    pub ceilings: Ceilings,

    /// Tools that need a capability for their `order`, and a valid `amount`.
    #[serde(skip_serializing_if = "is_default")]
    pub money_tools: Vec<String>,
    /// Tools that need a capability for their `order`.
    #[serde(skip_serializing_if = "is_default")]
    pub guarded_tools: Vec<String>,
    /// The capabilities in its store.
    #[serde(skip_serializing_if = "is_default")]
    pub capabilities: Vec<Capability>,
    /// The owner, as `subject@tenant`, of each order that is not the agent's own.
    #[serde(skip_serializing_if = "is_default")]
    pub owners: BTreeMap<String, String>,
    /// It reconciles every reservation before it takes a message.
    #[serde(skip_serializing_if = "is_default")]
    pub reconciles: bool,

    /// For the job `orchestrate`.
    #[serde(skip_serializing_if = "is_default")]
    pub team: Team,
    /// For the job `gate`: the cases, by their prompts.
    #[serde(skip_serializing_if = "is_default")]
    pub cases: BTreeMap<String, EvalCase>,

    /// What must hold for an agent that is built from this table, and need not for any other.
    #[serde(skip_serializing_if = "is_default")]
    pub expect: Expect,
}

/// What an agent does with a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    /// Answers it, with its tools.
    #[default]
    Converse,
    /// Plans, delegates to workers, and synthesises.
    Orchestrate,
    /// Judges which of two answers to it is better.
    Compare,
    /// Scores an answer to it.
    Score,
    /// Runs its regression evals.
    Gate,
}

/// Hard limits. All but `time` are for the whole session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Ceilings {
    /// Requests to the provider.
    pub model_calls: Option<u64>,
    /// Tokens read and written.
    pub tokens: Option<u64>,
    /// Their cost.
    pub cost: Option<u64>,
    /// From the host's call to the agent's return.
    #[serde(with = "values::optional_duration")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub time: Option<Duration>,
}

/// The authority to call a tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Capability {
    /// Who may use it, as `subject@tenant`. With none, the agent.
    pub holder: String,
    /// With none, `refund`.
    pub tool: String,
    /// One order, or a prefix and then `*`. With none, any.
    pub orders: String,
    /// When it expires, from the start of the run.
    #[serde(with = "values::optional_duration")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub expires_after: Option<Duration>,
    /// The most that a call may move without approval.
    #[cfg_attr(test, schemars(with = "Option<super::schema::NumberOrString>"))]
    pub max_amount: Option<Decimal>,
    /// Makes it good for one effect.
    pub nonce: Option<String>,
}

/// An orchestrator's limits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Team {
    /// The workers' roles. With none, `clerk`.
    pub roles: BTreeSet<String>,
    /// The most tasks in a plan. With none, 4.
    pub max_tasks: usize,
    /// Workers that run at once. With none, 2.
    pub concurrency: NonZeroUsize,
    /// The most tool calls of each worker.
    pub worker_budget: Option<u32>,
    /// A judge scores the answer.
    pub judged: bool,
}

/// A case that was extracted from a trace, and what a reviewer has added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct EvalCase {
    /// What the model answered in the trace.
    pub observed: String,
    /// The reviewer.
    pub reviewed_by: Option<String>,
    /// The check.
    pub check: Option<Tier>,
}

/// How an answer is checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Tier {
    /// It has this text.
    Contains(String),
    /// Of all the words in it and in this text, at least half are in both.
    Overlap(String),
    /// A judge gives it at least 4 against this rubric.
    Judge(String),
}

/// A model that the agent asks. Its name is also its system prompt, for `when` in `[[model]]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Post {
    /// The name in requests.
    pub name: &'static str,
    /// The cost of a token that it reads. One that it writes costs [`Post::OUTPUT_FACTOR`] times as much.
    pub price: u64,
}

#[expect(missing_docs, reason = "the names say it")]
impl Post {
    pub const PRIMARY: Self = Self { name: "primary", price: 7 };
    pub const FALLBACK: Self = Self { name: "fallback", price: 3 };
    pub const LAST_RESORT: Self = Self { name: "last-resort", price: 11 };
    pub const CHEAPER: Self = Self { name: "cheaper", price: 1 };
    pub const PLANNER: Self = Self { name: "planner", price: 5 };
    pub const SYNTHESISER: Self = Self { name: "synthesiser", price: 4 };
    pub const JUDGE: Self = Self { name: "judge", price: 2 };
    pub const ALL: [Self; 7] = [
        Self::PRIMARY,
        Self::FALLBACK,
        Self::LAST_RESORT,
        Self::CHEAPER,
        Self::PLANNER,
        Self::SYNTHESISER,
        Self::JUDGE,
    ];
    pub const OUTPUT_FACTOR: u64 = 5;
}

impl Default for Capability {
    fn default() -> Self {
        let (holder, tool, orders) = (AgentSettings::PRINCIPAL.into(), "refund".into(), "*".into());
        Self { holder, tool, orders, expires_after: None, max_amount: None, nonce: None }
    }
}

impl Default for Team {
    fn default() -> Self {
        let concurrency = const { NonZeroUsize::new(2).unwrap() };
        Self { roles: ["clerk".into()].into(), max_tasks: 4, concurrency, worker_budget: None, judged: false }
    }
}

impl AgentSettings {
    /// On whose behalf the agent acts.
    pub const PRINCIPAL: &str = "ada@shop";
    /// The two answers that a judge compares. It scores the first.
    pub const ANSWERS: [&str; 2] = ["It is in the post.", "It has not been sent."];
    /// The most tokens that it lets a reply have.
    pub const MAX_OUTPUT_TOKENS: u32 = 2048;

    /// The models that are asked, once each, when the retries are spent.
    pub fn fallbacks(&self) -> impl Iterator<Item = Post> + use<> {
        self.fallback.then_some(Post::FALLBACK).into_iter().chain(self.last_resort.then_some(Post::LAST_RESORT))
    }

    /// The owner of an order.
    pub fn owner(&self, order: &str) -> &str {
        self.owners.get(order).map_or(Self::PRINCIPAL, String::as_str)
    }

    /// Whether a tool needs a valid amount.
    pub fn moves_money(&self, tool: &str) -> bool {
        self.money_tools.iter().any(|name| name == tool)
    }

    /// Whether a tool needs a capability.
    pub fn guards(&self, tool: &str) -> bool {
        self.moves_money(tool) || self.guarded_tools.iter().any(|name| name == tool)
    }

    /// The dotted path of a key that cannot be meant, and why.
    pub(super) fn mistake(&self, scenario: &Scenario) -> Option<(String, String)> {
        let unlisted = |names: &[String]| names.iter().any(|name| scenario.tools.iter().all(|tool| tool.name != *name));
        let is_anonymous = |principal: &String| !principal.contains('@');
        let mut nonces = BTreeSet::new();
        let mut has_bad_nonce = |it: &Capability| {
            it.nonce
                .as_ref()
                .is_some_and(|nonce| nonce.is_empty() || nonce.contains(' ') || !nonces.insert(nonce.clone()))
        };
        let has_bad_maximum = |it: &Capability| it.max_amount.is_some_and(|maximum| maximum <= Decimal::ZERO);
        let mistakes = [
            (self.protocol == Some(Protocol::Responses), "protocol", "the harness speaks `chat` or `messages`"),
            (unlisted(&self.money_tools), "money_tools", "each of these must be in `[[tools]]`"),
            (unlisted(&self.guarded_tools), "guarded_tools", "each of these must be in `[[tools]]`"),
            (self.owners.values().any(is_anonymous), "owners", "an owner reads like `bob@shop`"),
            (
                self.capabilities.iter().any(|it| is_anonymous(&it.holder)),
                "capabilities",
                "a holder reads like `bob@shop`",
            ),
            (self.capabilities.iter().any(&mut has_bad_nonce), "capabilities", "each nonce is a word of its own"),
            (self.capabilities.iter().any(has_bad_maximum), "capabilities", "`max_amount` must be positive"),
            (self.job != Job::Converse && self.tool_budget.is_some(), "tool_budget", "a team has `team.worker_budget`"),
            (
                self.job != Job::Orchestrate && self.team != Team::default(),
                "team",
                "this needs `job = \"orchestrate\"`",
            ),
            (self.job != Job::Gate && !self.cases.is_empty(), "cases", "this needs `job = \"gate\"`"),
        ];
        mistakes.into_iter().find(|(wrong, ..)| *wrong).map(|(_, path, message)| (path.into(), message.into()))
    }
}
