//! The built-in scenarios, and the harness seated in the simulated world.

mod seat;
mod sentinel;

use std::sync::Arc;

use redloop_sim::scenario::Embedded;
use redloop_sim::{Catalogue, Lab, Subject};

static SCENARIOS: Embedded = include_dir::include_dir!("$CARGO_MANIFEST_DIR/scenarios");

/// Every built-in scenario: the harness's own, and those for any agent.
pub fn catalogue() -> Catalogue {
    Catalogue::for_any_agent().with(&SCENARIOS)
}

/// A lab with the harness as its subject.
pub fn lab() -> Lab {
    Lab::new(Subject::InProcess(Arc::new(sentinel::WithSentinel(seat::HarnessSeat))))
}
