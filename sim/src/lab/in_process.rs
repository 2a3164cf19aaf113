//! Plays a world with a Rust agent in it, and turns its panics and spins into events.

use std::cell::RefCell;
use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::sync::{Arc, Once};
use std::task::Poll;
use std::time::Duration;

use futures_util::FutureExt;

use crate::scenario::{Scenario, Transport};
use crate::subject::Seat;
use crate::trace::{Halt, Trace};
use crate::transport::{pipes, turmoil};
use crate::world::{World, host};

/// An agent that is polled this often while no time passes is spinning, and virtual time would never end it.
const MOST_POLLS_AT_ONE_TIME: u32 = 200_000;

thread_local! {
    /// While a run is on this thread: its first panic, if it has had one.
    static PANIC: RefCell<Option<Option<String>>> = const { RefCell::new(None) };
}

pub(super) fn run(seat: &Arc<dyn Seat>, scenario: &Arc<Scenario>, seed: u64) -> Trace {
    catch_panics_of_runs();
    let seat = seat.clone();
    let play = async move |world: World| {
        if seat.declared().is_some() {
            world.observe_tools();
        }
        let session = world.session(1);
        let directed = AssertUnwindSafe(async { host::direct(&world, &*seat.start(&world)).await }).catch_unwind();
        let mut directed = pin!(directed);
        let (mut polls, mut time) = (0, Duration::ZERO);
        let halt = poll_fn(|context| {
            let is_over = directed.as_mut().poll(context).is_ready();
            let now = world.elapsed();
            polls = if std::mem::replace(&mut time, now) == now { polls + 1 } else { 0 };
            match PANIC.with_borrow_mut(|panic| panic.as_mut()?.take()) {
                Some(message) => Poll::Ready(Some(Halt::Panic { message })),
                None if is_over => Poll::Ready(None),
                None if polls > MOST_POLLS_AT_ONE_TIME => Poll::Ready(Some(Halt::Runaway)),
                None => Poll::Pending,
            }
        });
        if let Some(cause) = halt.await {
            session.halt(cause);
        }
    };
    PANIC.set(Some(None));
    let trace = match scenario.transport {
        Transport::Turmoil => turmoil::run(scenario.clone(), seed, play),
        _ => pipes::run(scenario.clone(), seed, play),
    };
    PANIC.set(None);
    trace
}

/// tokio swallows the panic of a spawned task, and only the hook sees them all. Other threads' panics print as before.
fn catch_panics_of_runs() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            // Without its source location, which would change the digest.
            let message = || info.payload_as_str().unwrap_or("a panic with no message").to_owned();
            if PANIC.with_borrow_mut(|run| run.as_mut().map(|first| _ = first.get_or_insert_with(message))).is_none() {
                usual(info);
            }
        }));
    });
}
