//! The campaign itself goes red.

use crate::workspace::*;

fn one_mutant(name: &str) -> Workspace {
    Workspace::new(name, &[WITH_ORACLE, &mutant("off-by-one", ">= BUDGET", "> BUDGET", BUDGET_HOLDS)])
}

#[test]
#[ignore = "invokes cargo"]
fn a_gutted_invariant_lets_its_mutant_survive() {
    let workspace = one_mutant("gutted");
    assert_eq!(each(&workspace.campaign("", 0), "/outcome"), ["killed"]);
    workspace.edit(ORACLE, "(calls != seed.min(10))", "false");
    assert_eq!(each(&workspace.campaign("", 1), "/outcome"), ["survived"]);
}

#[test]
#[ignore = "invokes cargo"]
fn a_red_baseline_stops_the_campaign() {
    let workspace = one_mutant("red-baseline");
    workspace.edit(AGENT, "{ paid } else", "{ 0 } else");
    assert!(workspace.refusal("", 1).contains("the baseline is red: scenario refund failed with no mutant on"));
    workspace.edit(AGENT, "{ 0 } else", "{ () } else");
    assert!(workspace.refusal("", 3).contains("the tests do not build, even with no mutant"));
}

#[test]
#[ignore = "invokes cargo"]
fn an_empty_list_is_red() {
    let report = Workspace::new("empty", &[WITH_ORACLE]).campaign("", 1);
    assert_eq!(report["problems"][0], "nothing was evaluated: no mutant was selected");
    assert!(one_mutant("unknown").refusal("--named of-by-one", 2).contains("did you mean `off-by-one`?"));
}

#[test]
#[ignore = "invokes cargo"]
fn a_malformed_diff_is_refused_and_an_idle_one_passes_only_on_request() {
    let workspace = one_mutant("diff");
    workspace.write("change.diff", "--- a/agent/src/lib.rs\n+++ b/agent/src/lib.rs\n@@ -1,9 +1,9 @@\n");
    assert!(workspace.refusal("--in-diff change.diff --allow-empty", 2).contains("change.diff: line 3: the hunk"));
    workspace.write("change.diff", "--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-a\n+b\n");
    workspace.campaign("--in-diff change.diff", 1);
    workspace.campaign("--in-diff change.diff --allow-empty", 0);
}

#[test]
#[ignore = "invokes cargo"]
fn whatever_is_not_the_named_kill_is_told_apart_and_red() {
    let grow = "let mut calls = 0; let mut all = vec![]; while wanted > 0 { all.push(vec![0u8; 1 << 26]); }";
    let workspace = Workspace::new(
        "outcomes",
        &[
            WITH_ORACLE,
            "[limits]\ntimeout_seconds = 2\ntest_memory_mb = 256\n",
            &mutant("stale-text", "> LIMIT", "< LIMIT", BUDGET_HOLDS),
            &mutant("stale-scenario", "calls < wanted", "false", "scenario = 'budgt'\ninvariant = 'budget-holds'"),
            &mutant("stale-test", "2 << retry", "retry", "test = 'delays_doubles'"),
            &mutant("unviable", "let mut calls = 0;", "let mut calls = nothing;", BUDGET_HOLDS),
            &mutant("other-invariant", "let mut calls = 0;", "let mut calls = wanted - 99;", BUDGET_HOLDS),
            &mutant("other-scenario", "calls < wanted", "false", REFUND_IS_CAPPED),
            &mutant("spins", "calls += 1", "calls += 0", ""),
            &mutant("grows", "let mut calls = 0;", grow, BUDGET_HOLDS),
            &mutant("panics", "asked > paid", "asked - paid > 0", ""),
        ],
    );
    let report = workspace.campaign("", 1);
    let expected = [
        ("stale", "the find text does not occur"),
        ("stale", "did you mean `budget`?"),
        ("stale", "did you mean `delays_double`?"),
        ("unviable", "cannot find value `nothing`"),
        ("survived", "what it breaks is no-panic in budget, seed 0"),
        ("survived", "refund-is-capped holds in refund"),
        ("timed-out", "the watchdog ended scenario budget"),
        ("timed-out", "scenario budget met the memory cap"),
        ("killed", "-"),
    ];
    assert_eq!(each(&report, "/outcome"), expected.map(|(outcome, _)| outcome));
    for (mutant, (outcome, detail)) in report["mutants"].as_array().unwrap().iter().zip(expected) {
        assert!(mutant["detail"].as_str().unwrap_or("-").contains(detail), "{mutant}");
        assert_eq!(mutant["red"], outcome != "killed");
    }
    assert_eq!(report["mutants"][8]["killed_by"]["kind"], "panic");
}
