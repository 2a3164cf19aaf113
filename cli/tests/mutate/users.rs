//! Workspaces that know nothing of scenarios.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::workspace::*;

fn plain(name: &str, tests: &str) -> Workspace {
    let named = mutant("named", "2 << retry", "3 << retry", "test = 'delays_double'");
    let workspace = Workspace::new(name, &[tests, &named, &mutant("any", "<< retry", ">> retry", "")]);
    workspace.write("judge/src/lib.rs", "");
    workspace
}

#[test]
#[ignore = "invokes cargo"]
fn the_workspaces_tests_or_any_command_can_judge() {
    for tests in ["", "[tests]\ncommand = 'test -z \"$OPENAI_API_KEY\" && cargo test -q -p agent --lib'\n"] {
        let ran = plain("command", tests).run("OPENAI_API_KEY=real redloop mutate --format json");
        let report = serde_json::from_str(&ran.stdout).unwrap();
        assert_eq!((ran.status, each(&report, "/killed_by/invariant")), (0, vec!["delays_double"; 2]));
    }
}

#[test]
#[ignore = "invokes cargo"]
fn source_is_mutated_however_it_was_saved_and_never_through_a_link() {
    let workspace = plain("saved", "");
    let strict = workspace.read(AGENT).replace("pub const", "#![deny(warnings)]\npub const");
    workspace.write("agent/real.rs", &format!("\u{feff}{}", strict.replace('\n', "\r\n")));
    std::fs::remove_file(workspace.root.join(AGENT)).unwrap();
    symlink(workspace.root.join("agent/real.rs"), workspace.root.join(AGENT)).unwrap();
    let before = workspace.contents();
    assert_eq!(workspace.campaign("", 0)["builds"], 1);
    assert_eq!(workspace.contents(), before);
}

#[test]
#[ignore = "invokes cargo"]
fn path_dependencies_lead_into_the_copy_or_out_of_the_workspace() {
    let workspace = Workspace::new("paths/inside", &[WITH_ORACLE, &mutant("m", "{ paid }", "{ 0 }", REFUND_IS_CAPPED)]);
    workspace.write("../outside/Cargo.toml", "[package]\nname = 'outside'\nedition = '2024'\n[workspace]");
    workspace.write("../outside/src/lib.rs", "");
    let paths = format!("outside.path = '../../outside'\nagent.path = '{}/agent'", workspace.root.display());
    workspace.edit("judge/Cargo.toml", "agent.path = '../agent'", &paths);
    assert_eq!(workspace.run("cargo test --no-run").status, 0);
    assert_eq!(each(&workspace.campaign("", 0), "/outcome"), ["killed"]);

    let library = |target: &str| workspace.run(&format!("cd {target}/debug/deps && ls -i liboutside-*.rlib")).stdout;
    assert!(library("target").contains("liboutside"));
    assert_eq!(library("target/redloop-mutate/target"), library("target"), "the dependency was built again");
}

#[test]
#[ignore = "invokes cargo"]
fn tests_that_cannot_run_side_by_side_kill_nothing_by_colliding() {
    let harmless = ["one", "two"].map(|name| mutant(name, "2 << retry", "1 << (retry + 1)", ""));
    let tests = "[tests]\ncommand = 'mkdir busy && cargo test -q -p agent --lib && rmdir busy'\n";
    let workspace = Workspace::new("collision", &[tests, &harmless[0], &harmless[1]]);
    assert_eq!(each(&workspace.campaign("--jobs 2", 1), "/outcome"), ["survived"; 2]);

    workspace.edit("mutants.toml", "[tests]", "[tests]\nat_once = 2");
    assert!(workspace.refusal("", 1).contains("failed with no mutant on"));
}

#[test]
#[ignore = "invokes cargo"]
fn tests_may_judge_side_by_side_and_leave_no_temporary_file() {
    // Each end of a pipe waits for the other, so this passes only in pairs.
    let meet = "if mkdir first; then cat ../../pipe; else rmdir first; echo >../../pipe; fi";
    let command = format!("mktemp && timeout 20 sh -c \"{meet}\" && cargo test -q -p agent --lib");
    let harmless = ["one", "two"].map(|name| mutant(name, "2 << retry", "1 << (retry + 1)", ""));
    let tests = format!("[tests]\nat_once = 2\ncommand = '{command}'\n");
    let workspace = Workspace::new("pairs", &[&tests, &harmless[0], &harmless[1]]);
    let ran = workspace
        .run("mkdir -p target/tmp && mkfifo target/pipe && TMPDIR=$PWD/target/tmp redloop mutate --format json");
    assert_eq!(each(&serde_json::from_str(&ran.stdout).unwrap(), "/outcome"), ["survived"; 2]);
    assert_eq!(workspace.run("ls -A target/tmp").stdout, "");
}

#[test]
#[ignore = "invokes cargo"]
fn an_interrupt_ends_the_tests_and_leaves_the_tree_untouched() {
    let workspace = plain("interrupt", "[tests]\ncommand = 'echo $$ > ../../started; exec sleep 60'\n");
    assert_eq!(workspace.run("mkdir target && mkfifo target/started").status, 0);
    let before = workspace.contents();
    let mut campaign = workspace.command("exec redloop mutate").stderr(Stdio::piped()).spawn().unwrap();
    let test = workspace.read("target/started");

    workspace.run(&format!("kill -INT {}", campaign.id()));
    let said = BufReader::new(campaign.stderr.take().unwrap()).lines().last().unwrap().unwrap();
    assert_eq!((campaign.wait().unwrap().code(), &*said), (Some(3), "error: interrupted; your source was not touched"));
    let state = workspace.run(&format!("ps -o stat= -p {}", test.trim())).stdout;
    assert!(state.is_empty() || state.starts_with('Z'), "{state}");
    assert_eq!(workspace.contents(), before);
}
