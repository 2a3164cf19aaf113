//! The file that says which sessions to watch, and how to start them.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::process::Argv;
use super::state::Version;
use crate::sentinel::{Classifier, Family, Policy, Recovery, SessionName, file};

/// Stands for the conversation's id in a session's `resume` command.
pub(super) const CONVERSATION: &str = "{conversation}";

/// A parsed config file. Relative paths in it start at its folder.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    #[serde(rename = "version", default)]
    _version: Version,
    #[serde(default)]
    recovery: Recovery,
    #[serde(default, deserialize_with = "period")]
    scan_every: Option<Duration>,
    #[serde(default, deserialize_with = "period")]
    confirm_window: Option<Duration>,
    #[serde(default, deserialize_with = "period")]
    reap_idle_after: Option<Duration>,
    pub(super) tmux: Option<Argv>,
    pub(super) escalate: Option<Argv>,
    api: Option<ApiTable>,
    #[serde(default)]
    families: Vec<Family>,
    #[serde(default)]
    pub(super) sessions: BTreeMap<SessionName, Session>,
    #[serde(skip)]
    pub(super) folder: PathBuf,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ApiTable {
    listen: Option<SocketAddr>,
    token_file: PathBuf,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Session {
    pub fresh: Argv,
    pub resume: Argv,
    #[serde(default)]
    pub directory: PathBuf,
    pub conversation_file: Option<PathBuf>,
    pub receipts_file: Option<PathBuf>,
}

/// Where to serve the refresh route, and its bearer token.
pub struct Api {
    /// Loopback, unless the file says otherwise.
    pub listen: SocketAddr,
    /// At least 16 visible ASCII characters.
    pub token: String,
}

impl Config {
    /// Reads and checks a config file. An error names the file, and the line where there is one.
    pub fn load(path: &Path) -> io::Result<Self> {
        Self::read(path).map_err(file::at(path))
    }

    fn read(path: &Path) -> io::Result<Self> {
        let mut config: Self = toml::from_str(&fs::read_to_string(path)?).map_err(io::Error::other)?;
        config.folder = std::path::absolute(path)?;
        config.folder.pop();
        for (name, session) in &config.sessions {
            if session.resume.words().any(|word| word.contains(CONVERSATION)) && session.conversation_file.is_none() {
                return Err(io::Error::other(format!("sessions.{name}: {CONVERSATION} needs a `conversation_file`")));
            }
        }
        Ok(config)
    }

    /// The file's settings, over the defaults.
    pub fn policy(&self) -> Policy {
        let default = Policy::default();
        Policy {
            recovery: self.recovery,
            scan_every: self.scan_every.unwrap_or(default.scan_every),
            confirm_window: self.confirm_window.unwrap_or(default.confirm_window),
            reap_idle_after: self.reap_idle_after,
        }
    }

    /// The classifier, with the file's families.
    pub fn classifier(&self) -> Classifier {
        Classifier::with_families(self.families.clone())
    }

    /// The sessions to watch.
    pub fn session_names(&self) -> Vec<SessionName> {
        self.sessions.keys().cloned().collect()
    }

    /// Reads the token, if the file turns the refresh route on.
    pub fn api(&self) -> io::Result<Option<Api>> {
        let Some(api) = &self.api else { return Ok(None) };
        let path = self.folder.join(&api.token_file);
        let token = read_word(&path)?;
        if token.len() < 16 || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(file::at(&path)(io::Error::other("a token needs at least 16 visible ASCII characters")));
        }
        Ok(Some(Api { listen: api.listen.unwrap_or((Ipv4Addr::LOCALHOST, 4747).into()), token }))
    }
}

/// Reads a file that holds one value, however an editor saved it.
pub(super) fn read_word(path: &Path) -> io::Result<String> {
    Ok(fs::read_to_string(path).map_err(file::at(path))?.trim_start_matches('\u{feff}').trim().into())
}

fn period<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    const YEAR: Duration = Duration::from_hours(365 * 24);
    let period = humantime_serde::deserialize(deserializer)?;
    if !(Duration::from_millis(10)..=YEAR).contains(&period) {
        return Err(D::Error::custom("the time must be from 10ms to 365days"));
    }
    Ok(Some(period))
}
