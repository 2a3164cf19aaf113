//! The built-in scenarios, and the harness seated in the simulated world.
