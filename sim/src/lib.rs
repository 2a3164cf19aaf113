//! A deterministic simulated world for LLM agents.
#![allow(dead_code, unused_imports)]

mod chance;
mod model;
mod wire;

pub use chance::Dice;
pub use wire::{Call, ErrorKind, Finish, Protocol, Reply, Usage};
