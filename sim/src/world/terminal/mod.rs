//! Terminal sessions, and the machine on which a sentinel looks at them, kills them and starts them.

mod pane;
mod route;
pub(super) mod script;

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::pane::Pane;
pub(super) use self::route::Callers;
pub use self::route::REFRESH_TOKEN;
use super::{Session, World};
use crate::scenario::{Breakage, Recovery, SessionScript, View};
use crate::trace::{EventKind, Halt, Logged, Watch};
use crate::wire::{ErrorKind, Protocol};

/// How long looks fail, where they do.
const BLIND_FOR: Duration = Duration::from_secs(30);
/// A sentinel that looks more often while no time passes is spinning.
const MOST_LOOKS_AT_ONE_TIME: u32 = 50;
const SPAWN_TAKES: Duration = Duration::from_secs(2);

/// What the seed has made of a scenario's `[sentinel]` table.
pub struct Watched {
    /// What the sentinel may do about a wedge.
    pub recovery: Recovery,
    /// When its reaper may stop a session.
    pub reap_idle_after: Option<Duration>,
    /// The sessions, by number.
    pub terminals: Vec<Terminal>,
}

/// A session as a sentinel meets it.
#[derive(Clone)]
pub struct Terminal {
    session: Session,
    /// Its index among the scenario's scripts.
    script: usize,
}

/// What a look finds.
pub enum Sight {
    /// The session is not running.
    Stopped,
    /// This is on its terminal.
    Pane(String),
    /// It is running, and its receipts tell the rest.
    Receipts,
}

pub(super) struct TerminalState {
    pane: Pane,
    /// Cancelled when the session is not running.
    process: CancellationToken,
    conversation: u32,
    has_resume_entry: bool,
    /// The agent has yet to be told that it is a new process.
    was_killed: bool,
    follow_up: Option<String>,
    has_broken: bool,
    refreshes: Vec<SystemTime>,
    /// The logged event that the next step waits for, and whether the session heals at that very moment.
    awaited: Option<(String, bool)>,
    /// The next look takes a moment, in which the step that was waiting begins.
    slow_look: bool,
    wake: Arc<Notify>,
    /// When the latest look was, and how many there have been at that time.
    looks: (Duration, u32),
}

/// Whether an error is a lasting rejection of what was sent, and no trouble with the service or the account.
pub(super) fn blames_conversation(error: ErrorKind) -> bool {
    error.status() == 400
}

impl World {
    /// The sentinel's side of the scenario, if it has one.
    pub fn watched(&self) -> Option<Watched> {
        let settings = self.scenario().sentinel.as_ref()?;
        let mut dice = self.dice("sentinel");
        let any_recovery = *dice.pick(&[Recovery::DetectOnly, Recovery::DryRun, Recovery::Live]);
        let limits = &settings.reap_idle_after;
        let reap_idle_after = (!limits.is_empty()).then(|| dice.pick(limits).0).flatten();
        let mut scripts: Vec<_> = (0..settings.sessions.len()).collect();
        while settings.pick.is_some_and(|pick| scripts.len() > pick.get()) {
            scripts.remove(dice.below(scripts.len()));
        }
        let terminals = (1..).zip(scripts).map(|(number, script)| Terminal { session: self.session(number), script });
        Some(Watched {
            recovery: settings.recovery.unwrap_or(any_recovery),
            reap_idle_after,
            terminals: terminals.collect(),
        })
    }
}

impl Terminal {
    /// Its session's number, from 1.
    pub fn number(&self) -> u32 {
        self.session.number
    }

    /// Its name for the sentinel and the refresh route.
    pub fn name(&self) -> String {
        format!("session-{}", self.number())
    }

    /// The protocol of the careless agent, if that is who runs in it.
    pub fn careless(&self) -> Option<Protocol> {
        self.script().careless
    }

    /// Looks at it.
    pub async fn look(&self) -> io::Result<Sight> {
        let now = self.session.world.elapsed();
        let looks = self.with(|state| {
            state.looks = (now, if state.looks.0 == now { state.looks.1 + 1 } else { 1 });
            state.looks.1
        });
        if looks > MOST_LOOKS_AT_ONE_TIME {
            self.session.halt(Halt::Runaway);
            return std::future::pending().await;
        }
        if self.script().breaks == Some(Breakage::Look) && now < BLIND_FOR {
            return Err(self.breakage(Breakage::Look));
        }
        if self.with(|state| std::mem::take(&mut state.slow_look)) {
            sleep(Duration::from_millis(1)).await;
        }
        let view = self.view();
        Ok(self.with(|state| match view {
            _ if state.process.is_cancelled() => Sight::Stopped,
            View::Pane => Sight::Pane(state.pane.capture()),
            View::Receipts => Sight::Receipts,
        }))
    }

    /// Stops it, in mid-turn if need be, and saves its resume entry.
    pub fn kill(&self) -> io::Result<()> {
        self.attempt(Breakage::Kill)?;
        self.record(Watch::Killed);
        self.with(|state| {
            (state.has_resume_entry, state.was_killed) = (true, true);
            state.process.cancel();
        });
        Ok(())
    }

    /// Forgets its resume entry.
    pub fn clear_resume(&self) {
        self.record(Watch::ResumeCleared);
        self.with(|state| state.has_resume_entry = false);
    }

    /// Starts it on an empty pane, with its old conversation if it has a resume entry.
    pub async fn spawn(&self, follow_up: Option<&str>) -> io::Result<()> {
        sleep(SPAWN_TAKES).await;
        self.attempt(Breakage::Spawn)?;
        let resumed = self.with(|state| {
            state.pane.clear();
            state.process = CancellationToken::new();
            state.conversation += u32::from(!state.has_resume_entry);
            state.follow_up = follow_up.map(str::to_owned);
            state.wake.notify_one();
            state.has_resume_entry
        });
        self.record(Watch::Spawned { resumed, followed_up: follow_up.is_some() });
        Ok(())
    }

    /// Appends to the audit log.
    pub fn log(&self, line: Logged) {
        let awaited = self.with(|state| state.awaited.take_if(|(name, _)| *name == line.name));
        self.record(Watch::Logged(line));
        if let Some((_, heals)) = awaited {
            if heals {
                self.heal();
            }
            self.with(|state| {
                state.slow_look = true;
                state.wake.notify_one();
            });
        }
    }

    /// Tells a person of a wedge of this kind.
    pub fn page(&self, kind: &str) -> io::Result<()> {
        self.attempt(Breakage::Escalation)?;
        self.record(Watch::Paged { kind: kind.to_owned() });
        Ok(())
    }

    /// Reads or changes the times of its refreshes, which the machine keeps for the sentinel.
    pub fn refreshes<T>(&self, use_times: impl FnOnce(&mut Vec<SystemTime>) -> T) -> T {
        self.with(|state| use_times(&mut state.refreshes))
    }

    fn heal(&self) {
        if self.session.with_state(|state| state.marked.take()).is_some() {
            self.record(Watch::Healed);
        }
    }

    /// Fails the first time, if this is what the script breaks.
    fn attempt(&self, what: Breakage) -> io::Result<()> {
        if self.script().breaks == Some(what) && !self.with(|state| std::mem::replace(&mut state.has_broken, true)) {
            return Err(self.breakage(what));
        }
        Ok(())
    }

    fn breakage(&self, what: Breakage) -> io::Error {
        self.record(Watch::Broke { what });
        io::Error::other("the machine fails")
    }

    fn script(&self) -> &SessionScript {
        &self.session.world.scenario().sentinel.as_ref().expect("terminals come from this table").sessions[self.script]
    }

    fn view(&self) -> View {
        let has_pane = || self.careless().is_some() || !self.session.world.dice(("view", self.number())).one_in(3);
        self.script().view.unwrap_or_else(|| if has_pane() { View::Pane } else { View::Receipts })
    }

    fn with<T>(&self, use_state: impl FnOnce(&mut TerminalState) -> T) -> T {
        let new = || TerminalState {
            pane: Pane::new(&mut self.session.world.dice(("pane", self.number())), self.script().scrollback),
            process: CancellationToken::new(),
            conversation: 1,
            has_resume_entry: false,
            was_killed: false,
            follow_up: None,
            has_broken: false,
            refreshes: Vec::new(),
            awaited: None,
            slow_look: false,
            wake: Arc::default(),
            looks: Default::default(),
        };
        self.session.with_state(|state| use_state(state.terminal.get_or_insert_with(|| Box::new(new()))))
    }

    fn record(&self, watch: Watch) {
        self.session.record(EventKind::Watch(watch));
    }
}
