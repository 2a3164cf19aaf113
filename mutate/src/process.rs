//! Runs compilers and mutants under limits, and leaves none of them behind.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::error::{AtPath, Error, Result};

const LINE_BYTES_MAX: u64 = 16 << 20;
const TAIL_LINES: usize = 40;
const TAIL_LINE_CHARS: usize = 400;
const POLL: Duration = Duration::from_millis(50);
/// How long output may lag behind the exit. A daemon, such as a compiler cache, can keep the pipe open for good.
const DRAIN: Duration = Duration::from_secs(2);

/// Ends a campaign and its processes.
pub struct Interrupt(Box<dyn Fn() -> bool + Sync>);

impl Interrupt {
    /// A campaign asks `is_requested` many times a second.
    pub fn when(is_requested: impl Fn() -> bool + Sync + 'static) -> Self {
        Self(Box::new(is_requested))
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.0() { Err(Error::Interrupted) } else { Ok(()) }
    }
}

#[expect(clippy::disallowed_methods, reason = "campaigns time real processes")]
pub(crate) fn now() -> Instant {
    Instant::now()
}

pub(crate) fn cargo_program() -> std::ffi::OsString {
    std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into())
}

pub(crate) fn cargo(directory: &Path) -> Command {
    let mut command = Command::new(cargo_program());
    command.current_dir(directory);
    command
}

/// Runs a command that is quick and has to succeed.
pub(crate) fn stdout_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.stdin(Stdio::null()).output();
    let program = Path::new(command.get_program());
    let output = output.lab(program)?;
    if !output.status.success() {
        return Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr).trim_end())).lab(program);
    }
    Ok(output.stdout)
}

/// A command whose every process the kernel holds to these limits, even once the campaign has been killed.
pub(crate) fn capped(program: impl AsRef<OsStr>, memory_mb: u32, cpu: Option<Duration>) -> Command {
    let cpu = cpu.map(|cpu| format!("ulimit -S -t {};", cpu.as_secs() + 1)).unwrap_or_default();
    // A limit is refused where a lower one is in force already.
    let script =
        format!("{{ ulimit -c 0; ulimit -d {}; {cpu} }} 2>/dev/null; exec \"$@\"", u64::from(memory_mb) * 1024);
    let mut command = Command::new("/bin/sh");
    command.args(["-c", &script, "sh"]).arg(program).stdin(Stdio::null());
    command
}

#[derive(Debug, PartialEq)]
pub(crate) enum Ending {
    Exited(ExitStatus),
    /// The caller had read enough.
    Stopped,
    OutOfTime,
    OutOfMemory,
}

pub(crate) struct Finished {
    pub(crate) ending: Ending,
    pub(crate) elapsed: Duration,
    /// The last lines of stdout and stderr.
    pub(crate) tail: String,
}

impl Finished {
    pub(crate) fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Exited(status) if status.success())
    }
}

enum Event {
    Line(String),
    Exited(io::Result<ExitStatus>),
}

/// Ends a process and whatever it started.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        // This fails only if they have all ended.
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}

/// Runs `command` in a process group of its own, and hands each line of its output to `on_line`.
pub(crate) fn watch(
    command: Command,
    timeout: Option<Duration>,
    interrupt: &Interrupt,
    mut on_line: impl FnMut(&str) -> ControlFlow<()>,
) -> Result<Finished> {
    let started = now();
    let (group, events) = spawn(command).map_err(|error| Error::Lab(format!("cannot start a process: {error}")))?;
    let mut group = Some(group);
    let mut tail = VecDeque::new();
    let mut status = None;
    let mut allocation_failed = false;
    let ending = loop {
        interrupt.check()?;
        if timeout.is_some_and(|timeout| started.elapsed() > timeout) {
            break status.map_or(Ending::OutOfTime, Ending::Exited);
        }
        match (events.recv_timeout(if status.is_some() { DRAIN } else { POLL }), status) {
            (Ok(Event::Line(line)), _) => {
                allocation_failed |= line.contains("memory allocation of ");
                if tail.len() == TAIL_LINES {
                    tail.pop_front();
                }
                tail.push_back(line.chars().take(TAIL_LINE_CHARS).collect::<String>());
                if on_line(&line).is_break() {
                    break Ending::Stopped;
                }
            }
            (Ok(Event::Exited(exit)), _) => {
                status = Some(exit.map_err(|error| Error::Lab(format!("lost a process: {error}")))?);
                // Children that it left behind would hold the pipe open.
                drop(group.take());
            }
            (Err(_), Some(status)) => break Ending::Exited(status),
            (Err(_), None) => {}
        }
    };
    let ending = match ending {
        Ending::Exited(status) if status.signal() == Some(Signal::XCPU.as_raw()) => Ending::OutOfTime,
        Ending::Exited(status) if allocation_failed && !status.success() => Ending::OutOfMemory,
        // Nothing but the kernel, when it is short of memory, sends this.
        Ending::Exited(status) if status.signal() == Some(Signal::KILL.as_raw()) => Ending::OutOfMemory,
        ending => ending,
    };
    Ok(Finished { ending, elapsed: started.elapsed(), tail: Vec::from(tail).join("\n") })
}

fn spawn(mut command: Command) -> io::Result<(Group, mpsc::Receiver<Event>)> {
    let (reader, writer) = io::pipe()?;
    let mut child = command.stdout(writer.try_clone()?).stderr(writer).process_group(0).spawn()?;
    let group = Group(Pid::from_child(&child));
    let (lines, events) = mpsc::sync_channel(16);
    let exit = lines.clone();
    std::thread::spawn(move || exit.send(Event::Exited(child.wait())));
    std::thread::spawn(move || {
        let mut reader = BufReader::new(reader);
        let mut line = Vec::new();
        while reader.by_ref().take(LINE_BYTES_MAX).read_until(b'\n', &mut line).is_ok_and(|read| read > 0)
            && lines.send(Event::Line(String::from_utf8_lossy(&line).trim_end().to_owned())).is_ok()
        {
            line.clear();
        }
    });
    Ok((group, events))
}
