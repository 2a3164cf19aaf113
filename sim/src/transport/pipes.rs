//! Real HTTP bytes over in-memory pipes, on a paused runtime that skips idle time.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf};
use tokio::time::Instant;

use super::{Connection, Link, Network};
use crate::scenario::Scenario;
use crate::world::World;

/// One end of a pipe on which a reset differs from a clean end.
struct End {
    stream: DuplexStream,
    was_reset: Arc<AtomicBool>,
}

/// Builds a world on a runtime of its own, and plays it.
pub(crate) fn run(scenario: Arc<Scenario>, seed: u64, play: impl AsyncFnOnce(World)) -> crate::Trace {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.expect("a runtime without I/O needs nothing from the system").block_on(async {
        let world = World::new(scenario, seed, Network::Pipes { start: Instant::now() });
        play(world.clone()).await;
        world.take_trace()
    })
}

pub(super) fn connect(world: &World) -> Connection {
    let (near, far) = tokio::io::duplex(256 << 10);
    let was_reset = Arc::new(AtomicBool::new(false));
    tokio::spawn(world.clone().serve(End { stream: far, was_reset: was_reset.clone() }));
    Box::new(End { stream: near, was_reset })
}

impl Link for End {
    fn reset(&mut self) {
        self.was_reset.store(true, Ordering::Relaxed);
    }
}

impl AsyncRead for End {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        if room > 0 && buffer.remaining() == room && self.was_reset.load(Ordering::Relaxed) {
            return Poll::Ready(Err(io::ErrorKind::ConnectionReset.into()));
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for End {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
