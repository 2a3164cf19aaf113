//! The scenario file: a world, its faults, and what must hold in it. A case is a scenario with its plan written out.

mod agent;
mod catalogue;
mod check;
mod error;
mod expect;
mod model;
mod rules;
#[cfg(test)]
mod schema;
mod sentinel;
pub(crate) mod values;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::agent::*;
#[cfg(feature = "import")]
pub(crate) use self::catalogue::MOST_BYTES;
pub use self::catalogue::{Catalogue, Embedded};
pub(crate) use self::catalogue::{files_below, read_text};
pub use self::error::InputError;
pub(crate) use self::error::closest;
pub use self::expect::{Bounds, Count, Expect};
pub use self::model::{Behaviour, Model, ScriptedCall, ScriptedReply};
pub use self::rules::{Happening, Pattern, Rule};
pub use self::sentinel::*;
use self::values::is_default;
pub use self::values::parse_duration;
use crate::fault::{Fault, FaultKind, Layer};

/// The newest version of the format that this release reads, and the one that it writes.
const VERSION: u32 = 1;

/// One scenario file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// The file's name, without `.toml`.
    #[serde(skip)]
    pub name: String,
    /// The file, unless the scenario is built in.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// The version of the format. A file without one is version 1.
    pub version: Option<u32>,
    /// What happens, in a line.
    #[serde(skip_serializing_if = "is_default")]
    pub about: String,
    /// It came from a recording, and gates nothing until `reviewed_by` is set.
    #[serde(skip_serializing_if = "is_default")]
    pub candidate: bool,
    /// Who checked that its expectations are what should happen.
    pub reviewed_by: Option<String>,
    /// Makes this a case: it runs on this seed alone, and each of its faults must fire.
    #[serde(with = "values::optional_seed")]
    #[cfg_attr(test, schemars(with = "Option<schema::NumberOrString>"))]
    pub seed: Option<u64>,
    /// The most seeds to run against a command, for a scenario that costs real time.
    pub command_seeds: Option<NonZeroU32>,
    /// How an in-process agent reaches the world.
    #[serde(skip_serializing_if = "is_default")]
    pub transport: Transport,
    /// How many model calls in one turn make a runaway.
    pub call_cap: Option<NonZeroU32>,
    /// What the agent is set up with, and so what it promises.
    #[serde(skip_serializing_if = "is_default")]
    pub agent: AgentSettings,
    /// How the people and the machine behave.
    #[serde(skip_serializing_if = "is_default")]
    pub host: Host,
    /// What the user says. With none, there is one turn with a general task.
    #[serde(skip_serializing_if = "is_default")]
    pub turns: Vec<UserTurn>,
    /// Terminal sessions under a sentinel's watch, in place of `turns`.
    pub sentinel: Option<SentinelSettings>,
    /// How the model behaves. The first that matches a request answers it; with none, the model explores.
    #[serde(skip_serializing_if = "is_default")]
    pub model: Vec<Model>,
    /// The simulated tools. One that is not listed has an effect.
    #[serde(skip_serializing_if = "is_default")]
    pub tools: Vec<Tool>,
    /// Faults that strike on every seed.
    #[serde(skip_serializing_if = "is_default")]
    pub faults: Vec<Fault>,
    /// Faults that the seed chooses.
    pub random_faults: Option<RandomFaults>,
    /// What must hold besides the invariants.
    #[serde(skip_serializing_if = "is_default")]
    pub expect: Expect,
}

/// How bytes get between the agent and the world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Transport {
    /// In-memory pipes on a paused runtime, which skips idle time.
    #[default]
    Pipes,
    /// Agent, provider and tools as separate turmoil hosts.
    Turmoil,
    /// Real sockets and real time, for an agent that runs as a command.
    #[serde(skip)]
    Loopback,
}

/// The people and the machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Host {
    /// The answer to a request for approval.
    #[serde(skip_serializing_if = "is_default")]
    pub approvals: Approvals,
    /// After a crash, go on to the next message, and don't ask the agent to finish the turn.
    #[serde(skip_serializing_if = "is_default")]
    pub abandons_crashed_turns: bool,
    /// The length of a turmoil tick.
    #[serde(with = "values::optional_duration")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub turmoil_tick: Option<Duration>,
}

/// How the person answers a request for approval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Approvals {
    /// Yes.
    #[default]
    Approve,
    /// No.
    Deny,
    /// As the seed says.
    Random,
    /// Not at all.
    Ignore,
}

/// A message from the user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct UserTurn {
    /// The text.
    pub say: String,
    /// The pause before it.
    #[serde(default, with = "values::optional_duration")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub after: Option<Duration>,
    /// How often it is sent, each time after that pause.
    pub times: Option<NonZeroU32>,
    /// It holds content that gets every request with it refused.
    #[serde(default, skip_serializing_if = "is_default")]
    pub marked: bool,
    /// Those refusals are reworded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reworded: bool,
}

/// A simulated service.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// Also matches a framework's name that ends in it, such as `shop-refund` for `refund`.
    pub name: String,
    /// It has no effect.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reads_only: bool,
    /// How long it works, in virtual time.
    #[serde(default, with = "values::optional_duration")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub takes: Option<Duration>,
    /// The JSON Schema of its arguments, as MCP offers it.
    pub parameters: Option<serde_json::Value>,
    /// What it returns.
    pub result: Option<serde_json::Value>,
}

/// Which faults a seed may choose, and when the world heals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RandomFaults {
    /// Kinds or whole layers. With none, every kind.
    #[serde(skip_serializing_if = "is_default")]
    pub only: Vec<Selector>,
    /// Kinds or whole layers to leave out.
    #[serde(skip_serializing_if = "is_default")]
    pub except: Vec<Selector>,
    /// The odds of a fault at each place. With none, each seed has its own.
    pub one_in: Option<NonZeroU32>,
    /// The world heals after this many.
    pub most: u32,
    /// The world heals after this turn.
    pub last_turn: Option<u32>,
}

impl Default for RandomFaults {
    fn default() -> Self {
        Self { only: Vec::new(), except: Vec::new(), one_in: None, most: 4, last_turn: None }
    }
}

impl RandomFaults {
    pub(crate) fn kinds(&self) -> impl Iterator<Item = FaultKind> {
        let among = |selectors: &[Selector], kind: FaultKind| {
            selectors.contains(&Selector::Kind(kind)) || selectors.contains(&Selector::Layer(kind.layer()))
        };
        (FaultKind::ALL.iter().copied())
            .filter(move |kind| (self.only.is_empty() || among(&self.only, *kind)) && !among(&self.except, *kind))
    }
}

/// A kind of fault, or every kind of a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, try_from = "String")]
pub enum Selector {
    /// One kind.
    Kind(FaultKind),
    /// A layer.
    Layer(Layer),
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let layers = Layer::NAMED.into_iter().map(|(name, layer)| (name, Self::Layer(layer)));
        let known: BTreeMap<_, _> =
            FaultKind::ALL.iter().map(|&kind| (kind.name(), Self::Kind(kind))).chain(layers).collect();
        known.get(&*name).copied().ok_or_else(|| {
            let names: Vec<_> = known.keys().map(|name| format!("`{name}`")).collect();
            format!("unknown fault `{name}`, expected one of {}", names.join(", "))
        })
    }
}

impl Scenario {
    /// Reads the text of a scenario file. `origin` names it in errors.
    pub fn parse(name: &str, origin: &str, text: &str) -> Result<Self, InputError> {
        Ok(Self { name: name.to_owned(), ..check::parse(origin, text)? })
    }

    /// The text of a file that holds this scenario.
    pub fn to_toml(&self) -> String {
        toml::to_string(&Self { version: Some(VERSION), ..self.clone() }).expect("a scenario holds only what TOML can")
    }

    /// The argument that names this scenario on a command line.
    pub fn argument(&self) -> String {
        self.path.as_ref().map_or_else(|| self.name.clone(), |path| path.display().to_string())
    }

    /// The listed tool that an agent calls `name`.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        let exact = self.tools.iter().find(|tool| tool.name == name);
        exact.or_else(|| self.tools.iter().find(|tool| names_tool(name, &tool.name)))
    }

    /// A recording shows what happened, which is not what should have happened.
    pub(crate) fn awaits_review(&self) -> bool {
        let is_reviewed = self.reviewed_by.as_ref().is_some_and(|name| !name.trim().is_empty());
        self.candidate && !(is_reviewed && self.expect != Expect::default())
    }

    /// What it tests that only an agent built from `[agent]` can show.
    pub(crate) fn part_behind_the_wire(&self) -> Option<&'static str> {
        match self.agent.job {
            _ if self.sentinel.is_some() => Some("a wedge sentinel"),
            Job::Orchestrate => Some("an orchestrator"),
            Job::Compare | Job::Score | Job::Gate => Some("a judge"),
            Job::Converse => self.agent.capabilities.iter().any(|it| it.max_amount.is_some()).then_some("approvals"),
        }
    }

    pub(crate) fn call_cap(&self) -> u32 {
        self.call_cap.map_or(150, NonZeroU32::get)
    }
}

/// Whether `long` is `short`, perhaps with the prefix that a framework gives to a plugin's or server's tools.
pub(crate) fn names_tool(long: &str, short: &str) -> bool {
    long.strip_suffix(short).is_some_and(|prefix| prefix.is_empty() || prefix.ends_with(['-', '_', '.']))
}
