//! A campaign on this repository's own harness.

use serde_json::Value;

use crate::workspace::Workspace;

#[test]
#[ignore = "builds the harness"]
fn the_printed_command_repeats_a_lost_reply_from_a_small_case() {
    let repository = Workspace::repository();
    // The replay builds the mutant alone, so the campaign may as well.
    let campaign = repository.campaign("--named unknown-outcome-stays-reserved --rebuild", 0);
    let (mutant, kill) = (&campaign["mutants"][0], &campaign["mutants"][0]["killed_by"]);
    let faults = repository.read(kill["case"].as_str().unwrap()).matches("[[faults]]").count();
    assert!((1..=3).contains(&faults) && kill["faults"] == faults, "{faults} faults");

    let printed = mutant["replay"].as_str().unwrap();
    let replayed = repository.run(&format!("{printed} --format json"));
    let report: Value = serde_json::from_str(&replayed.stdout).unwrap();
    let is_the_kill = |found: &Value| found["invariant"] == kill["invariant"] && found["message"] == kill["message"];
    assert_eq!((replayed.status, &kill["invariant"]), (1, &"unknown-outcome-stays-reserved".into()));
    assert!(report["violations"].as_array().unwrap().iter().any(is_the_kill));

    let (without_mutant, _) = printed.split_once(" --mutant").unwrap();
    assert_eq!(repository.run(without_mutant).status, 0);
}
