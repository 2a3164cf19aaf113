//! The audit log, the escalation command and the rate guard's memory.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use super::config::Config;
use super::process::{self, Argv};
use super::state::State;
use crate::sentinel::{Event, Records, SessionName, file};
use crate::{Clock, SystemClock};

const LOG: &str = "logs/sentinel-events.jsonl";

type Listener = Box<dyn Fn(&Event, io::Result<()>) + Send + Sync>;

/// [`Records`] in the folder of the config file.
pub struct FileRecords {
    folder: PathBuf,
    escalate: Option<Argv>,
    state: Arc<State>,
    on_event: Listener,
}

impl FileRecords {
    pub(super) fn open(config: &Config, state: Arc<State>, on_event: Listener) -> io::Result<Self> {
        let records = Self { folder: config.folder.clone(), escalate: config.escalate.clone(), state, on_event };
        records.append("")?;
        Ok(records)
    }

    /// Opens the log each time, so that it can be rotated.
    fn append(&self, text: &str) -> io::Result<()> {
        let path = self.folder.join(LOG);
        let mut options = OpenOptions::new();
        // It quotes the messages that a respawn dropped.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| options.create(true).append(true).open(&path)?.write_all(text.as_bytes()))
            .map_err(file::at(&path))
    }
}

fn line(event: &Event) -> io::Result<String> {
    Ok(serde_json::to_string(event)? + "\n")
}

impl Records for FileRecords {
    fn now(&self) -> SystemTime {
        SystemClock.now()
    }

    fn audit(&self, event: &Event) {
        (self.on_event)(event, line(event).and_then(|line| self.append(&line)));
    }

    async fn escalate(&self, event: &Event) -> io::Result<()> {
        let Some(escalate) = &self.escalate else { return Ok(()) };
        let mut command = escalate.command(&self.folder);
        command.env("REDLOOP_SESSION", event.session.as_str()).env("REDLOOP_KIND", &event.kind);
        process::stdout(process::run(command, &line(event)?).await?).map(drop)
    }

    fn refreshes(&self, session: &SessionName) -> Vec<SystemTime> {
        self.state.entry(session).refreshes.into_iter().map(|at| *at).collect()
    }

    fn save_refreshes(&self, session: &SessionName, times: Vec<SystemTime>) -> io::Result<()> {
        self.state.update(session, |entry| entry.refreshes = times.into_iter().map(Into::into).collect())
    }
}
