//! Where in a run something happens, in terms that survive retries and reordering.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// In a written place, a part that is left out matches every number. All numbers count from 1.
pub(crate) const ANY: u32 = 0;

/// A place such as `turn 2 call 3 attempt 1` or `tool 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub struct Place {
    /// The session, or 0 for any.
    pub session: u32,
    /// The session's turn, or 0 for any.
    pub turn: u32,
    /// What the agent is doing.
    pub site: Site,
    /// Which one of those in the turn, or 0 for any.
    pub number: u32,
    /// Which try of a model call, or 0 for any.
    pub attempt: u32,
}

/// A kind of contact between the agent and the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Site {
    /// A logical model call.
    Call,
    /// A request to run a tool.
    Tool,
    /// A request to settle a tool call whose outcome is unknown.
    Settle,
    /// A new connection.
    Connect,
    /// An operation on the agent's store.
    Store,
    /// A request for a person's approval.
    Approval,
}

impl Site {
    const ALL: [Self; 6] = [Self::Call, Self::Tool, Self::Settle, Self::Connect, Self::Store, Self::Approval];

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Call => "call",
            Self::Tool => "tool",
            Self::Settle => "settle",
            Self::Connect => "connect",
            Self::Store => "store",
            Self::Approval => "approval",
        }
    }
}

impl Place {
    /// Whether this written place includes the real place `here`.
    pub(crate) fn covers(&self, here: &Self) -> bool {
        let parts = |place: &Self| [place.session, place.turn, place.number, place.attempt];
        self.site == here.site && parts(self).into_iter().zip(parts(here)).all(|(own, real)| own == ANY || own == real)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (word, number) in [("session", self.session), ("turn", self.turn)] {
            if number != ANY {
                write!(out, "{word} {number} ")?;
            }
        }
        out.write_str(self.site.word())?;
        for (label, number) in [(" ", self.number), (" attempt ", self.attempt)] {
            if number != ANY {
                write!(out, "{label}{number}")?;
            }
        }
        Ok(())
    }
}

impl FromStr for Place {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_lowercase();
        let mut words = text.split([' ', ',']).filter(|word| !word.is_empty()).peekable();
        let mut numbered = |label: &str| -> Result<Option<u32>, String> {
            if words.next_if_eq(&label).is_none() {
                return Ok(None);
            }
            match words.next_if(|word| word.parse::<i64>().is_ok()).map(str::parse) {
                None => Ok(Some(ANY)),
                Some(Ok(number @ 1..)) => Ok(Some(number)),
                Some(_) => Err(format!("`{label}` counts from 1")),
            }
        };
        let session = numbered("session")?.unwrap_or(ANY);
        let turn = numbered("turn")?.unwrap_or(ANY);
        let mut place = None;
        for site in Site::ALL {
            if let Some(number) = numbered(site.word())? {
                let attempt = if site == Site::Call { numbered("attempt")?.unwrap_or(ANY) } else { ANY };
                place = Some(Self { session, turn, site, number, attempt });
                break;
            }
        }
        match (place, words.next()) {
            (Some(place), None) => Ok(place),
            (Some(_), Some(word)) => Err(format!("unexpected `{word}`; a place reads like `turn 2 call 3 attempt 1`")),
            (None, word) => {
                let sites = Site::ALL.map(|site| format!("`{}`", site.word())).join(", ");
                Err(format!("unknown place `{}`, expected one of {sites}", word.unwrap_or_default()))
            }
        }
    }
}

impl TryFrom<String> for Place {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Place> for String {
    fn from(place: Place) -> Self {
        place.to_string()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn place(text: &str) -> Place {
        text.parse().unwrap()
    }

    #[test]
    fn a_part_left_out_covers_every_number() {
        let here = place("session 1 turn 2 call 3 attempt 4");
        for written in ["call", "call 3", "Turn 2, call", "call attempt 4"] {
            assert!(place(written).covers(&here), "{written}");
        }
        for written in ["tool", "call 2", "turn 1 call", "call 3 attempt 1", "session 2 call"] {
            assert!(!place(written).covers(&here), "{written}");
        }
    }

    #[test]
    fn a_bad_place_names_its_cause() {
        assert_eq!("call 0".parse::<Place>().unwrap_err(), "`call` counts from 1");
        assert!("tool 1 attempt 2".parse::<Place>().unwrap_err().starts_with("unexpected `attempt`"));
        assert!("turn 1 cal 2".parse::<Place>().unwrap_err().starts_with("unknown place `cal`"));
    }

    proptest! {
        #![proptest_config(crate::seeded_proptest())]

        #[test]
        fn a_place_reads_back_as_written(parts: [u32; 4], omit: [bool; 4], site in 0..6usize) {
            let [session, turn, number, attempt] = std::array::from_fn(|part| if omit[part] { ANY } else { parts[part] });
            let site = Site::ALL[site];
            let written = Place { session, turn, site, number, attempt: if site == Site::Call { attempt } else { ANY } };
            prop_assert_eq!(written.to_string().parse(), Ok(written));
        }

        #[test]
        fn any_text_is_a_place_or_an_error(text in "((turn|call|tool|attempt|-?[0-9]{1,12}|.) ?){0,7}") {
            if let Ok(read) = text.parse::<Place>() {
                prop_assert_eq!(read.to_string().parse(), Ok(read));
            }
        }
    }
}
