//! The sentinel through its public API. Its behaviour over time is the simulator's to judge.

mod generated_panes;
mod notes;
mod panes;
mod route;
#[cfg(unix)]
mod tmux;
