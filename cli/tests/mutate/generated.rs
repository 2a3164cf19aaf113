use std::collections::BTreeMap;

use crate::workspace::*;

const EXCUSE: &str = "[[equivalent]]\nfile = 'agent/src/lib.rs'\nmutant = 'replace > with >= in money::refund'\nreason = 'Equal amounts.'\n";

#[test]
#[ignore = "needs cargo-mutants"]
fn every_verdict_agrees_with_cargo_mutants() {
    let workspace = Workspace::new("reference", &[WITH_ORACLE]);
    workspace.write("judge/src/lib.rs", "");
    let report = workspace.campaign("--generated", 1);
    let ours = BTreeMap::from_iter(each(&report, "/name").into_iter().zip(each(&report, "/outcome")));

    let alone = report["mutants"].as_array().unwrap().iter().filter(|mutant| !mutant["built_alone"].is_null());
    assert_eq!(alone.count(), 0, "each body of an `impl Iterator` is woven too");

    workspace.run("cargo mutants --workspace --test-workspace=true --timeout 20");
    let lists = [("caught", "killed"), ("missed", "survived"), ("unviable", "unviable"), ("timeout", "timed-out")];
    let lists = lists.map(|(list, outcome)| (workspace.read(&format!("mutants.out/{list}.txt")), outcome));
    let theirs = lists.iter().flat_map(|(names, outcome)| names.lines().map(|name| (name, *outcome)));
    assert_eq!(ours, BTreeMap::from_iter(theirs));
    for outcome in ["killed", "survived", "unviable"] {
        assert!(ours.values().any(|own| *own == outcome), "{outcome}");
    }
}

#[test]
#[ignore = "needs cargo-mutants"]
fn an_excuse_must_match_a_mutant_that_survives() {
    let workspace = Workspace::new("excuses", &[WITH_ORACLE, EXCUSE]);
    let refund = "Receipt(if asked > paid { paid } else { asked })";
    let line = workspace.read(AGENT).lines().position(|line| line.contains(refund)).unwrap() + 1;
    workspace
        .write("change.diff", &format!("--- a/{AGENT}\n+++ b/{AGENT}\n@@ -{line},0 +{line} @@\n+        {refund}\n"));
    let campaign = |status| workspace.campaign("--generated --in-diff change.diff", status);

    let report = campaign(0);
    assert_eq!(each(&report, "/outcome"), ["unviable", "killed", "killed", "equivalent"]);
    assert_eq!(workspace.run(each(&report, "/replay")[1]).status, 1);

    workspace.write("mutants.toml", &[WITH_ORACLE, EXCUSE, &EXCUSE.replace(">=", "==")].concat());
    assert!(each(&campaign(1), "/detail")[1].contains("remove the excuse"));

    workspace.write("mutants.toml", &[WITH_ORACLE, EXCUSE, EXCUSE, "on = 'asked < paid'"].concat());
    assert!(campaign(1)["problems"][0].as_str().unwrap().ends_with("matches no mutant"));
}

#[test]
fn plain_cargo_mutants_runs_every_test_target_of_the_harness() {
    let repository = Workspace::repository();
    let config = repository.read(".cargo/mutants.toml");
    for entry in repository.root.join("harness/tests").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "rs") || path.join("main.rs").exists() {
            let argument = format!("\"--test={}\"", path.file_stem().unwrap().display());
            assert!(config.contains(&argument), "add {argument} to .cargo/mutants.toml");
        }
    }
}
