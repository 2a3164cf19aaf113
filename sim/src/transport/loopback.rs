//! Real sockets on 127.0.0.1, in real time.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use hyper::Request;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::{Link, Network};
use crate::world::server::{Answered, serve, turn_away};

/// Just under the 1,024 descriptors that a process usually gets.
const MOST_CONNECTIONS: usize = 1000;

/// A port of the world's own.
pub(crate) struct Port {
    listener: TcpListener,
    pub url: String,
}

impl Port {
    /// 0 picks a free one.
    pub(crate) async fn bind(port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        Ok(Self { url: format!("http://{}", listener.local_addr()?), listener })
    }

    pub(crate) async fn listen<F>(self, answer: impl Fn(Request<Bytes>) -> F + Clone + Send + Sync + 'static)
    where
        F: Future<Output = Answered> + Send + 'static,
    {
        let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        loop {
            match self.listener.accept().await {
                Ok((stream, _)) => {
                    // Otherwise each small write of a stream waits for the last one's acknowledgement.
                    _ = stream.set_nodelay(true);
                    let (place, answer) = (places.clone().try_acquire_owned(), answer.clone());
                    tokio::spawn(async move {
                        match &place {
                            Ok(_) => serve(stream, answer).await,
                            Err(_) => turn_away(stream, MOST_CONNECTIONS).await,
                        }
                    });
                }
                // Out of descriptors: the connection waits in the backlog until others close.
                Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    }
}

impl Network {
    pub(crate) fn loopback(url: &str, stall_patience: Duration) -> Self {
        #[expect(clippy::disallowed_methods, reason = "a real process compares a Retry-After date with the real clock")]
        let epoch = SystemTime::now();
        Self::Loopback { start: Instant::now(), epoch, url: url.to_owned(), stall_patience }
    }
}

impl Link for TcpStream {
    fn reset(&mut self) {
        _ = self.set_zero_linger();
    }
}
