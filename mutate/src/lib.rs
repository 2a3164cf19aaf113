//! Mutation campaigns for cargo workspaces.
//!
//! A [`Project`] is a workspace with a `mutants.toml`. A campaign copies it, weaves the chosen mutants into one build,
//! checks that the tests are green with none switched on, and then switches on one at a time.
//!
//! `mutants.toml` or cargo-mutants → mutants → selection → weave → build → baseline → verdicts → [`Report`]

mod campaign;
mod config;
mod diff;
mod error;
mod generated;
mod mutant;
mod named;
mod patch;
mod process;
mod project;
mod replay;
mod report;
mod scratch;
mod select;
mod source;
mod suite;
mod weave;

pub use campaign::{Options, Progress};
pub use error::Error;
pub use process::Interrupt;
pub use project::Project;
pub use replay::{Replay, Replayed};
pub use report::{Entry, Kill, KillKind, Outcome, Report};
pub use select::{Population, Search, Selection, Shard};
