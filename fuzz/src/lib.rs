//! Each function gives any bytes to one parser, through the public API, and panics if that goes wrong.

use std::io::{self, Cursor};
use std::sync::Arc;
use std::time::SystemTime;

use redloop_harness::sentinel::{Classifier, Observation};
use redloop_harness::{Agent, BoxFuture, CancellationToken, Connector, Conversation, Endpoint, Io, Model, Protocol};
use redloop_sim::trace::{EventKind, Halt};
use redloop_sim::{Circumstances, Imported, Lab, Scenario, Subject, Turn};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

/// A scenario file. One that is accepted reads back as it is written.
pub fn scenario(bytes: &[u8]) {
    if let Ok(scenario) = Scenario::parse("fuzzed", "", &String::from_utf8_lossy(bytes)) {
        let written = scenario.to_toml();
        assert_eq!(Scenario::parse("fuzzed", "", &written).expect("it was accepted before").to_toml(), written);
    }
}

/// A request body with its tools' schemas, on each protocol.
pub fn request(bytes: &[u8]) {
    let body = hyper::body::Bytes::copy_from_slice(bytes);
    let agent = move |turn: Turn| {
        let body = body.clone();
        async move {
            for path in ["chat/completions", "responses", "messages"] {
                let request = hyper::Request::post(format!("{}/v1/{path}", turn.session.provider_url()))
                    .header("authorization", "Bearer any")
                    .header("x-api-key", "any")
                    .header("anthropic-version", "2023-06-01");
                let request = request.body(body.clone()).expect("the head is valid");
                turn.session.send(request).await.expect("every request is answered");
            }
            Ok::<_, String>(String::new())
        }
    };
    let run = Lab::new(Subject::from_fn(agent)).run(&Arc::default(), bytes.len() as u64);
    for event in run.map(|run| run.trace.events).unwrap_or_default() {
        assert!(!matches!(event.kind, EventKind::Halted(Halt::Panic { .. })), "{event:?}");
    }
}

/// A provider's reply to the harness, on each protocol, streamed and not.
pub fn reply(bytes: &[u8]) {
    let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", bytes.len());
    let provider = Arc::new(Canned([head.as_bytes(), bytes].concat()));
    let endpoint = Endpoint::new("http://provider", provider).expect("the URL is valid");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().expect("it needs no I/O");
    for (protocol, stream) in [Protocol::Chat, Protocol::Messages].into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let mut model = Model::new(endpoint.clone(), protocol, "any", "any").expect("the key is valid");
        model.stream = stream;
        let mut agent = Agent::new(model, Arc::new(|| SystemTime::UNIX_EPOCH));
        (agent.retry.retries, agent.limits.max_rounds) = (0, 1);
        _ = runtime.block_on(agent.send(&mut Conversation::new("fuzzed"), "Hello", &CancellationToken::new()));
    }
}

/// A recording of provider traffic.
pub fn recording(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().expect("there is a temporary folder");
    std::fs::write(&file, bytes).expect("it can be written");
    _ = Imported::read(file.path(), Circumstances::default()).map(|imported| imported.to_string());
}

/// A terminal capture.
pub fn pane(bytes: &[u8]) {
    Classifier::default().classify(&Observation::Pane(String::from_utf8_lossy(bytes).into_owned()));
}

/// Answers the first request of each connection with these bytes.
struct Canned(Vec<u8>);

impl Connector for Canned {
    fn connect<'a>(&'a self, _host: &'a str, _port: u16) -> BoxFuture<'a, io::Result<Box<dyn Io>>> {
        let ((near, mut far), mut answer) = (tokio::io::duplex(1 << 20), Cursor::new(self.0.clone()));
        tokio::spawn(async move {
            far.read_u8().await?;
            far.write_all_buf(&mut answer).await
        });
        Box::pin(async { Ok(Box::new(near) as Box<dyn Io>) })
    }
}
