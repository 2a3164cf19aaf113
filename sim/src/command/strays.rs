//! Finds the descendants of a command that have left its process group, by a mark that they inherit.

use std::ffi::OsString;
use std::fs;
use std::time::SystemTime;

use rustix::process::{Pid, Signal, kill_process};

const VARIABLE: &str = "REDLOOP_STARTED_BY";

/// Ends every process that carries its mark when it is dropped. Without `/proc`, it finds none.
pub(super) struct Strays {
    mark: String,
}

impl Strays {
    pub(super) fn new() -> Self {
        #[expect(clippy::disallowed_methods, reason = "a process id alone may be an earlier lab's")]
        let started = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self { mark: format!("{}-{}", std::process::id(), started.as_nanos()) }
    }

    pub(super) fn variable(&self) -> (OsString, OsString) {
        (VARIABLE.into(), (&self.mark).into())
    }
}

impl Drop for Strays {
    fn drop(&mut self) {
        let marked = format!("{VARIABLE}={}", self.mark);
        for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let id = process.file_name().to_str().and_then(|id| Pid::from_raw(id.parse().ok()?));
            let has_mark = |_: &Pid| {
                let environment = fs::read(process.path().join("environ")).unwrap_or_default();
                environment.split(|byte| *byte == 0).any(|variable| variable == marked.as_bytes())
            };
            id.filter(has_mark).map(|id| kill_process(id, Signal::KILL));
        }
    }
}
