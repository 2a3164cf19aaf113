//! People who call the sentinel's refresh route.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::sync::Notify;

use super::Terminal;
use crate::scenario::Refresh;
use crate::trace::Watch;
use crate::world::World;

/// The bearer token that the refresh route must ask for.
pub const REFRESH_TOKEN: &str = "the-operator's-token";

/// Connections that the sentinel has yet to accept.
#[derive(Default)]
pub(in crate::world) struct Callers {
    waiting: VecDeque<DuplexStream>,
    arrived: Arc<Notify>,
}

impl World {
    /// The next connection to the refresh route.
    pub async fn accept_refresh(&self) -> DuplexStream {
        let arrived = self.state().callers.arrived.clone();
        loop {
            if let Some(connection) = self.state().callers.waiting.pop_front() {
                return connection;
            }
            arrived.notified().await;
        }
    }
}

impl Terminal {
    pub(super) async fn ask_for_refresh(&self, request: Refresh) {
        let (mut own, theirs) = tokio::io::duplex(4096);
        {
            let callers = &mut self.session.world.state().callers;
            callers.waiting.push_back(theirs);
            callers.arrived.notify_one();
        }
        let mut reply = String::new();
        let exchange = async {
            own.write_all(self.http(request).as_bytes()).await?;
            own.read_to_string(&mut reply).await
        };
        // Without a whole reply, the status is 0.
        let _ = tokio::time::timeout(Duration::from_secs(30), exchange).await;
        let status = reply.split(' ').nth(1).and_then(|status| status.parse().ok()).unwrap_or(0);
        let body = reply.split_once("\r\n\r\n").and_then(|(_, body)| serde_json::from_str::<Value>(body).ok());
        self.record(Watch::Answered { request, status, fresh: body.and_then(|body| body["fresh"].as_bool()) });
    }

    fn http(&self, request: Refresh) -> String {
        let name = self.name();
        let body = match request {
            Refresh::Fresh => {
                json!({"sessionName": name, "fresh": true, "followUpPrompt": "Read your notes.\nCarry on."})
            }
            Refresh::Resume | Refresh::WrongToken | Refresh::NoToken => {
                json!({"sessionName": name, "reason": "new tools"})
            }
            Refresh::FreshAsText => json!({"sessionName": name, "fresh": "true"}),
            Refresh::BadName => json!({"sessionName": format!("{name}; reboot")}),
            Refresh::UnknownName => json!({"sessionName": format!("{name}_b")}),
            Refresh::ControlCharacter => json!({"sessionName": name, "followUpPrompt": "\u{3}"}),
        };
        let authorization = match request {
            Refresh::NoToken => String::new(),
            Refresh::WrongToken => format!("authorization: Bearer {}\r\n", REFRESH_TOKEN.to_uppercase()),
            _ => format!("authorization: Bearer {REFRESH_TOKEN}\r\n"),
        };
        let body = body.to_string();
        let head = "POST /sessions/refresh HTTP/1.1\r\nhost: sentinel\r\nconnection: close";
        format!("{head}\r\n{authorization}content-length: {}\r\n\r\n{body}", body.len())
    }
}
