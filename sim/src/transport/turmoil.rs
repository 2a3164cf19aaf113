//! The agent, the provider and the tools as separate turmoil hosts, with links that can be cut or held.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use tokio::time::sleep;
use turmoil::net::{TcpListener, TcpStream};

use super::{Connection, Link, Network, Service};
use crate::fault::{Fault, FaultKind, Site};
use crate::scenario::Scenario;
use crate::wire::EPOCH_SECONDS;
use crate::world::World;

const AGENT: &str = "agent";
const PORT: u16 = 80;

/// Coarse, since turmoil pays for every idle tick.
const TICK: Duration = Duration::from_millis(25);

pub(crate) struct Links {
    pub tick: Duration,
    broken: Arc<AtomicBool>,
}

/// Builds a world on three hosts, and plays it on the agent's.
pub(crate) fn run(scenario: Arc<Scenario>, seed: u64, play: impl AsyncFnOnce(World) + 'static) -> crate::Trace {
    let tick = scenario.host.turmoil_tick.unwrap_or(TICK);
    let world = World::new(scenario, seed, Network::Turmoil(Links { tick, broken: Arc::default() }));
    let mut hosts = turmoil::Builder::new()
        .rng_seed(seed)
        .epoch(SystemTime::UNIX_EPOCH + Duration::from_secs(EPOCH_SECONDS))
        .tick_duration(tick)
        .min_message_latency(Duration::ZERO)
        .max_message_latency(tick)
        .tcp_capacity(1 << 16)
        // The world's own limits end a run.
        .simulation_duration(Duration::MAX)
        .build();
    for service in Service::ALL {
        let world = world.clone();
        hosts.host(service.host(), move || listen(world.clone()));
    }
    let played = world.clone();
    hosts.client(AGENT, async move {
        play(played).await;
        Ok(())
    });
    if let Err(error) = hosts.run() {
        world.session(1).halt(crate::trace::Halt::Panic { message: error.to_string() });
    }
    world.take_trace()
}

async fn listen(world: World) -> turmoil::Result {
    let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, PORT)).await?;
    loop {
        tokio::spawn(world.clone().serve(listener.accept().await?.0));
    }
}

pub(super) async fn connect(service: Service) -> io::Result<Connection> {
    Ok(Box::new(TcpStream::connect((service.host(), PORT)).await?))
}

/// Zero outside a host, where only destructors ask.
pub(super) fn elapsed() -> Duration {
    turmoil::sim_elapsed().unwrap_or_default()
}

impl Link for TcpStream {}

impl Links {
    pub(super) fn are_whole(&self) -> bool {
        !self.broken.load(Ordering::Relaxed)
    }

    pub(super) fn sever(&self, fault: Fault) -> impl Future<Output = ()> + use<> {
        let host = if fault.at.site == Site::Call { Service::Provider } else { Service::Tools }.host();
        let (holds, broken, tick) = (fault.kind == FaultKind::Hold, self.broken.clone(), self.tick);
        broken.store(true, Ordering::Relaxed);
        if holds {
            turmoil::hold(AGENT, host)
        } else {
            turmoil::partition(AGENT, host)
        }
        async move {
            sleep(fault.duration()).await;
            if holds {
                turmoil::release(AGENT, host)
            } else {
                turmoil::repair(AGENT, host)
            }
            broken.store(false, Ordering::Relaxed);
            // What was held arrives before the run is judged.
            sleep(8 * tick).await;
        }
    }
}
