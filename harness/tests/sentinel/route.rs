use std::cell::RefCell;
use std::io;
use std::time::{Duration, SystemTime};

use futures_util::future::{join, join_all};
use redloop_harness::sentinel::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

const HEAD: &str = "POST /sessions/refresh HTTP/1.1\r\nAuthorization: Bearer open-sesame";
const FRESH: &str = r#"{"sessionName":"ada","fresh":true}"#;

struct Machine {
    started: Instant,
    acts: RefCell<Vec<String>>,
    refreshes: RefCell<Vec<SystemTime>>,
}

impl Machine {
    fn act(&self, act: String) -> io::Result<()> {
        self.acts.borrow_mut().push(act);
        Ok(())
    }
}

impl Sessions for &Machine {
    fn list(&self) -> Vec<SessionName> {
        vec!["ada".to_owned().try_into().unwrap()]
    }
    async fn observe(&self, _: &SessionName) -> io::Result<Option<Observation>> {
        Ok(Some(Observation::Receipts(Vec::new())))
    }
    async fn kill(&self, _: &SessionName) -> io::Result<()> {
        self.act(format!("kill at {:?}", self.started.elapsed()))
    }
    async fn clear_resume(&self, _: &SessionName) -> io::Result<()> {
        self.act("clear".into())
    }
    async fn spawn(&self, _: &SessionName, follow_up: Option<&str>) -> io::Result<()> {
        self.act(format!("spawn {}", follow_up.unwrap_or("silently")))
    }
}

impl Records for &Machine {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.started.elapsed()
    }
    fn audit(&self, _: &Event) {}
    async fn escalate(&self, _: &Event) -> io::Result<()> {
        self.act("escalate".into())
    }
    fn refreshes(&self, _: &SessionName) -> Vec<SystemTime> {
        self.refreshes.borrow().clone()
    }
    fn save_refreshes(&self, _: &SessionName, times: Vec<SystemTime>) -> io::Result<()> {
        self.refreshes.replace(times);
        Ok(())
    }
}

type Route<'a> = RefreshRoute<'a, &'a Machine, &'a Machine>;

/// Runs `callers` against a sentinel, stops it, and returns what it did to the session.
async fn acts(callers: impl AsyncFnOnce(&Route<'_>)) -> Vec<String> {
    let machine = Machine { started: Instant::now(), acts: RefCell::default(), refreshes: RefCell::default() };
    let sentinel = Sentinel::new(Policy::default(), Classifier::default(), &machine, &machine);
    let (route, stop) = (RefreshRoute::new(&sentinel, "open-sesame"), CancellationToken::new());
    let calling = async {
        callers(&route).await;
        stop.cancel();
    };
    tokio::time::timeout(Duration::from_secs(3600), join(sentinel.run(&stop), calling)).await.unwrap();
    assert_eq!(status(&route, HEAD, FRESH).await, 503, "a stopped sentinel promises nothing");
    machine.acts.take()
}

async fn send(route: &Route<'_>, request: String) -> String {
    let (mut client, server) = tokio::io::duplex(4096);
    let calling = async move {
        client.write_all(request.as_bytes()).await.unwrap();
        client.shutdown().await.unwrap();
        let mut reply = String::new();
        client.read_to_string(&mut reply).await.unwrap();
        reply
    };
    join(route.serve(server), calling).await.1
}

async fn call(route: &Route<'_>, head: &str, body: &str) -> String {
    send(route, format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len())).await
}

async fn status(route: &Route<'_>, head: &str, body: &str) -> u16 {
    call(route, head, body).await[9..12].parse().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_bad_request_gets_its_status_and_kills_nothing() {
    let acts = acts(async |route| {
        let long = |length| format!(r#"{{"sessionName":"{}"}}"#, "a".repeat(length));
        let padded = |size| long(1) + &" ".repeat(size - long(1).len());
        for (expected, head, body) in [
            (401, "POST /sessions/refresh HTTP/1.1", FRESH),
            (401, &HEAD.replace("sesame", "sesamo"), FRESH),
            (401, &HEAD.replace("-sesame", ""), FRESH),
            (401, &HEAD.replace("Bearer", "Basic"), FRESH),
            (404, &HEAD.replace("/refresh", ""), FRESH),
            (405, &HEAD.replace("POST", "PUT"), FRESH),
            (400, HEAD, ""),
            (400, HEAD, r#"["ada",null,null,true]"#),
            (400, HEAD, r#"{"sessionName":"ada","fresh":"true"}"#),
            (400, HEAD, r#"{"sessionName":"ada","fresh":null}"#),
            (400, HEAD, r#"{"sessionName":"ada","Fresh":true}"#),
            (400, HEAD, r#"{"sessionName":"ada; ls"}"#),
            (400, HEAD, r#"{"sessionName":"ada","followUpPrompt":"\u0003"}"#),
            (400, HEAD, &long(0)),
            (400, HEAD, &long(201)),
            (404, HEAD, &long(200)),
            (404, &HEAD.replace("Bearer", "bearer"), r#"{"sessionName":"No_such-1"}"#),
            (404, HEAD, &padded(1 << 20)),
            (413, HEAD, &padded((1 << 20) + 1)),
            (413, HEAD, &padded(3 << 20)),
        ] {
            assert_eq!(status(route, head, body).await, expected, "{head} {body:.80}");
        }
        let cut = send(route, format!("{HEAD}\r\nContent-Length: 99\r\n\r\n{FRESH}")).await;
        assert!(cut.starts_with("HTTP/1.1 400"), "{cut}");
    });
    assert_eq!(acts.await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn the_reply_echoes_fresh_and_comes_before_the_kill() {
    let acts = acts(async |route| {
        assert!(call(route, HEAD, FRESH).await.contains(r#""fresh":true"#));
        sleep(Duration::from_secs(5)).await;
        let reply = call(route, HEAD, r#"{"sessionName":"ada","followUpPrompt":"go\non","reason":"test"}"#).await;
        assert!(reply.starts_with("HTTP/1.1 202") && reply.contains(r#""fresh":false"#), "{reply}");
    });
    assert_eq!(acts.await, ["kill at 1s", "clear", "spawn silently", "kill at 6s", "spawn go\non"]);
}

#[tokio::test(start_paused = true)]
async fn a_hundred_concurrent_refreshes_kill_once() {
    let acts = acts(async |route| {
        let caller = async |index: u64| {
            sleep(Duration::from_millis(index / 10)).await;
            status(route, HEAD, FRESH).await
        };
        let statuses = join_all((0..100).map(caller)).await;
        let count = |wanted| statuses.iter().filter(|&&status| status == wanted).count();
        assert_eq!((count(202), count(409)), (1, 99));
    });
    assert_eq!(acts.await, ["kill at 1s", "clear", "spawn silently"]);
}

#[tokio::test(start_paused = true)]
async fn the_sixth_refresh_in_ten_minutes_is_told_when_to_return() {
    let acts = acts(async |route| {
        for _ in 0..5 {
            assert_eq!(status(route, HEAD, FRESH).await, 202);
            sleep(Duration::from_secs(100)).await;
        }
        let reply = call(route, HEAD, FRESH).await;
        assert!(reply.starts_with("HTTP/1.1 429") && reply.contains("retry-after: 101\r\n"), "{reply}");
        sleep(Duration::from_secs(100)).await;
        assert_eq!(status(route, HEAD, FRESH).await, 202);
    });
    assert_eq!(acts.await.len(), 6 * 3);
}
