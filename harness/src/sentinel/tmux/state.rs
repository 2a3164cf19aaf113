//! Resume entries and refresh times, kept on disk so that they outlast the sentinel.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use humantime_serde::Serde;
use serde::{Deserialize, Serialize};

use crate::lock::Lock;
use crate::sentinel::{SessionName, file};

/// The version of a stored format. There is only the first.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "u32")]
pub(super) struct Version(u32);

impl Default for Version {
    fn default() -> Self {
        Self(1)
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        if version == 1 { Ok(Self(1)) } else { Err(format!("this redloop reads version 1, not version {version}")) }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Stored {
    version: Version,
    sessions: BTreeMap<SessionName, Entry>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Entry {
    /// The conversation to resume. Its id is empty for agents that need none.
    pub resume: Option<String>,
    pub refreshes: Vec<Serde<SystemTime>>,
}

pub(super) struct State {
    path: PathBuf,
    stored: Lock<Stored>,
    /// Two sentinels would each kill the other's new session.
    lock: File,
}

impl Drop for State {
    fn drop(&mut self) {
        // Closing is not enough: a child that is between fork and exec has the descriptor too.
        _ = self.lock.unlock();
    }
}

impl State {
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let path = folder.join("state/sentinel.json");
        Self::load(&path).map_err(file::at(&path))
    }

    fn load(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path.with_file_name(""))?;
        let lock = File::create(path.with_extension("lock"))?;
        lock.try_lock().map_err(|cause| io::Error::other(format!("another sentinel is using it: {cause}")))?;
        let stored = Lock::default();
        if path.try_exists()? {
            *stored.lock() = serde_json::from_slice(&fs::read(path)?)?;
        }
        Ok(Self { path: path.into(), stored, lock })
    }

    pub(super) fn entry(&self, session: &SessionName) -> Entry {
        self.stored.lock().sessions.get(session).cloned().unwrap_or_default()
    }

    /// Changes the disk first, so that memory never holds what a restart would lose.
    pub(super) fn update(&self, session: &SessionName, change: impl FnOnce(&mut Entry)) -> io::Result<()> {
        let mut stored = self.stored.lock();
        let mut next = stored.clone();
        change(next.sessions.entry(session.clone()).or_default());
        file::replace(&self.path, &serde_json::to_vec_pretty(&next)?).map_err(file::at(&self.path))?;
        *stored = next;
        Ok(())
    }
}
