//! The public API against canned servers: what no scenario reaches.

mod server;
mod turns;
