//! `redloop run -- COMMAND`, against small agents in bash that misbehave as processes.

#![expect(clippy::disallowed_methods, reason = "these tests wait for real processes")]

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

/// `post PATH BODY` leaves the answer in `$reply`, and fails unless it is a 200.
const PRELUDE: &str = r#"
post() {
    exec 3<>"/dev/tcp/127.0.0.1/${REDLOOP_URL##*:}" || exit 9
    printf 'POST %s HTTP/1.0\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s' \
        "$1" "$OPENAI_API_KEY" "${#2}" "$2" >&3
    IFS= read -r -d '' reply <&3
    [[ $reply == 'HTTP/1.0 200'* ]]
}
ask() { post /v1/chat/completions '{"model":"m","messages":[{"role":"user","content":"Hello"}]}'; }
"#;

struct Project(TempDir);

impl Project {
    fn with_agent(script: &str) -> Self {
        let project = Self(TempDir::new().unwrap());
        project.write("agent.sh", &format!("{PRELUDE}{script}"));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn lines(&self, name: &str) -> Vec<String> {
        fs::read_to_string(self.path(name)).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    fn redloop(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_redloop"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command
    }

    /// Runs redloop on the agent, and gives stdout and then stderr.
    fn expect(&self, status: i32, arguments: &str) -> String {
        text(status, self.redloop(&format!("{arguments} -- bash agent.sh")).output().unwrap())
    }

    fn json(&self, status: i32, arguments: &str) -> Value {
        serde_json::from_str(&self.expect(status, &format!("{arguments} --format json"))).unwrap()
    }

    /// Waits for each process in the file `pids` to end.
    fn assert_none_is_left(&self, count: usize) {
        let pids = self.lines("pids");
        assert_eq!(pids.len(), count);
        wait_until("the agent's processes have ended", || {
            let states = Command::new("ps").args(["-o", "stat=", "-p", &pids.join(",")]).output().unwrap().stdout;
            String::from_utf8(states).unwrap().lines().all(|state| state.trim().starts_with('Z'))
        });
    }
}

fn text(status: i32, output: Output) -> String {
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let pause = || std::thread::sleep(Duration::from_millis(10));
    assert!((0..3000).map(|_| pause()).any(|()| holds()), "gave up waiting until {what}");
}

#[test]
fn a_missing_command_is_bad_usage() {
    let output = Project::with_agent("").redloop("run -- ./no-such-agent").output().unwrap();
    assert_eq!(text(2, output), "error: cannot start \"./no-such-agent\": No such file or directory (os error 2)\n");
}

#[test]
fn a_command_is_not_held_to_what_only_the_harness_was_set_up_for() {
    let project = Project::with_agent("ask");
    project.write("own.toml", "expect.model_calls = 1\nagent.expect.model_calls = 7");
    project.write("unseen.toml", "faults = [{ kind = 'fatal-failure', at = 'tool' }]\nexpect.outcome = 'failed'");
    assert_eq!(project.json(0, "run own.toml unseen.toml")["runs"], 4);
    assert!(text(1, project.redloop("replay own.toml").output().unwrap()).contains("meets-expectations"));
    assert_eq!(
        project.expect(2, "run denied-then-resubmitted"),
        "error: denied-then-resubmitted tests approvals, which redloop cannot see in this agent\n"
    );
}

#[test]
fn what_a_scenario_forbids_is_forbidden_even_if_its_fault_cannot_strike() {
    let project = Project::with_agent("ask; ask");
    let rule = "[[expect.rules]]\neach.event = 'request'";
    for (expect, status) in [
        ("expect.never_sent = ['messages']", 1),
        (&format!("{rule}\nnever_after.event = 'request'"), 1),
        (&format!("{rule}\nat_most_once = true"), 1),
        (&format!("{rule}\ncount = 9\nonly_after = {{ event = 'request', containing = 'failed' }}"), 0),
    ] {
        project.write("unseen.toml", &format!("faults = [{{ kind = 'fatal-failure', at = 'tool' }}]\n{expect}"));
        let report = project.expect(status, "run unseen.toml any-no-faults --seeds 1");
        assert_eq!(report.contains("meets-expectations") || report.contains("follows-rules"), status == 1, "{report}");
    }
}

#[test]
fn a_command_that_sends_nothing_is_red_with_its_own_error() {
    let report = Project::with_agent("echo 'ImportError: no langchain' >&2; echo '  bye' >&2; exit 4").expect(1, "run");
    assert!(report.contains("no request arrived"), "{report}");
    assert!(report.contains("exit status: 4: ImportError: no langchain"), "{report}");
    assert!(report.contains("OPENAI_BASE_URL"), "{report}");
}

#[test]
fn a_command_that_never_speaks_is_ended_at_the_time_cap() {
    let project = Project::with_agent("exec sleep 600");
    assert!(project.expect(1, "run --time-cap 200ms").contains("no request arrived"));
}

#[test]
fn a_forked_child_neither_delays_the_run_nor_outlives_it() {
    let project = Project::with_agent("sleep 600 & echo $! >>pids; ask");
    assert_eq!(project.json(0, "run any-no-faults")["runs"], 2);
    project.assert_none_is_left(2);
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_that_leaves_its_process_group_does_not_outlive_the_sweep() {
    let project = Project::with_agent(
        "setsid bash -c 'echo $$ >>pids; exec sleep 600' >/dev/null 2>&1 & until [ -s pids ]; do sleep 0.01; done; ask",
    );
    assert_eq!(project.json(0, "run any-no-faults --seeds 1")["runs"], 1);
    project.assert_none_is_left(1);
}

#[test]
fn a_runaway_is_ended_at_the_cap_with_its_children() {
    let project = Project::with_agent("sleep 600 & printf '%s\\n' $! $$ >>pids; while :; do ask; done");
    let replay = project.json(1, "replay any-no-faults");
    assert_eq!(replay["violations"][0]["invariant"], "no-runaway");
    assert_eq!(replay["counts"]["model_calls"], 150);
    project.assert_none_is_left(2);
}

#[test]
fn only_the_end_of_a_flood_is_kept() {
    let project = Project::with_agent("yes | head -c 20000000 >&2; yes | head -c 20000000; ask; echo Done");
    let replay = project.json(0, "replay any-no-faults");
    let answer = replay["events"].as_array().unwrap().last().unwrap()["text"].as_str().unwrap();
    assert!(answer.ends_with("y\nDone") && answer.len() <= 64 << 10, "{} bytes", answer.len());
}

#[test]
fn ctrl_c_leaves_no_process_behind() {
    let project = Project::with_agent("trap '' INT TERM; ask; sleep 600 & printf '%s\\n' $! $$ >>pids; wait");
    let redloop = project.redloop("run any-no-faults -- bash agent.sh").stdout(Stdio::piped()).spawn().unwrap();
    wait_until("both runs have begun", || project.lines("pids").len() == 4);
    assert!(Command::new("bash").args(["-c", &format!("kill -INT {}", redloop.id())]).status().unwrap().success());
    assert!(text(3, redloop.wait_with_output().unwrap()).contains("interrupted"));
    project.assert_none_is_left(4);
}

#[test]
fn real_keys_reach_neither_the_agent_nor_the_report() {
    let project = Project::with_agent("env >environment; ask; exit 1");
    let keys = [
        ("OPENAI_API_KEY", "sk-proj-real"),
        ("ANTHROPIC_AUTH_TOKEN", "real-0123456789"),
        ("GEMINI_API_KEY", "AIza-real-0123456789"),
        ("AWS_SECRET_ACCESS_KEY", "real/0123456789"),
        ("UNTELLING", "sk-ant-real"),
    ];
    let settings = [("TOKEN_LIMIT", "4096"), ("TOKEN_URL", "http://localhost/token"), ("KEY_FILE", "keys/dev.pem")];
    let mut redloop =
        project.redloop("run any-no-faults --seeds 1 -- bash agent.sh --api-key=real-key real/0123456789");
    let report = text(1, redloop.env_clear().env("PATH", "/usr/bin:/bin").envs(keys).envs(settings).output().unwrap());
    let environment = project.lines("environment");
    let expected = keys.map(|(name, _)| (name, "sk-redloop-dummy")).into_iter().chain(settings);
    for (name, value) in expected.chain([("LANGSMITH_TRACING", "false")]) {
        assert!(environment.contains(&format!("{name}={value}")), "{name} in {environment:?}");
    }
    assert!(report.contains("agent.sh '--api-key=sk-redloop-dummy' sk-redloop-dummy\n"), "{report}");
}

#[test]
fn a_failure_that_does_not_repeat_is_red_and_flaky() {
    let project = Project::with_agent("ask; ! mkdir first-time");
    let failure = &project.json(1, "run any-no-faults --seeds 1")["scenarios"][0]["failures"][0];
    assert_eq!((&failure["invariant"], &failure["flaky"]), (&json!("succeeds-without-faults"), &json!(true)));
}

#[test]
fn an_accepted_finding_is_shown_and_the_rest_still_gates() {
    let project = Project::with_agent("ask || ask; exit 0");
    project.write("redloop.toml", "[[accept]]\ninvariant = 'no-false-success'\nreason = 'We read stdout.'\n");
    assert!(project.expect(0, "run any-server-error").contains("We read stdout."));
    let scenario = &project.json(1, "run any-bad-request")["scenarios"][0];
    assert_eq!(scenario["accepted"][0]["invariant"], "no-false-success");
    assert_eq!(scenario["failures"].as_array().unwrap().len(), 1);
    assert_eq!(scenario["failures"][0]["invariant"], "permanent-errors-are-not-retried");
}

#[test]
fn junit_has_a_case_for_each_scenario_and_a_replay_command_that_works() {
    let project = Project::with_agent("ask; exit 0");
    let report = project.expect(1, "run any-no-faults any-server-error --format junit");
    assert_eq!((report.matches("<testcase ").count(), report.matches("<failure ").count()), (2, 1), "{report}");
    let (_, replay) = report.split_once("replay: redloop ").unwrap();
    let replay = project.redloop(replay.lines().next().unwrap()).output().unwrap();
    assert!(text(1, replay).contains("no-false-success"));
}

#[test]
fn one_worker_serves_every_run_and_its_tools_stay_observed() {
    let project = Project::with_agent(
        r#"echo $$ >>pids; post /tools null; post /worker/next null
        while :; do ask; post /worker/next '{"ok":true}'; done"#,
    );
    project.write("first.toml", "version = 1");
    project.write("second.toml", "expect = { effects = 0 }");
    let report = project.json(0, "run first.toml second.toml --seeds 3 --jobs 1");
    assert_eq!((&report["runs"], &report["scenarios"][1]["not_observed"]), (&json!(6), &json!([])));
    project.assert_none_is_left(1);
}

#[test]
fn a_tool_that_commits_after_its_cancelled_turn_counts_in_that_run() {
    let project = Project::with_agent(
        r#"trap : INT; post /worker/next null; ask; post /tools/refund/start {}
        (sleep 0.3; post /tools/refund/finish '{"ticket":1,"ok":true}') &
        post /worker/next '{"ok":false}'"#,
    );
    project.write("late.toml", "faults = [{ kind = 'cancel', at = 'tool 1' }]");
    let replay = project.json(0, "replay late.toml");
    assert_eq!((&replay["outcome"], &replay["counts"]["effects"]), (&json!("cancelled"), &json!(1)));
}
