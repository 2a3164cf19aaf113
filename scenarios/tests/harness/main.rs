//! Checks of the seated harness that are no single scenario.

mod crash_points;
mod guarantees;
