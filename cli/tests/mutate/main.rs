//! `redloop mutate` on small workspaces. Each test invokes cargo, and those of `generated` need cargo-mutants.

mod generated;
mod named;
mod red;
mod users;
mod workspace;
