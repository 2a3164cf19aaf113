//! Everything around the agent: provider, tools, network, clock and people.

pub(crate) mod calls;
mod delivery;
pub(crate) mod host;
mod ledger;
mod local_tools;
#[cfg(feature = "mcp")]
mod mcp;
mod provider;
pub(crate) mod server;
mod session;
mod store;
mod terminal;
pub(crate) mod tools;

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use self::ledger::Ledger;
pub use self::session::Session;
use self::session::SessionState;
pub use self::store::StoreFailure;
pub use self::terminal::{REFRESH_TOKEN, Sight, Terminal, Watched};
use self::tools::Begun;
use crate::chance::Dice;
use crate::fault::Injector;
use crate::scenario::Scenario;
use crate::trace::{Event, EventKind, Trace};
use crate::transport::Network;
use crate::wire::{EPOCH_SECONDS, Stored};

/// Text that the provider refuses, wherever it is in a conversation.
const MARK: &str = "[content that the usage policy refuses]";

/// A request's body keeps alive the whole buffer that it was read into.
const READ_BUFFER_BYTES: usize = 16 << 10;

/// One run's world. Clones share it.
#[derive(Clone)]
pub struct World(Arc<Shared>);

struct Shared {
    scenario: Arc<Scenario>,
    seed: u64,
    network: Network,
    state: Mutex<State>,
    halted: CancellationToken,
}

struct State {
    events: Vec<Event>,
    injector: Injector,
    sessions: Vec<SessionState>,
    ledger: Ledger,
    stored: Stored,
    /// Work that goes on when the agent has left, such as a tool's.
    unfinished: Vec<JoinHandle<()>>,
    /// Tools that are running inside the agent, by ticket.
    local_tools: BTreeMap<u64, Begun>,
    tickets: u64,
    tools_observed: bool,
    /// Roughly what `events` holds.
    event_bytes: usize,
    /// Nobody sends messages, so requests begin turns, and nothing ends the run.
    hostless: bool,
    callers: terminal::Callers,
}

impl World {
    pub(crate) fn new(scenario: Arc<Scenario>, seed: u64, network: Network) -> Self {
        let state = State {
            events: Vec::with_capacity(64),
            injector: Injector::new(seed, &scenario.faults, scenario.random_faults.as_ref(), network.transport()),
            sessions: Vec::new(),
            ledger: Ledger::default(),
            stored: Stored::default(),
            unfinished: Vec::new(),
            local_tools: BTreeMap::new(),
            tickets: 0,
            tools_observed: false,
            event_bytes: 0,
            hostless: false,
            callers: terminal::Callers::default(),
        };
        Self(Arc::new(Shared { scenario, seed, network, state: Mutex::new(state), halted: CancellationToken::new() }))
    }

    pub(crate) fn without_host(self) -> Self {
        self.state().hostless = true;
        self
    }

    pub(crate) fn trace_bytes(&self) -> usize {
        self.state().event_bytes
    }

    /// The scenario that is being run.
    pub fn scenario(&self) -> &Scenario {
        &self.0.scenario
    }

    /// The run's seed.
    pub fn seed(&self) -> u64 {
        self.0.seed
    }

    /// The run's choices for `key`.
    pub fn dice(&self, key: impl Hash) -> Dice {
        Dice::new(self.0.seed, key)
    }

    /// The time since the run began.
    pub fn elapsed(&self) -> Duration {
        self.0.network.elapsed()
    }

    /// The date and time, as the provider has it.
    pub fn wall_clock(&self) -> SystemTime {
        self.0.network.epoch(SystemTime::UNIX_EPOCH + Duration::from_secs(EPOCH_SECONDS)) + self.elapsed()
    }

    /// A session, counted from 1. It exists from its first use.
    pub fn session(&self, number: u32) -> Session {
        assert!(number > 0, "sessions count from 1");
        let mut state = self.state();
        let count = state.sessions.len().max(number as usize);
        state.sessions.resize_with(count, SessionState::default);
        Session { world: self.clone(), number }
    }

    pub(crate) fn network(&self) -> &Network {
        &self.0.network
    }

    /// A count of zero tool starts is then a fact, and not a blind spot.
    pub(crate) fn observe_tools(&self) {
        self.state().tools_observed = true;
    }

    /// Hands over what has happened since the last call.
    pub(crate) fn take_trace(&self) -> Trace {
        let mut state = self.state();
        if !state.hostless {
            // They hold the world that holds them.
            state.local_tools.clear();
        }
        state.event_bytes = 0;
        Trace {
            events: std::mem::take(&mut state.events),
            drawn: state.injector.drawn(),
            unfired: state.injector.unfired(),
            tools_observed: state.tools_observed,
            slack: self.network().pace().slack,
            real_time: self.network().pace().real_time,
        }
    }

    /// Runs `work` to its end, whatever the agent does. The run is not judged before then.
    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let task = tokio::spawn(work);
        let mut state = self.state();
        while state.unfinished.pop_if(|task| task.is_finished()).is_some() {}
        state.unfinished.push(task);
    }

    async fn finish_work(&self) {
        while let Some(task) = { self.state().unfinished.pop() } {
            // The panic hook has seen any panic.
            let _ = task.await;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        // Destructors record events while a panic unwinds.
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn record(&self, session: u32, turn: u32, kind: EventKind) {
        if self.0.halted.is_cancelled() {
            return;
        }
        let now = self.elapsed();
        let mut state = self.state();
        // On turmoil, each host works through a tick on its own clock.
        let at = state.events.last().map_or(now, |last| last.at.max(now));
        state.sessions[session as usize - 1].saw_event(at);
        state.event_bytes += 4 * size_of::<Event>()
            + match &kind {
                EventKind::Asked(asked) => 2 * asked.body.len() + READ_BUFFER_BYTES,
                EventKind::Replied(replied) => 2 * replied.body.len(),
                _ => 0,
            };
        state.events.push(Event { at, session, turn, kind });
    }
}
