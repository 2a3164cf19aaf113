//! Sessions that run in tmux, one agent to a session.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::sleep;

use super::config::{CONVERSATION, Config, Session, read_word};
use super::process;
use super::state::State;
use crate::sentinel::{Observation, Receipt, SessionName, Sessions, file};

/// How far back a look goes.
const SCROLLBACK_LINES: &str = "-2000";
const RECEIPT_BYTES_MAX: u64 = 4 << 20;

/// The time for an agent to exit, or to react to its terminal.
const SETTLE: Duration = Duration::from_millis(500);
const START_LOOKS_MAX: usize = 40;

/// [`Sessions`] on a tmux server.
pub struct TmuxSessions {
    pub(super) config: Config,
    pub(super) state: Arc<State>,
}

impl TmuxSessions {
    fn session(&self, name: &SessionName) -> io::Result<&Session> {
        self.config.sessions.get(name).ok_or_else(|| io::Error::other(format!("{name} is not configured")))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut tmux =
            self.config.tmux.as_ref().map_or_else(|| Command::new("tmux"), |tmux| tmux.command(&self.config.folder));
        // `-u`: without a UTF-8 locale, as under a service manager, tmux would print the markers as underscores.
        tmux.arg("-u");
        // tmux takes a trailing `;` for the end of a command, in any argument.
        tmux.args(
            arguments.iter().map(|word| word.strip_suffix(';').map_or((*word).into(), |word| format!("{word}\\;"))),
        );
        tmux
    }

    async fn tmux(&self, arguments: &[&str], input: &str) -> io::Result<String> {
        process::stdout(process::run(self.command(arguments), input).await?)
    }

    /// One line for each pane of the session: `1` if its program has exited, else `0`. None if there is no session.
    async fn panes(&self, name: &SessionName) -> io::Result<Vec<String>> {
        let list = self.command(&["list-panes", "-s", "-t", &format!("={name}:"), "-F", "#{pane_dead}"]);
        let output = process::run(list, "").await?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        if ["can't find", "no server", "no current", "No such file"].iter().any(|words| complaint.contains(words)) {
            return Ok(Vec::new());
        }
        Ok(process::stdout(output)?.lines().map(String::from).collect())
    }

    async fn capture(&self, name: &SessionName) -> io::Result<Option<String>> {
        if !self.panes(name).await?.iter().any(|dead| dead == "0") {
            return Ok(None);
        }
        self.tmux(&["capture-pane", "-p", "-J", "-S", SCROLLBACK_LINES, "-t", &pane(name)], "").await.map(Some)
    }

    /// Waits until the agent has drawn something and holds still, since it may discard keys that come earlier.
    async fn started(&self, name: &SessionName) -> io::Result<()> {
        let mut before = String::new();
        for _ in 0..START_LOOKS_MAX {
            sleep(SETTLE).await;
            let screen = self.capture(name).await?.ok_or_else(|| io::Error::other("the agent exited at once"))?;
            if screen == before && !screen.trim().is_empty() {
                break;
            }
            before = screen;
        }
        Ok(())
    }

    /// Pastes `text`. As keys, words such as `Enter` or `C-c` would be pressed.
    async fn send(&self, name: &SessionName, text: &str) -> io::Result<()> {
        let (buffer, pane) = (format!("redloop-{name}"), pane(name));
        self.tmux(&["load-buffer", "-b", &buffer, "-"], text).await?;
        self.tmux(&["paste-buffer", "-p", "-d", "-b", &buffer, "-t", &pane], "").await?;
        sleep(SETTLE).await;
        self.tmux(&["send-keys", "-t", &pane, "Enter"], "").await.map(drop)
    }
}

/// The session's first pane. Without `=`, tmux would settle for another session whose name starts the same.
fn pane(name: &SessionName) -> String {
    format!("={name}:{{start}}.{{top-left}}")
}

impl Sessions for TmuxSessions {
    fn list(&self) -> Vec<SessionName> {
        self.config.session_names()
    }

    async fn observe(&self, name: &SessionName) -> io::Result<Option<Observation>> {
        let Some(capture) = self.capture(name).await? else { return Ok(None) };
        let Some(path) = &self.session(name)?.receipts_file else { return Ok(Some(Observation::Pane(capture))) };
        let path = self.config.folder.join(path);
        Ok(Some(Observation::Receipts(receipts(&path).map_err(file::at(&path))?)))
    }

    async fn kill(&self, name: &SessionName) -> io::Result<()> {
        let panes = self.panes(name).await?.len();
        if panes > 1 {
            return Err(io::Error::other("the tmux session has other panes, which a kill would end too"));
        }
        // A reaped session keeps the entry that was saved while it ran.
        if panes == 0 && self.state.entry(name).resume.is_some() {
            return Ok(());
        }
        let id_file = self.session(name)?.conversation_file.as_ref();
        let id = id_file.map(|path| read_word(&self.config.folder.join(path))).transpose()?;
        self.state.update(name, |entry| entry.resume = Some(id.unwrap_or_default()))?;
        if panes == 1 {
            self.tmux(&["kill-session", "-t", &format!("={name}")], "").await?;
            // The agent saves its files as it exits, and a server that lost its last session is going down.
            sleep(SETTLE).await;
        }
        Ok(())
    }

    async fn clear_resume(&self, name: &SessionName) -> io::Result<()> {
        self.state.update(name, |entry| entry.resume = None)
    }

    async fn spawn(&self, name: &SessionName, follow_up: Option<&str>) -> io::Result<()> {
        let session = self.session(name)?;
        let words: Vec<_> = match self.state.entry(name).resume {
            Some(id) => session.resume.words().map(|word| word.replace(CONVERSATION, &id)).collect(),
            None => session.fresh.words().map(String::from).collect(),
        };
        // The old process's failures must not count against the new one.
        if let Some(path) = session.receipts_file.as_ref().map(|path| self.config.folder.join(path))
            && path.exists()
        {
            fs::rename(&path, path.with_added_extension("previous")).map_err(file::at(&path))?;
        }
        // tmux would start the agent in the home folder instead.
        let directory = self.config.folder.join(&session.directory);
        let directory = fs::canonicalize(&directory).map_err(file::at(&directory))?;
        // tmux expands `#` in a directory, and gives a command of one word to a shell; `env` makes it two.
        let directory = directory.to_string_lossy().replace('#', "##");
        let start = ["new-session", "-d", "-s", name.as_str(), "-c", &directory, "--", "env"];
        self.tmux(&start.into_iter().chain(words.iter().map(String::as_str)).collect::<Vec<_>>(), "").await?;
        self.started(name).await?;
        self.clear_resume(name).await?;
        match follow_up.filter(|text| !text.is_empty()) {
            Some(text) => self.send(name, text).await,
            None => Ok(()),
        }
    }
}

/// The latest whole lines of a receipts file, which may not exist yet.
fn receipts(path: &Path) -> io::Result<Vec<Receipt>> {
    if !path.try_exists()? {
        return Ok(Vec::new());
    }
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(RECEIPT_BYTES_MAX);
    file.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail)?;
    // A half-written last line is an error like any other, so nothing is decided on the lines before it.
    let lines = String::from_utf8_lossy(&tail);
    let lines = lines.trim_start_matches('\u{feff}').lines().skip(usize::from(start != 0));
    lines.filter(|line| !line.trim().is_empty()).map(|line| Ok(serde_json::from_str(line)?)).collect()
}
