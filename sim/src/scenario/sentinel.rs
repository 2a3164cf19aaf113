//! The `[sentinel]` table: terminal sessions that live side by side, under a sentinel's watch.

use std::num::{NonZeroU8, NonZeroUsize};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::values::{self, is_default};
use super::{Count, Scenario};
use crate::fault::Fault;
use crate::wire::Protocol;

/// The sentinel's settings, and the sessions that it watches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SentinelSettings {
    /// What it may do about a wedge. With none, the seed chooses.
    pub recovery: Option<Recovery>,
    /// Limits on idleness, of which the seed picks one. With none, the reaper is off.
    #[serde(skip_serializing_if = "is_default")]
    pub reap_idle_after: Vec<IdleLimit>,
    /// The seed picks this many of the sessions. With none, all of them run.
    pub pick: Option<NonZeroUsize>,
    /// How many conversations must be replaced by new ones.
    pub expect_fresh_respawns: Option<Count>,
    /// What happens in each session.
    pub sessions: Vec<SessionScript>,
}

/// A duration.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct IdleLimit(
    #[serde(with = "values::optional_duration")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub Option<Duration>,
);

/// What a sentinel may do about a confirmed wedge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Recovery {
    /// Escalate.
    DetectOnly,
    /// Say what it would do, and escalate.
    DryRun,
    /// Respawn the session.
    Live,
}

/// One session's life.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SessionScript {
    /// Seats an agent that damages its own history after a cancel, and speaks this protocol.
    pub careless: Option<Protocol>,
    /// What the sentinel sees. With none, the seed chooses. A careless agent has only a pane.
    pub view: Option<View>,
    /// How many lines of output its pane keeps. With none, the seed chooses between a screenful and 2,000.
    pub scrollback: Option<NonZeroUsize>,
    /// What the machine fails to do at first.
    pub breaks: Option<Breakage>,
    /// The seed draws this many of the steps, in any order and with repeats. With none, each is taken in order.
    pub draw: Option<NonZeroU8>,
    /// What people do.
    pub steps: Vec<Step>,
}

/// How a session shows its turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum View {
    /// On a terminal, at a seeded width and in a seeded style.
    Pane,
    /// In the agent's own receipts.
    Receipts,
}

/// Something that a sentinel asks of the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Breakage {
    /// A look at the session. It fails for the first 30 s, and the steps begin after that.
    Look,
    /// A kill.
    Kill,
    /// A spawn.
    Spawn,
    /// An escalation.
    Escalation,
}

/// One thing that a person does: `say`, `print` or `refresh`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    /// The pause before it. With none, the seed chooses up to 25 s.
    #[serde(with = "values::optional_duration")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub after: Option<Duration>,
    /// In place of a pause, it waits up to 2 minutes for the sentinel to log this event.
    pub on: Option<String>,
    /// How often it is done, each time after a pause.
    pub times: Option<NonZeroU8>,
    /// A message for the agent. It is lost if the session is not running.
    pub say: Option<String>,
    /// The message holds content that gets every request with it refused.
    #[serde(skip_serializing_if = "is_default")]
    pub marked: bool,
    /// Those refusals are reworded.
    #[serde(skip_serializing_if = "is_default")]
    pub reworded: bool,
    /// The provider stops refusing marked content, just before the message.
    #[serde(skip_serializing_if = "is_default")]
    pub heals: bool,
    /// A fault in the message's turn.
    pub fault: Option<Fault>,
    /// Lines that appear on the pane as they are, and show no wedge.
    pub print: Option<String>,
    /// Requests to the refresh route, all sent at once.
    #[serde(skip_serializing_if = "is_default")]
    pub refresh: Vec<Refresh>,
}

/// A request to the refresh route.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Refresh {
    /// With `fresh: true` and a follow-up prompt.
    Fresh,
    /// Without `fresh`.
    Resume,
    /// With another token.
    WrongToken,
    /// With no token.
    NoToken,
    /// With a `fresh` that is a string.
    FreshAsText,
    /// For a name that no session can have.
    BadName,
    /// For a name that no session has.
    UnknownName,
    /// With a control character in its prompt.
    ControlCharacter,
}

impl SentinelSettings {
    /// The dotted path of a key that cannot be meant, and why.
    pub(super) fn mistake(&self, scenario: &Scenario) -> Option<(String, String)> {
        if !scenario.turns.is_empty() {
            return Some(("sessions".into(), "a sentinel's sessions have `steps`, in place of [[turns]]".into()));
        }
        if self.sessions.len() < self.pick.map_or(1, NonZeroUsize::get) {
            return Some(("pick".into(), "there are too few [[sentinel.sessions]]".into()));
        }
        self.sessions.iter().enumerate().find_map(|(session, script)| {
            if script.careless == Some(Protocol::Responses)
                || (script.careless.is_some() && script.view == Some(View::Receipts))
            {
                let message = "a careless agent speaks `chat` or `messages`, and has only a pane";
                return Some((format!("sessions.{session}.careless"), message.into()));
            }
            if script.draw.is_some() && script.steps.is_empty() {
                return Some((format!("sessions.{session}.draw"), "there are no `steps` to draw from".into()));
            }
            let (step, message) =
                script.steps.iter().enumerate().find_map(|(index, step)| Some((index, step.mistake()?)))?;
            Some((format!("sessions.{session}.steps.{step}"), message))
        })
    }
}

impl Step {
    fn mistake(&self) -> Option<String> {
        let acts = [self.say.is_some(), self.print.is_some(), !self.refresh.is_empty()];
        if acts.into_iter().filter(|&act| act).count() != 1 {
            return Some("a step has one of `say`, `print` and `refresh`".into());
        }
        if self.say.is_none() && (self.marked || self.heals || self.fault.is_some()) {
            return Some("`marked`, `heals` and `fault` go with `say`".into());
        }
        Some(self.fault?.misfit()?.1)
    }
}
