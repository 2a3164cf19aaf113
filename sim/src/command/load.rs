//! How long a busy machine has kept a process from running. Only Linux tells, and elsewhere it counts as no time.

use std::fs::read_to_string;
use std::time::Duration;

/// The time that this thread, and the main threads of `process` and its descendants, have waited for a core.
pub(super) fn waited_for_cpu(process: u32) -> Duration {
    waited("thread-self") + waited_below(&process.to_string())
}

fn waited_below(process: &str) -> Duration {
    let children = read_to_string(format!("/proc/{process}/task/{process}/children")).unwrap_or_default();
    waited(process) + children.split_whitespace().map(waited_below).max().unwrap_or_default()
}

fn waited(task: &str) -> Duration {
    // Nanoseconds on a core, nanoseconds waiting for one, and the number of time slices.
    let figures = read_to_string(format!("/proc/{task}/schedstat")).unwrap_or_default();
    Duration::from_nanos(figures.split_whitespace().nth(1).and_then(|waited| waited.parse().ok()).unwrap_or(0))
}
