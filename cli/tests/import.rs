//! `redloop import`, through the real binary.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

fn redloop(folder: &Path, arguments: &[&str]) -> (Option<i32>, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_redloop")).current_dir(folder).args(arguments).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// An agent that sends a refused request twice.
fn recording() -> String {
    let request = json!({"model": "m", "messages": [{"role": "user", "content": "Refund order 7."}]});
    let entry = json!({
        "request": {"path": "/v1/chat/completions", "body": request},
        "response": {"status": 400, "body": {"error": {"code": "context_length_exceeded", "message": "Too long."}}},
    });
    format!("{entry}\n{entry}\n")
}

#[test]
fn a_recording_is_judged_and_saved_as_a_candidate_that_replays() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("night.jsonl"), recording()).unwrap();
    let (status, report, _) = redloop(folder.path(), &["import", "night.jsonl", "--format", "json"]);
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!((status, &report["scenario"]), (Some(1), &json!("redloop-out/night.toml")));
    assert_eq!(report["violations"][0]["entry"], 2);
    assert_eq!(report["violations"][0]["invariant"], "permanent-errors-are-not-retried");

    let saved = folder.path().join("redloop-out/night.toml");
    assert!(fs::read_to_string(&saved).unwrap().contains("\ncandidate = true\nreviewed_by = \"\"\n"));
    let (status, timeline, _) = redloop(folder.path(), &["replay", "redloop-out/night.toml"]);
    assert_eq!(status, Some(0), "the harness does not resend it:\n{timeline}");
    assert!(timeline.contains("context-overflow"), "{timeline}");

    fs::write(&saved, "reviewed").unwrap();
    let (status, _, refusal) = redloop(folder.path(), &["import", "night.jsonl"]);
    assert_eq!((status, fs::read_to_string(&saved).unwrap().as_str()), (Some(2), "reviewed"), "{refusal}");
}

#[test]
fn a_cut_recording_is_bad_input_and_saves_nothing() {
    let (folder, whole) = (tempfile::tempdir().unwrap(), recording());
    fs::write(folder.path().join("cut.jsonl"), &whole[..whole.len() - 20]).unwrap();
    let (status, _, refusal) = redloop(folder.path(), &["import", "cut.jsonl"]);
    assert_eq!((status, &*refusal), (Some(2), "error: cannot import cut.jsonl: entry 2: the file is cut short\n"));
    assert!(!folder.path().join("redloop-out").exists());
}
