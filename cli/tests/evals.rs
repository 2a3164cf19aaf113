//! `redloop evals` from a trace to a gate, against `redloop serve`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

struct Project(TempDir);

struct Provider(Child);

impl Drop for Provider {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

impl Project {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_redloop"));
        command.current_dir(&self.0).args(line.split(' ')).env_remove("REDLOOP_API_KEY");
        command
    }

    /// The exit status, and what was printed.
    fn run(&self, line: &str) -> (i32, String) {
        let output = self.command(line).output().unwrap();
        let printed = if output.stdout.is_empty() { output.stderr } else { output.stdout };
        (output.status.code().unwrap(), String::from_utf8(printed).unwrap())
    }

    fn json(&self, line: &str) -> (i32, Value) {
        let (status, printed) = self.run(&format!("{line} --format json"));
        (status, serde_json::from_str(&printed).expect(&printed))
    }

    fn write(&self, name: &str, text: impl ToString) {
        fs::write(self.0.path().join(name), text.to_string()).unwrap();
    }

    fn serve(&self, scenario: &str) -> (Provider, String) {
        let mut child = self
            .command(&format!("serve {scenario} --port 0"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let url = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        (Provider(child), url)
    }
}

#[test]
fn a_trace_gates_nothing_until_it_is_reviewed() {
    let project = Project::new();
    project.write("paris.toml", "turns = [{ say = 'Which city?' }]\nmodel = [{ replies = [{ text = 'Paris' }] }]");
    project.write("trace.json", project.json("replay paris.toml --seed 0").1);
    let (_provider, url) = project.serve("paris.toml");
    let gate = format!("evals run --url {url}/v1 --model any");

    for name in ["right", "wrong"] {
        assert_eq!(
            project.run(&format!("evals extract trace.json --name {name}")),
            (0, format!("evals/candidates/{name}.toml\n"))
        );
    }
    let candidate = &project.json("evals list").1["candidates"]["right"];
    assert_eq!((&candidate["prompt"], &candidate["observed"]), (&json!("Which city?"), &json!("Paris")));
    let (status, printed) = project.run(&gate);
    assert!(status == 1 && printed.contains("nothing was evaluated"), "{printed}");

    assert_eq!(project.run("evals review right --by ada --contains Paris").0, 0);
    for protocol in ["chat", "messages"] {
        let green = "passed         right\ngreen: 1 passed, 0 failed, 0 indeterminate, 0 unreviewed\n";
        assert_eq!(project.run(&format!("{gate} --protocol {protocol}")), (0, green.to_owned()));
    }

    assert_eq!(project.run("evals review wrong --by ada --overlap Lyon").0, 0);
    let (status, report) = project.json(&gate);
    assert_eq!(
        (status, &report["verdict"], &report["passed"], &report["failed"]),
        (1, &json!("fail"), &json!(1), &json!(1))
    );
}

#[test]
fn a_stored_conversation_is_a_trace() {
    let project = Project::new();
    project
        .write("talk.json", format!("\u{feff}{}\r\n", json!({"version": 1, "id": "c", "messages": [{"user": "Hi"}]})));
    assert_eq!(project.run("evals extract talk.json --name hi").0, 0);
    assert_eq!(project.json("evals list").1["candidates"]["hi"]["prompt"], "Hi");
}

#[test]
fn bad_input_is_named_and_exits_2() {
    let project = Project::new();
    project.write("cut.json", "{\"events\": [");
    for (line, cause) in [
        ("evals extract cut.json --name a", "cut.json: EOF while parsing a list at line 1"),
        ("evals extract missing.db --conversation c --name a", "missing.db: No such file"),
        ("evals review missing --by ada --contains a", "missing.toml: No such file"),
        ("evals run --url localhost --model any", "is not a URL"),
    ] {
        let (status, printed) = project.run(line);
        assert!(status == 2 && printed.contains(cause), "{line}: {printed}");
    }
    assert_eq!(fs::read_dir(&project.0).unwrap().count(), 1);
}
