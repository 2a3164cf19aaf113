//! `redloop.toml`: findings that a team knows of, and lives with for a reason.

use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use crate::invariants::Invariant;
use crate::scenario::{InputError, closest, read_text};

/// Findings that are reported without failing the run.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accepted {
    #[serde(default)]
    accept: Vec<Entry>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    invariant: Spanned<String>,
    /// With none, the finding is accepted in every scenario.
    scenario: Option<String>,
    reason: Spanned<String>,
}

impl Accepted {
    /// Reads a file of `[[accept]]` tables, each of which names one of `invariants`.
    pub fn read(path: &Path, invariants: &[Invariant]) -> Result<Self, InputError> {
        let (origin, text) = (path.display().to_string(), read_text(path)?);
        let accepted: Self = toml::from_str(&text).map_err(|error| InputError::from_toml(&origin, &text, &error))?;
        for Entry { invariant, reason, .. } in &accepted.accept {
            let name = invariant.get_ref();
            if !invariants.iter().any(|known| known.name == name) {
                let hint = closest(name, invariants.iter().map(|known| known.name));
                let hint = hint.map(|known| format!("; did you mean `{known}`?")).unwrap_or_default();
                return Err(InputError::at(
                    &origin,
                    &text,
                    invariant.span(),
                    &format!("no invariant has this name{hint}"),
                ));
            }
            if reason.get_ref().trim().is_empty() {
                return Err(InputError::at(&origin, &text, reason.span(), "a finding is accepted only with a reason"));
            }
        }
        Ok(accepted)
    }

    /// A case's name starts with that of the scenario that it was shrunk from, and is accepted with it.
    pub(crate) fn reason(&self, scenario: &str, invariant: &str) -> Option<&str> {
        let is_meant =
            |name: &String| scenario.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with("--"));
        let covers =
            |entry: &&Entry| entry.invariant.get_ref() == invariant && entry.scenario.as_ref().is_none_or(is_meant);
        self.accept.iter().find(covers).map(|entry| entry.reason.get_ref().as_str())
    }
}
