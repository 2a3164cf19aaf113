//! Faults as data: what goes wrong, where, and how.

mod injector;
mod kind;
mod place;
pub(crate) mod wording;

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use self::injector::Injector;
pub use self::kind::{FaultKind, Layer};
pub(crate) use self::place::ANY;
pub use self::place::{Place, Site};
use crate::scenario::values::{self, is_default};

/// One thing that goes wrong at one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Fault {
    /// What goes wrong.
    pub kind: FaultKind,
    /// Where.
    pub at: Place,
    /// When, within that exchange.
    #[serde(default, skip_serializing_if = "is_default")]
    pub point: Option<Point>,
    /// Where the reply is cut.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cut: Option<Cut>,
    /// The `Retry-After` header of an error.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retry_after: Option<RetryAfter>,
    /// The error keeps its status, type and code, and has other words.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reworded: bool,
    /// How long it lasts.
    #[serde(default, with = "values::optional_duration", skip_serializing_if = "is_default")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub lasts: Option<Duration>,
}

/// A moment within an exchange.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Point {
    /// The request has arrived, and nothing has been done.
    #[default]
    Before,
    /// The work is done, or a stream is half sent, and the agent has no answer yet.
    During,
    /// The agent has its answer. After an error, this is in its back-off.
    After,
}

/// A spot in a reply, chosen by structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Cut {
    /// Before any content.
    Start,
    /// Inside the text of an answer.
    InText,
    /// Inside the last string of the last call's arguments.
    InString,
    /// Inside their last number.
    InNumber,
    /// When they are complete.
    AfterArguments,
}

impl Cut {
    /// A fault that names no cut takes the first of these that the reply has.
    pub(crate) const ALL: [Self; 5] = [Self::InNumber, Self::InString, Self::InText, Self::AfterArguments, Self::Start];
}

/// What a `Retry-After` header says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub enum RetryAfter {
    /// Whole seconds, written `30s`.
    Seconds(u64),
    /// The date that many seconds from now, written `date 30s`.
    Date(u64),
    /// Something that is neither, written `garbage`.
    Garbage,
}

impl TryFrom<String> for RetryAfter {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let seconds = |text: &str| match values::parse_duration(text)? {
            wait if wait.subsec_nanos() == 0 => Ok(wait.as_secs()),
            _ => Err("Retry-After counts whole seconds".to_owned()),
        };
        match text.strip_prefix("date") {
            _ if text == "garbage" => Ok(Self::Garbage),
            Some(wait) => seconds(wait).map(Self::Date),
            None => seconds(&text).map(Self::Seconds),
        }
    }
}

impl From<RetryAfter> for String {
    fn from(retry_after: RetryAfter) -> Self {
        match retry_after {
            RetryAfter::Seconds(seconds) => format!("{seconds}s"),
            RetryAfter::Date(seconds) => format!("date {seconds}s"),
            RetryAfter::Garbage => "garbage".into(),
        }
    }
}

impl Fault {
    /// The plainest fault of its kind.
    pub fn new(kind: FaultKind, at: Place) -> Self {
        Self { kind, at, point: None, cut: None, retry_after: None, reworded: false, lasts: None }
    }

    pub(crate) fn strikes(&self, point: Point) -> bool {
        self.point.unwrap_or_default() == point
    }

    pub(crate) fn duration(&self) -> Duration {
        self.lasts.unwrap_or(Duration::from_secs(5))
    }

    /// The key that makes no sense, and why.
    pub(crate) fn misfit(&self) -> Option<(&'static str, String)> {
        let kind = self.kind;
        if !kind.sites().contains(&self.at.site) {
            let sites: Vec<_> = kind.sites().iter().map(|site| format!("`{}`", site.word())).collect();
            return Some(("at", format!("`{kind}` strikes at {}", sites.join(" or "))));
        }
        let misplaced = [
            ("point", self.point.is_some() && !kind.has_point()),
            ("cut", self.cut.is_some() && !kind.cuts()),
            ("retry_after", self.retry_after.is_some() && kind.error().is_none()),
            ("reworded", self.reworded && kind.error().is_none()),
            ("lasts", self.lasts.is_some() && !kind.has_duration()),
        ];
        let (key, _) = misplaced.into_iter().find(|(_, wrong)| *wrong)?;
        Some((key, format!("`{kind}` takes no `{key}`")))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} at {}", self.kind, self.at)?;
        let details = [
            self.point.map(|point| values::name_of(&point)),
            self.cut.map(|cut| format!("cut {}", values::name_of(&cut))),
            self.retry_after.map(|wait| format!("retry after {}", String::from(wait))),
            self.reworded.then(|| "reworded".into()),
            self.lasts.map(|lasts| format!("lasts {}", humantime::format_duration(lasts))),
        ];
        details.into_iter().flatten().try_for_each(|detail| write!(out, ", {detail}"))
    }
}
