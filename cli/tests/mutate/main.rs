//! `redloop mutate` on small workspaces, and the workflows that run it. Tests that invoke cargo are ignored.

mod generated;
mod harness;
mod named;
mod red;
mod users;
mod workflows;
mod workspace;
