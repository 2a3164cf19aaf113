//! The `redloop` command.

fn main() {}
