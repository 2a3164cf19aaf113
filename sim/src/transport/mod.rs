//! The seam between one world and its three transports.

mod client;
pub(crate) mod loopback;
pub(crate) mod pipes;
pub(crate) mod turmoil;

use std::io;
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::Instant;

pub use self::client::ToolError;
use crate::fault::Fault;
use crate::scenario::Transport;
use crate::world::World;

/// A byte stream.
pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

/// The agent's end of a connection to the world.
pub type Connection = Box<dyn Io>;

/// The world's end of a connection.
pub(crate) trait Link: Io + 'static {
    /// Makes the close that follows a reset, where the transport has one.
    fn reset(&mut self) {}
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Service {
    Provider,
    Tools,
}

impl Service {
    const ALL: [Self; 2] = [Self::Provider, Self::Tools];

    fn host(self) -> &'static str {
        match self {
            Self::Provider => "provider",
            Self::Tools => "tools",
        }
    }
}

pub(crate) enum Network {
    Pipes { start: Instant },
    Turmoil(turmoil::Links),
    Loopback { start: Instant, epoch: SystemTime, url: String, stall_patience: Duration },
}

/// The delays that keep an order of events true on a transport.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    pub real_time: bool,
    /// Long enough for what was just sent to arrive and be acted on.
    pub beat: Duration,
    /// How long an exchange stands still, so that an interruption lands inside it.
    pub hold: Duration,
    /// How long a request that was sent before a cancel can take to arrive.
    pub slack: Duration,
    pub ping_interval: Duration,
    /// How long an agent may do nothing.
    pub patience: Duration,
    /// How long it may wait on a stall.
    pub stall_patience: Duration,
}

impl Network {
    pub(crate) fn transport(&self) -> Transport {
        match self {
            Self::Pipes { .. } => Transport::Pipes,
            Self::Turmoil(_) => Transport::Turmoil,
            Self::Loopback { .. } => Transport::Loopback,
        }
    }

    pub(crate) fn pace(&self) -> Pace {
        let (millis, hour) = (Duration::from_millis, Duration::from_secs(3600));
        let simulated = |beat, slack| Pace {
            real_time: false,
            beat,
            hold: 3 * beat + slack,
            slack,
            ping_interval: millis(10_000),
            patience: hour,
            stall_patience: hour,
        };
        match self {
            Self::Pipes { .. } => simulated(millis(1), Duration::ZERO),
            Self::Turmoil(links) => simulated(links.tick, 8 * links.tick),
            Self::Loopback { stall_patience, .. } => Pace {
                real_time: true,
                beat: millis(30),
                hold: millis(400),
                slack: millis(300),
                ping_interval: millis(200),
                patience: Duration::from_secs(45).max(*stall_patience),
                stall_patience: *stall_patience,
            },
        }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        match self {
            Self::Pipes { start } | Self::Loopback { start, .. } => start.elapsed(),
            Self::Turmoil(_) => turmoil::elapsed(),
        }
    }

    /// The wall clock at the start of the run.
    pub(crate) fn epoch(&self, simulated: SystemTime) -> SystemTime {
        if let Self::Loopback { epoch, .. } = self { *epoch } else { simulated }
    }

    pub(crate) fn root_url(&self, service: Service) -> String {
        if let Self::Loopback { url, .. } = self { url.clone() } else { format!("http://{}", service.host()) }
    }

    pub(crate) async fn connect(&self, world: &World, host: &str) -> io::Result<Connection> {
        match (self, Service::ALL.into_iter().find(|service| service.host() == host)) {
            (Self::Pipes { .. }, Some(_)) => Ok(pipes::connect(world)),
            (Self::Turmoil(_), Some(service)) => turmoil::connect(service).await,
            _ => Err(io::Error::new(io::ErrorKind::HostUnreachable, format!("the world has no host {host:?}"))),
        }
    }

    pub(crate) fn can_break(&self) -> bool {
        matches!(self, Self::Turmoil(links) if links.are_whole())
    }

    /// Partitions or holds the link that `fault` is at. The future mends it.
    pub(crate) fn break_link(&self, fault: &Fault) -> BoxFuture<'static, ()> {
        match self {
            Self::Turmoil(links) => Box::pin(links.sever(*fault)),
            _ => Box::pin(async {}),
        }
    }
}
