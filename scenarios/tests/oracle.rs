//! Each scenario as a test of the harness. This is the mutation oracle, so only a violation or a panic fails it.

use std::process::ExitCode;

use redloop_scenarios::{catalogue, lab};
use redloop_sim::Gate;

fn main() -> ExitCode {
    Gate::new(lab(), catalogue()).seeds(50).violations_only().main()
}
