//! `run`, `replay` and `list`, through the real binary and outside the checkout.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

/// Fails on the seeds that draw a 500, whatever else they draw.
const NO_RETRIES: &str = r#"
[[model]]
replies = [{ calls = [{}] }, { calls = [{}] }]

[random_faults]
only = ["server-error", "rechunk", "non-bmp-output"]
one_in = 2
most = 2

[expect]
http_attempts = 3
"#;

struct Folder(TempDir);

struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    /// Runs a command line that starts with `redloop`.
    fn run(&self, line: &str) -> Ran {
        let words = shlex::split(line).unwrap();
        assert_eq!(words[0], "redloop");
        let output =
            Command::new(env!("CARGO_BIN_EXE_redloop")).args(&words[1..]).current_dir(&self.0).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    fn json(&self, line: &str, status: i32) -> Value {
        let ran = self.run(&format!("{line} --format json"));
        assert_eq!((ran.status, &*ran.stderr), (status, ""), "{}", ran.stdout);
        serde_json::from_str(&ran.stdout).unwrap()
    }
}

#[test]
fn the_fixed_scenarios_are_built_in_and_give_their_counts() {
    let folder = Folder::with(&[]);
    let listed = folder.run("redloop list").stdout;
    for name in ["refund-pre-effect-failure", "cancel-during-retry", "policy-wedge", "policy-one-off", "reworded-wedge"]
    {
        assert!(listed.lines().any(|line| line.starts_with(&format!("{name} "))), "{name}");
    }
    for (name, calls) in [("tool-budget", 11), ("tool-budget-batched", 4)] {
        let replay = folder.json(&format!("redloop replay {name} --seed 7"), 0);
        assert_eq!(
            [&replay["verdict"], &replay["outcome"], &replay["violations"]],
            [&json!("pass"), &json!("partial"), &json!([])]
        );
        assert_eq!(
            replay["counts"],
            json!({"http_attempts": calls, "model_calls": calls, "tool_starts": 10, "effects": 0})
        );
    }
}

#[test]
fn the_digest_is_equal_across_processes_and_jobs() {
    let folder = Folder::with(&[]);
    let [one, many] = [1, 3]
        .map(|jobs| folder.json(&format!("redloop run any-random-faults policy-wedge --seeds 60 --jobs {jobs}"), 0));
    assert_eq!((&one["runs"], &one["failed"]), (&json!(120), &json!(0)));
    assert_eq!(one, many);
}

#[test]
fn a_failure_fits_one_screen_and_its_printed_command_replays_it() {
    let folder = Folder::with(&[("no retries.toml", NO_RETRIES)]);
    let ran = folder.run("redloop run 'no retries.toml' --seeds 40 --out 'my cases'");
    assert_eq!(ran.status, 1);
    assert!(ran.stdout.lines().count() <= 36, "{}", ran.stdout);
    for line in [
        "  meets-expectations",
        "    expected  http_attempts = 3",
        "    actual    4",
        "  faults: server-error at turn 1 call 1 attempt 1",
    ] {
        assert!(ran.stdout.lines().any(|printed| printed == line), "{line}:\n{}", ran.stdout);
    }
    let command = ran.stdout.lines().find_map(|line| line.strip_prefix("  replay: ")).unwrap();
    let replay = folder.json(command, 1);
    assert_eq!(replay["violations"][0]["message"], "expected http_attempts = 3; got 4");

    let report = folder.json("redloop run 'no retries.toml' --seeds 40 --out 'my cases'", 1);
    let failure = &report["scenarios"][0]["failures"][0];
    assert_eq!([&failure["invariant"], &failure["seed"]], [&json!("meets-expectations"), &replay["seed"]]);
    assert_eq!(folder.json("redloop run 'my cases'", 1)["runs"], 1);
    assert!(folder.0.path().join(failure["case"].as_str().unwrap()).is_file());
}

#[test]
fn junit_has_a_case_for_each_scenario_and_keeps_text_as_text() {
    let scenario = "[[model]]\nreplies = [{ text = \"<b>]]>\\u001b[31m\" }]\n[expect]\noutcome = 'failed'";
    let folder = Folder::with(&[("a&b.toml", scenario)]);
    let xml = folder.run("redloop run a&b.toml tool-budget --seeds 1 --format junit").stdout;
    assert!(xml.contains(r#"tests="2""#) && xml.contains(r#"failures="1""#) && xml.contains("a&amp;b"), "{xml}");
    assert!(!xml.contains("<b>") && !folder.run("redloop replay a&b.toml").stdout.contains('\u{1b}'));
}

#[test]
fn a_typo_is_bad_input_with_its_line_and_a_suggestion() {
    let folder = Folder::with(&[("typo.toml", &NO_RETRIES.replace("http_attempts", "http_atempts"))]);
    let ran = folder.run("redloop run typo.toml");
    assert_eq!((ran.status, &*ran.stdout), (2, ""));
    assert!(
        ran.stderr.contains("typo.toml:11:1") && ran.stderr.contains("did you mean `http_attempts`?"),
        "{}",
        ran.stderr
    );
    assert!(folder.run("redloop run tool-budgt").stderr.contains("did you mean `tool-budget`?"));
}

#[test]
fn evaluating_nothing_is_never_green() {
    let folder = Folder::with(&[("empty.txt", "")]);
    for line in [
        "redloop run .",
        "redloop run --seeds 0",
        "redloop run --for 0s",
        "redloop run tool-budget --seeds 1 --shard 2/2",
    ] {
        assert_eq!(folder.json(line, 1)["runs"], 0, "{line}");
    }
    for line in ["redloop run --shard 0/2", "redloop run --jobs 0", "redloop run empty.txt", "redloop replay ."] {
        assert_eq!(folder.run(line).status, 2, "{line}");
    }
}

#[test]
fn an_unwritable_out_folder_is_the_labs_failure_and_names_the_violation() {
    let folder = Folder::with(&[("red.toml", "expect.model_calls = 99"), ("taken", "")]);
    let ran = folder.run("redloop run red.toml --seeds 1 --out taken");
    assert_eq!(ran.status, 3);
    assert!(ran.stderr.starts_with("error: red broke meets-expectations, but taken/"), "{}", ran.stderr);
}

#[test]
fn shards_merge_to_the_whole_sweep_and_a_missing_one_is_red() {
    let folder = Folder::with(&[("no-retries.toml", NO_RETRIES)]);
    let sweep = |shard: &str| {
        folder.run(&format!("redloop run no-retries.toml tool-budget --seeds 30 --shard {shard} --format json")).stdout
    };
    for (name, shard) in [("a.json", "1/2"), ("b.json", "2/2"), ("whole.json", "1/1")] {
        std::fs::write(folder.0.path().join(name), sweep(shard)).unwrap();
    }
    assert_eq!(folder.json("redloop run --merge b.json a.json", 1), folder.json("redloop run --merge whole.json", 1));
    assert_eq!(folder.json("redloop run --merge b.json", 1)["missing_shards"], json!(["1/2"]));
    for reports in ["a.json a.json", "a.json whole.json", "no-retries.toml"] {
        assert_eq!(folder.run(&format!("redloop run --merge {reports}")).status, 2, "{reports}");
    }

    std::fs::write(folder.0.path().join("green.json"), folder.json("redloop run tool-budget --seeds 1", 0).to_string())
        .unwrap();
    assert_eq!(
        ["", "--require-coverage"].map(|flag| folder.run(&format!("redloop run --merge green.json {flag}")).status),
        [0, 1]
    );
}

#[test]
fn a_candidate_gates_nothing_until_it_has_a_reviewer_and_an_expectation() {
    let runs = |text: &str| {
        let folder = Folder::with(&[("seen.toml", &format!("candidate = true\n{text}"))]);
        let ran = folder.run("redloop run seen.toml --seeds 2 --format json");
        (ran.status, serde_json::from_str::<Value>(&ran.stdout).unwrap()["runs"].clone())
    };
    for unreviewed in
        ["expect.outcome = 'success'", "reviewed_by = ' '\nexpect.outcome = 'success'", "reviewed_by = 'qa'"]
    {
        assert_eq!(runs(unreviewed), (1, json!(0)));
    }
    assert_eq!(runs("reviewed_by = 'qa'\nexpect.outcome = 'success'"), (0, json!(2)));
}

#[test]
fn completions_know_the_options() {
    assert!(Folder::with(&[]).run("redloop completions bash").stdout.contains("--require-coverage"));
}
