//! A command's process group, which does not outlive its owner.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Child;
use tokio::task::JoinHandle;

/// How much of the end of stdout and of stderr is kept.
const KEPT_BYTES: usize = 64 << 10;

pub(super) struct Process {
    child: Child,
    /// `None` once it has been killed, since the number may then be reused.
    group: Option<Pid>,
    stdout: Tail,
    stderr: Tail,
}

struct Tail {
    bytes: Arc<Mutex<VecDeque<u8>>>,
    reader: JoinHandle<()>,
}

impl Process {
    pub(super) fn spawn(words: &[OsString], environment: Vec<(OsString, OsString)>) -> io::Result<Self> {
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut child = (tokio::process::Command::new(program).args(arguments).envs(environment))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let (stdout, stderr) = (child.stdout.take().expect("it is piped"), child.stderr.take().expect("it is piped"));
        let group = child.id().and_then(|id| Pid::from_raw(id as i32));
        Ok(Self { child, group, stdout: Tail::follow(stdout), stderr: Tail::follow(stderr) })
    }

    /// Sends SIGINT to the whole group, as Ctrl-C does, so that it gets past a launcher such as `npm` or `uv`.
    pub(super) fn interrupt(&self) {
        self.group.map(|group| kill_process_group(group, Signal::INT));
    }

    pub(super) fn id(&self) -> Option<u32> {
        self.child.id()
    }

    pub(super) fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    pub(super) async fn exit(&mut self) -> io::Result<std::process::ExitStatus> {
        self.child.wait().await
    }

    /// After its exit: the answer on stdout, or why it failed.
    pub(super) async fn result(mut self, status: io::Result<std::process::ExitStatus>) -> Result<String, String> {
        self.kill();
        let (stdout, stderr) = (self.stdout.text().await, self.stderr.text().await);
        match status {
            Ok(status) if status.success() => Ok(stdout.trim().to_owned()),
            Ok(status) => {
                Err(format!("{status}: {}", last_words(&stderr).or(last_words(&stdout)).unwrap_or("no output")))
            }
            Err(error) => Err(error.to_string()),
        }
    }

    fn kill(&mut self) {
        self.group.take().map(|group| kill_process_group(group, Signal::KILL));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The line that most likely names the error: Python ends with it, and Node follows it with a stack and its version.
fn last_words(output: &str) -> Option<&str> {
    let mut lines = output.lines().rev().filter(|line| !line.trim().is_empty());
    let names_error =
        |line: &&str| !line.starts_with([' ', '\t']) && (line.contains("Error") || line.contains("Exception"));
    lines.clone().take(200).find(names_error).or_else(|| lines.next())
}

impl Tail {
    fn follow(mut pipe: impl AsyncRead + Unpin + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<VecDeque<u8>>>::default();
        let kept = bytes.clone();
        let reader = tokio::spawn(async move {
            let mut buffer = vec![0; KEPT_BYTES];
            while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
                let mut kept = kept.lock().expect("copying bytes does not panic");
                kept.extend(&buffer[..length]);
                let excess = kept.len().saturating_sub(KEPT_BYTES);
                kept.drain(..excess);
            }
        });
        Self { bytes, reader }
    }

    async fn text(&mut self) -> String {
        // A descendant that left the group may hold the pipe open for ever.
        _ = tokio::time::timeout(Duration::from_secs(1), &mut self.reader).await;
        String::from_utf8_lossy(self.bytes.lock().expect("copying bytes does not panic").make_contiguous()).into_owned()
    }
}
