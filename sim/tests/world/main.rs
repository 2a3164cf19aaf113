//! The lab, tested with an agent that is not redloop's harness.

mod agent;
mod files;
mod invariants;
mod search;

use redloop_sim::{Catalogue, Lab, Report, Scenario, Sweep};

fn built_in(name: &str) -> Scenario {
    Catalogue::for_any_agent().one(name).unwrap()
}

fn written(text: &str) -> Scenario {
    Scenario::parse("written", "written.toml", text).unwrap_or_else(|error| panic!("{error}"))
}

fn sweep(lab: &Lab, scenario: Scenario, sweep: &Sweep) -> Report {
    lab.sweep(&[scenario], sweep, &|_| {}).unwrap()
}
