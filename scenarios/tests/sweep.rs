//! The full sweep. It stays out of the oracle: what it adds would kill mutants that break no guarantee.

use redloop_scenarios::{catalogue, lab};
use redloop_sim::{Scenario, Sweep};

#[test]
fn the_full_sweep_exercises_every_invariant_reaches_every_mark_and_has_no_stale_fault() {
    // Other seeds than the oracle's.
    let report = lab().sweep(&catalogue().all().unwrap(), &Sweep { from: 1000, ..Sweep::of(50) }, &|_| {}).unwrap();
    assert_eq!(report.exit_status(), 0, "{report}");
    assert_eq!((report.never_exercised, report.never_reached), (vec![], vec![]));
}

#[test]
fn one_seed_is_enough_for_each_scenarios_faults_to_fire() {
    for from in 0..4 {
        let report = lab().sweep(&catalogue().all().unwrap(), &Sweep { from, ..Sweep::of(1) }, &|_| {}).unwrap();
        assert_eq!(report.exit_status(), 0, "{report}");
    }
}

#[test]
fn every_scenario_says_what_it_is_about_and_reads_back_as_it_is_written() {
    for scenario in catalogue().all().unwrap() {
        assert!(!scenario.about.is_empty(), "{}", scenario.name);
        let read = Scenario::parse(&scenario.name, "", &scenario.to_toml()).unwrap();
        assert_eq!(read, Scenario { version: Some(1), ..scenario });
    }
}
