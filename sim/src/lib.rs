//! A deterministic simulated world for LLM agents.
//!
//! The world fakes everything around an agent: the provider, the tools, the network, the clock and the people. The real
//! agent runs in it, under faults that a seed chooses, and [`Invariant`]s judge the [`Trace`] of what the world saw.
//!
//! ```text
//! scenario + seed → world ⇄ subject → trace → verdict → (shrink) → report
//! ```
//!
//! To test a Rust agent, wrap it in a [`Subject`], put that in a [`Lab`], and hand the lab to a [`Gate`].

mod chance;
mod command;
mod fault;
mod file;
mod gate;
#[cfg(feature = "import")]
mod import;
mod invariants;
mod lab;
mod marks;
mod model;
mod report;
pub mod scenario;
mod stand_in;
mod subject;
pub mod trace;
mod transport;
mod wire;
mod world;

pub use chance::Dice;
pub use command::{Command, Patience};
pub use fault::{Cut, Fault, FaultKind, Layer, Place, Point, RetryAfter, Site};
pub use gate::Gate;
#[cfg(feature = "import")]
pub use import::{Circumstances, Imported};
pub use invariants::{Checks, Evidence, Finding, Invariant, Severity};
pub use lab::{Accepted, Lab, LabError, Run, Seeds, Shard, Sweep};
pub use report::{Failure, Merged, Replay, Report, ScenarioReport};
pub use scenario::{Catalogue, InputError, Scenario};
pub use stand_in::{Served, StandIn};
pub use subject::{Agent, ApprovalRequest, Decision, Declared, Input, Outcome, Seat, Status, Subject, Turn};
pub use trace::Trace;
pub use transport::{Connection, Io, ToolError};
pub use wire::{Call, ErrorKind, Finish, Protocol, Reply, Usage};
pub use world::{REFRESH_TOKEN, Session, Sight, StoreFailure, Terminal, Watched, World};

#[cfg(test)]
fn seeded_proptest() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
