//! `redloop sentinel watch`.

use std::io;
use std::path::Path;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use redloop_harness::CancellationToken;
use redloop_harness::sentinel::tmux::{self, Api, Config, FileRecords, TmuxSessions};
use redloop_harness::sentinel::{Event, RefreshRoute, Sentinel, Sessions};
use redloop_sim::{InputError, LabError};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::interrupt;
use crate::output::{Format, note};

const CONNECTIONS_MAX: usize = 256;

pub(super) fn run(path: &Path, format: Format) -> Result<(), LabError> {
    let config = Config::load(path).map_err(InputError::new)?;
    if config.session_names().is_empty() {
        let cause = format!("{}: there is nothing to watch; add a [sessions.NAME] table", path.display());
        return Err(InputError::new(cause).into());
    }
    let api = config.api().map_err(InputError::new)?;
    interrupt::runtime()?.block_on(watch(config, api, format)).map_err(|error| LabError::Unable(error.to_string()))
}

async fn watch(config: Config, api: Option<Api>, format: Format) -> io::Result<()> {
    let (names, recovery) = (config.session_names(), json!(config.policy().recovery));
    let sentinel = tmux::open(config, move |event, logged| {
        report(event, format);
        if let Err(error) = logged {
            note(format_args!("error: that event is not in the audit log: {error}"));
        }
    })?;
    let stop = CancellationToken::new();
    let stopping = stop_signal()?;
    let api = match api {
        Some(api) => Some((bind(&api).await?, api.token)),
        None => None,
    };
    for name in names {
        // Shows at once a misspelt name, the wrong socket, or a machine without tmux.
        let state = match sentinel.sessions().observe(&name).await {
            Ok(Some(_)) => String::new(),
            Ok(None) => ", which is not running".into(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(error),
            Err(error) => format!(", which is unreadable: {error}"),
        };
        note(format_args!("watching {name}{state} (recovery = {recovery})"));
    }
    let until_stopped = async {
        tokio::select! {
            () = stopping => stop.cancel(),
            () = serve(&sentinel, api) => {}
        }
    };
    tokio::join!(sentinel.run(&stop), until_stopped);
    Ok(())
}

async fn bind(api: &Api) -> io::Result<TcpListener> {
    let listener = TcpListener::bind(api.listen).await;
    let listener = listener.map_err(|error| io::Error::other(format!("cannot listen on {}: {error}", api.listen)))?;
    note(format_args!("listening on http://{}", listener.local_addr()?));
    Ok(listener)
}

/// Never returns.
async fn serve(sentinel: &Sentinel<TmuxSessions, FileRecords>, api: Option<(TcpListener, String)>) {
    let Some((listener, token)) = &api else { return std::future::pending().await };
    let route = RefreshRoute::new(sentinel, token);
    let accepted = stream::repeat(()).then(|()| listener.accept());
    let answer = async |accepted: io::Result<_>| match accepted {
        Ok((connection, _)) => route.serve(connection).await,
        // Out of descriptors, most likely. Connections end within seconds.
        Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
    };
    accepted.for_each_concurrent(CONNECTIONS_MAX, &answer).await;
}

/// A second signal does not cut a respawn short, as it would other commands.
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Prints details as JSON in both formats, so that a session's text can't drive the operator's terminal.
fn report(event: &Event, format: Format) {
    let json = json!(event);
    let text = |key: &str| json[key].as_str().unwrap_or_default();
    let mut line = format!("{:.19}Z {} {} kind={}", text("at"), event.session, text("event"), event.kind);
    if let Value::Object(details) = json!(event.transition) {
        line.extend(details.iter().filter(|(key, _)| *key != "event").map(|(key, value)| format!(" {key}={value}")));
    }
    // A report that cannot be written must not stop a respawn halfway.
    _ = format.print_line(&line, &json);
}
