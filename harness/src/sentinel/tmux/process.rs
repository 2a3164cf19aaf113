//! Runs other programs, with arguments as data and never through a shell.

use std::io;
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const RUN_TIME_MAX: Duration = Duration::from_secs(30);

/// A program and its arguments.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(super) struct Argv(Vec<String>);

impl TryFrom<Vec<String>> for Argv {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        if words.is_empty() { Err("a command needs at least the name of a program") } else { Ok(Self(words)) }
    }
}

impl Argv {
    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub(super) fn command(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.0[0]);
        command.args(&self.0[1..]).current_dir(folder);
        command
    }
}

/// Runs `command` to its end with `input` on stdin. Its exit status is the caller's to judge.
pub(super) async fn run(mut command: Command, input: &str) -> io::Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    // Ctrl-C must not reach it, or a respawn could end between the kill and the spawn.
    #[cfg(unix)]
    command.process_group(0);
    let program = Path::new(command.as_std().get_program()).to_owned();
    let finished = async {
        let mut child = command.spawn()?;
        let mut stdin = child.stdin.take().expect("stdin is piped");
        // A program is free to exit without reading its input.
        let feed = async move { stdin.write_all(input.as_bytes()).await };
        futures_util::future::join(feed, child.wait_with_output()).await.1
    };
    let output = tokio::time::timeout(RUN_TIME_MAX, finished).await.map_err(io::Error::from).flatten();
    output.map_err(crate::sentinel::file::at(&program))
}

/// What a program printed, or its complaint if it failed.
pub(super) fn stdout(output: Output) -> io::Result<String> {
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!("{} ({})", complaint.trim(), output.status)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
