//! The adapter against a script that stands in for tmux. `.ci/checks/sentinel` runs it against the real one.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use redloop_harness::sentinel::tmux::{self, Config, FileRecords, TmuxSessions};
use redloop_harness::sentinel::{Policy, Recovery, RefreshRoute, Sentinel};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::sync::CancellationToken;

/// Logs each call that changes something, and each look at a new agent, which draws nothing at first.
/// The file `panes` exists while the session does.
const TMUX: &str = r#"
shift
case $1 in
list-panes) cat panes 2>/dev/null || { cat complaint >&2; exit 1; } ;;
capture-pane) cat screen; [ ! -e starting ] || { echo look >>calls; echo ready >screen; } ;;
*) (IFS='|'; echo "$*$(cat)") >>calls ;;
esac
case $1 in
kill-session) rm panes ;;
new-session) echo 0 >panes; : >screen; : >starting ;;
esac
"#;

const CONFIG: &str = r#"
tmux = ["sh", "tmux.sh"]
scan_every = "20ms"
confirm_window = "20ms"
escalate = ["sh", "-c", "echo $REDLOOP_SESSION $REDLOOP_KIND >>escalated; cat >>escalated"]
[sessions.ada]
fresh = ["agent"]
resume = ["agent", "--resume={conversation}", "a;"]
conversation_file = "id"
"#;

struct Machine(TempDir);

impl Machine {
    fn new(before: &str, after: &str) -> Self {
        let machine = Self(tempfile::Builder::new().prefix("#").tempdir().unwrap());
        machine.write("sentinel.toml", &format!("{before}\n{CONFIG}{after}"));
        let wedged = format!("❯ go on\n  ⎿  {}\n", crate::panes::THINKING);
        for (name, text) in [("tmux.sh", TMUX), ("panes", "0\n"), ("id", "c-1\n"), ("screen", &wedged)] {
            machine.write(name, text);
        }
        machine.write("complaint", "can't find session");
        machine
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        let folder = self.0.path().canonicalize().unwrap().to_string_lossy().replace('#', "##");
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default().replace(&folder, "FOLDER")
    }

    fn config(&self) -> io::Result<Config> {
        Config::load(&self.0.path().join("sentinel.toml"))
    }

    /// Runs a sentinel until it logs `last`, with one refresh if given. Returns that refresh's reply.
    async fn watch(&self, last: &'static str, request: Option<&str>) -> String {
        let stop = CancellationToken::new();
        let stopper = stop.clone();
        let sentinel = tmux::open(self.config().unwrap(), move |event, logged| {
            logged.unwrap();
            if serde_json::to_value(event).unwrap()["event"] == last {
                stopper.cancel();
            }
        });
        let sentinel = sentinel.unwrap();
        let reply = if let Some(body) = request { refresh(&sentinel, body).await } else { String::new() };
        tokio::time::timeout(Duration::from_secs(8), sentinel.run(&stop)).await.expect("the event never came");
        reply
    }

    fn events(&self) -> Vec<String> {
        let event = |line| serde_json::from_str::<Value>(line).unwrap()["event"].as_str().unwrap().to_owned();
        self.read("logs/sentinel-events.jsonl").lines().map(event).collect()
    }
}

async fn refresh(sentinel: &Sentinel<TmuxSessions, FileRecords>, body: &str) -> String {
    let ((mut client, server), mut reply) = (tokio::io::duplex(4096), String::new());
    let head = "POST /sessions/refresh HTTP/1.1\r\nAuthorization: Bearer t\r\nContent-Length";
    client.write_all(format!("{head}: {}\r\n\r\n{body}", body.len()).as_bytes()).await.unwrap();
    client.shutdown().await.unwrap();
    RefreshRoute::new(sentinel, "t").serve(server).await;
    client.read_to_string(&mut reply).await.unwrap();
    reply
}

#[tokio::test]
async fn the_default_escalates_and_kills_nothing() {
    let machine = Machine::new("", "");
    machine.watch("escalated", None).await;
    assert_eq!(machine.events(), ["suspected", "confirmed", "escalated"]);
    assert_eq!(machine.read("calls"), "");
    let logged = machine.read("logs/sentinel-events.jsonl");
    assert_eq!(machine.read("escalated"), format!("ada thinking-block-400\n{}\n", logged.lines().last().unwrap()));
}

#[tokio::test]
async fn a_wedge_in_receipts_is_respawned_fresh_and_the_receipts_are_put_aside() {
    let machine = Machine::new("recovery = 'live'", "receipts_file = 'turns'");
    let old = format!("{{\"message\":\"{}\",\"end\":\"answered\"}}\n", "é".repeat(3 << 20));
    machine.write("turns", &(old + &"{\"end\":\"refused\"}\r\n\r\n".repeat(2)));
    machine.watch("respawned", None).await;
    assert_eq!(machine.events(), ["suspected", "confirmed", "respawning", "respawned"]);
    assert_eq!(
        machine.read("calls"),
        "kill-session|-t|=ada\nnew-session|-d|-s|ada|-c|FOLDER|--|env|agent\nlook\nlook\nlook\n"
    );
    assert!(machine.read("turns").is_empty() && machine.read("turns.previous").contains("refused"));
}

#[tokio::test]
async fn a_reaped_session_is_resumed_by_a_later_sentinel() {
    let machine = Machine::new("recovery = 'live'\nreap_idle_after = '30ms'", "");
    machine.write("screen", "idle");
    machine.watch("reaping", None).await;
    fs::remove_file(machine.0.path().join("id")).unwrap();
    machine.watch("respawned", Some(r#"{"sessionName":"ada","followUpPrompt":" $(ls); C-c"}"#)).await;
    let calls = [
        "kill-session|-t|=ada",
        r"new-session|-d|-s|ada|-c|FOLDER|--|env|agent|--resume=c-1|a\;",
        "look",
        "look",
        "look",
        "load-buffer|-b|redloop-ada|- $(ls); C-c",
        "paste-buffer|-p|-d|-b|redloop-ada|-t|=ada:{start}.{top-left}",
        "send-keys|-t|=ada:{start}.{top-left}|Enter",
    ];
    assert_eq!(machine.read("calls").lines().collect::<Vec<_>>(), calls);
}

#[tokio::test]
async fn a_session_that_died_is_resumed_and_a_second_death_is_escalated() {
    let machine = Machine::new("", "");
    machine.write("panes", "1\n");
    machine.write("tmux.sh", &TMUX.replace("echo 0", "echo 1"));
    machine.watch("escalated", Some(r#"{"sessionName":"ada"}"#)).await;
    assert!(machine.read("escalated").contains("the agent exited at once"));

    let machine = Machine::new("", "");
    fs::remove_file(machine.0.path().join("panes")).unwrap();
    machine.write("tmux.sh", &TMUX.replace("echo 0", "echo 1"));
    machine.watch("escalated", Some(r#"{"sessionName":"ada"}"#)).await;
    assert_eq!(machine.read("calls"), "new-session|-d|-s|ada|-c|FOLDER|--|env|agent|--resume=c-1|a\\;\n");
}

#[tokio::test]
async fn a_reaped_session_that_someone_started_again_is_killed_and_resumes_its_new_conversation() {
    let machine = Machine::new("recovery = 'live'\nreap_idle_after = '30ms'", "");
    machine.write("screen", "idle");
    machine.watch("reaping", None).await;
    machine.write("panes", "0\n");
    machine.write("id", "c-2\n");
    machine.write("tmux.sh", &TMUX.replace("echo 0", "echo 1"));
    machine.watch("escalated", Some(r#"{"sessionName":"ada"}"#)).await;
    let calls = machine.read("calls");
    assert_eq!((calls.matches("kill-session").count(), calls.matches("--resume=c-2").count()), (2, 1), "{calls}");
}

#[tokio::test]
async fn a_refresh_that_cannot_be_recorded_is_refused() {
    let machine = Machine::new("", "");
    let sentinel = tmux::open(machine.config().unwrap(), |_, _| ()).unwrap();
    fs::remove_dir_all(machine.0.path().join("state")).unwrap();
    let reply = refresh(&sentinel, r#"{"sessionName":"ada"}"#).await;
    assert!(reply.starts_with("HTTP/1.1 503") && reply.contains("sentinel.json"), "{reply}");
}

#[test]
fn a_log_that_cannot_be_written_stops_the_sentinel_from_starting() {
    let machine = Machine::new("", "");
    machine.write("logs", "a file in the folder's place");
    let error = tmux::open(machine.config().unwrap(), |_, _| ()).err().unwrap().to_string();
    assert!(error.contains("sentinel-events.jsonl"), "{error}");
}

#[tokio::test]
async fn a_configured_family_is_watched_for() {
    let machine = Machine::new("", "[[families]]\nkind = 'mill'\nsignatures = ['no more grain']\nrepeats = 1");
    machine.write("screen", "❯ go on\n■ No more grain.\n");
    machine.watch("escalated", None).await;
    assert!(machine.read("escalated").starts_with("ada mill\n"));
}

#[tokio::test]
async fn other_panes_are_never_killed_and_the_rate_guard_outlasts_restarts() {
    let machine = Machine::new("recovery = 'live'", "");
    machine.write("panes", "0\n0\n");
    for _ in 0..5 {
        machine.watch("escalated", None).await;
    }
    assert_eq!(machine.read("escalated").matches("other panes").count(), 5);
    assert!(machine.watch("escalated", Some(r#"{"sessionName":"ada"}"#)).await.starts_with("HTTP/1.1 429"));
    assert_eq!(machine.read("escalated").matches("5 refreshes").count(), 1);
    assert_eq!(machine.read("calls"), "");
}

#[tokio::test]
async fn a_broken_tmux_is_reported_and_not_taken_for_a_missing_session() {
    let machine = Machine::new("", "");
    fs::remove_file(machine.0.path().join("panes")).unwrap();
    machine.write("complaint", "protocol version mismatch");
    machine.watch("unreadable", None).await;
    assert_eq!(machine.read("logs/sentinel-events.jsonl").matches("protocol version mismatch").count(), 1);
}

#[test]
fn state_is_refused_when_in_use_or_newer() {
    let machine = Machine::new("", "");
    let open = || tmux::open(machine.config().unwrap(), |_, _| ()).map_err(|error| error.to_string());
    let first = open();
    assert!(first.is_ok() && open().err().unwrap().contains("another sentinel"));

    let machine = Machine::new("", "");
    fs::create_dir(machine.0.path().join("state")).unwrap();
    machine.write("state/sentinel.json", r#"{"version":2}"#);
    let error = tmux::open(machine.config().unwrap(), |_, _| ()).err().unwrap().to_string();
    assert!(error.contains("sentinel.json") && error.contains("not version 2"), "{error}");
}

#[test]
fn a_child_that_has_yet_to_exec_does_not_keep_the_state_locked() {
    let machine = Machine::new("", "");
    let open = || tmux::open(machine.config().unwrap(), |_, _| ());
    let (first, (mut near, mut far)) = (open().unwrap(), std::os::unix::net::UnixStream::pair().unwrap());
    let mut child = std::process::Command::new("true");
    #[expect(unsafe_code, reason = "one write and one read are safe after a fork")]
    unsafe {
        child.pre_exec(move || far.write_all(b"!").and_then(|()| far.read_exact(&mut [0])));
    }
    let child = std::thread::spawn(move || child.status());
    near.read_exact(&mut [0]).unwrap();
    drop(first);
    let second = open();
    near.write_all(b"!").unwrap();
    assert!(child.join().unwrap().unwrap().success() && second.is_ok());
}

#[test]
fn a_config_has_safe_defaults() {
    let machine = Machine::new("", "");
    machine.write("sentinel.toml", "\u{feff}version = 1\r\n[api]\r\ntoken_file = 'token'\r\n");
    let config = machine.config().unwrap();
    let (scan_every, confirm_window) = (Duration::from_secs(20), Duration::from_secs(45));
    let policy = Policy { recovery: Recovery::DetectOnly, scan_every, confirm_window, reap_idle_after: None };
    assert_eq!(config.policy(), policy);

    for weak in ["fifteen-letters", "sixteen  letters"] {
        machine.write("token", weak);
        assert!(config.api().is_err());
    }
    machine.write("token", "\u{feff}sixteen--letters\r\n");
    let api = config.api().unwrap().unwrap();
    assert_eq!((api.listen.to_string().as_str(), api.token.as_str()), ("127.0.0.1:4747", "sixteen--letters"));
}

#[test]
fn a_bad_config_is_refused_with_its_file_and_cause() {
    let machine = Machine::new("", "");
    for (text, cause) in [
        ("version = 2", "not version 2"),
        ("\nrecovry = 'live'", "line 2"),
        ("scan_every = '0s'", "from 10ms"),
        ("confirm_window = '366days'", "to 365days"),
        ("escalate = []", "name of a program"),
        ("[sessions.'a.b']", "a session name"),
        ("[sessions.a]\nfresh = ['a']\nresume = ['{conversation}']", "needs a `conversation_file`"),
    ] {
        machine.write("sentinel.toml", text);
        let error = machine.config().unwrap_err().to_string();
        assert!(error.contains("sentinel.toml") && error.contains(cause), "{error}");
    }
    machine.write("sentinel.toml", "confirm_window = '365days'\n[sessions.a]\nfresh = ['a']\nresume = ['b']");
    assert!(machine.config().is_ok());
    assert!(Config::load(Path::new("no-such.toml")).is_err());
}
