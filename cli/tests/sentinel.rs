//! `redloop sentinel` through the binary. `.ci/checks/sentinel` covers `watch` on real tmux.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

const TURN: &str = "❯ go on\r\n  ⎿  \x1b[31mAPI Error: The mill declines this grain.\x1b[0m\r\n\r\n";

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        fs::write(folder.path().join(name), contents).unwrap();
    }
    folder
}

/// The exit status, and stdout followed by stderr.
fn sentinel(folder: &TempDir, arguments: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_redloop"));
    let output = command.arg("sentinel").args(arguments.split(' ')).current_dir(folder).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn classify_prints_the_kind_and_exits_0() {
    let folder = folder(&[
        ("twice", TURN.repeat(2).as_bytes()),
        ("thrice", format!("\u{feff}{}", TURN.repeat(3)).as_bytes()),
        ("running", format!("{}❯ and now?\n", TURN.repeat(3)).as_bytes()),
        ("mill.toml", b"[[families]]\nkind = 'mill'\nsignatures = ['declines this grain']\nrepeats = 2"),
    ]);
    assert_eq!(sentinel(&folder, "classify twice"), (0, "none\n".into()));
    assert_eq!(sentinel(&folder, "classify thrice"), (0, "repeated-failure\n".into()));
    assert_eq!(sentinel(&folder, "classify running"), (0, "none\n".into()));
    assert_eq!(sentinel(&folder, "classify -"), (0, "none\n".into()));
    let (status, report) = sentinel(&folder, "classify twice --config mill.toml --format json");
    let expected = serde_json::json!({"busy": false, "failures": 2, "kind": "mill"});
    assert_eq!((status, serde_json::from_str(&report).ok()), (0, Some(expected)));
}

#[test]
fn patch_notes_appends_once() {
    let folder = folder(&[("CLAUDE.md", b"# Notes\n")]);
    assert_eq!(sentinel(&folder, "patch-notes CLAUDE.md"), (0, "CLAUDE.md now has the section on wedges\n".into()));
    assert_eq!(sentinel(&folder, "patch-notes CLAUDE.md --format json"), (0, "{\"appended\":false}\n".into()));
}

#[test]
fn a_failure_names_its_file_and_has_its_status() {
    let folder = folder(&[
        ("utf-16", b"\xff\xfeo\x27 \x00"),
        ("empty.toml", b""),
        ("typo.toml", b"recovery = 'alive'"),
        ("no-tmux.toml", b"tmux = ['no-such-tmux']\n[sessions.ada]\nfresh = ['a']\nresume = ['b']"),
    ]);
    for (arguments, expected, cause) in [
        ("classify missing", 2, "error: missing: "),
        ("classify utf-16", 2, "utf-16: a capture must be UTF-8"),
        ("patch-notes missing", 2, "error: missing: "),
        ("watch", 2, "error: sentinel.toml: "),
        ("watch empty.toml", 2, "empty.toml: there is nothing to watch"),
        ("watch typo.toml", 2, "line 1"),
        ("watch no-tmux.toml", 3, "error: no-such-tmux: "),
    ] {
        let (status, output) = sentinel(&folder, arguments);
        assert!(status == expected && output.contains(cause), "{arguments}: {status} {output}");
    }
}
