//! One agent process's view of the world, and the world's record of what it is doing.

use std::io;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::World;
use super::calls::Calls;
use super::terminal::{TerminalState, blames_conversation};
use crate::fault::{ANY, Fault, FaultKind, Place, Point, Site};
use crate::trace::{EventKind, Halt};
use crate::transport::{Connection, Service};

/// The agent's way into the world. Everything done through it counts as this session's.
#[derive(Clone)]
pub struct Session {
    pub(super) world: World,
    pub(super) number: u32,
}

#[derive(Default)]
pub(super) struct SessionState {
    pub turn: TurnState,
    /// Set while the agent works on an input.
    pub controls: Option<Controls>,
    /// The agent is expected to act after this time.
    pub quiet_from: Duration,
    /// The latest thing that happened is a stall.
    pub stalled: bool,
    /// Marked content has reached the agent. Its refusals are reworded if this is true.
    pub marked: Option<bool>,
    /// A huge result has reached the agent, so the context limit is in force.
    pub overfull: bool,
    /// A fault that a watched session's step has put into its turn.
    pub scripted: Option<Fault>,
    /// A sentinel saw the previous turn rejected. A one-off rejection now could not be told from a wedge.
    pub was_rejected: bool,
    pub terminal: Option<Box<TerminalState>>,
}

#[derive(Default)]
pub(super) struct TurnState {
    pub number: u32,
    pub calls: Calls,
    pub never_stops: bool,
    pub had_damage: bool,
    pub events: u64,
    visits: [u32; 6],
}

#[derive(Clone, Default)]
pub(super) struct Controls {
    pub cancel: CancellationToken,
    pub crash: CancellationToken,
}

impl SessionState {
    pub(super) fn saw_event(&mut self, at: Duration) {
        self.quiet_from = self.quiet_from.max(at);
        self.stalled = false;
        self.turn.events += 1;
    }
}

impl Session {
    /// The world that it is in.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// Its number, from 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The number of its current turn, from 1.
    pub fn turn(&self) -> u32 {
        self.with_state(|state| state.turn.number)
    }

    /// The provider's root URL. Its APIs are below `/v1`.
    pub fn provider_url(&self) -> String {
        self.url(Service::Provider)
    }

    /// The tools' root URL. A tool is at `/tools/NAME`.
    pub fn tools_url(&self) -> String {
        self.url(Service::Tools)
    }

    fn url(&self, service: Service) -> String {
        let root = self.world.network().root_url(service);
        if self.number == 1 { root } else { format!("{root}/sessions/{}", self.number) }
    }

    /// Opens a connection to the host of one of those URLs. It speaks HTTP/1.1.
    pub async fn connect(&self, host: &str) -> io::Result<Connection> {
        let here = self.visit(Site::Connect);
        let fault = self.strike(here, &|_| true);
        self.delay(fault).await;
        let connection = match fault {
            Some(Fault { kind: FaultKind::Refused, .. }) => Err(io::ErrorKind::ConnectionRefused.into()),
            _ => self.world.network().connect(&self.world, host).await,
        };
        connection.inspect_err(|_| self.record_at(here, EventKind::Unreachable { host: host.to_owned() }))
    }

    pub(super) fn with_state<T>(&self, use_state: impl FnOnce(&mut SessionState) -> T) -> T {
        use_state(&mut self.world.state().sessions[self.number as usize - 1])
    }

    /// Starts the next turn: places count from 1 again.
    pub(crate) fn begin_turn(&self) {
        self.with_state(|state| state.turn = TurnState { number: state.turn.number + 1, ..TurnState::default() });
    }

    /// The place of the agent's next contact with `site`.
    pub(super) fn visit(&self, site: Site) -> Place {
        self.with_state(|state| {
            state.turn.visits[site as usize] += 1;
            let number = state.turn.visits[site as usize];
            Place { session: self.number, turn: state.turn.number, site, number, attempt: ANY }
        })
    }

    /// Records an event of the current turn.
    pub(crate) fn record(&self, kind: EventKind) {
        self.world.record(self.number, self.turn(), kind);
    }

    /// Records an event of the turn that `place` is in.
    pub(super) fn record_at(&self, place: Place, kind: EventKind) {
        self.world.record(self.number, place.turn, kind);
        // Requests that are no model calls can run away too.
        let most = u64::from(self.world.scenario().call_cap()) * 1000;
        if self.with_state(|state| state.controls.is_some() && state.turn.events > most) {
            self.halt(Halt::Runaway);
        }
    }

    /// Ends the run.
    pub(crate) fn halt(&self, cause: Halt) {
        if !self.world.0.halted.is_cancelled() {
            self.record(EventKind::Halted(cause));
            if !self.world.state().hostless {
                self.world.0.halted.cancel();
            }
        }
    }

    /// The agent has a reason to be quiet for this long.
    pub(crate) fn excuse(&self, wait: Duration) {
        let until = self.world.elapsed() + wait;
        self.with_state(|state| state.quiet_from = state.quiet_from.max(until));
    }

    /// Lets the world take its time over something. A command is not made to wait for that.
    pub(super) async fn work(&self, takes: Duration) {
        if !self.world.network().pace().real_time && !takes.is_zero() {
            self.excuse(takes);
            sleep(takes).await;
        }
    }

    pub(super) async fn delay(&self, fault: Option<Fault>) {
        if let Some(latency @ Fault { kind: FaultKind::Latency, .. }) = fault {
            self.excuse(latency.duration());
            sleep(latency.duration()).await;
        }
    }

    /// The fault of the exchange at `here`, among those that fit it.
    pub(super) fn strike(&self, here: Place, fits: &dyn Fn(&Fault) -> bool) -> Option<Fault> {
        self.fire(here, false, fits)
    }

    /// The fault that comes from outside the exchange at `here`.
    pub(super) fn interruption(&self, here: Place) -> Option<Fault> {
        let is_working = self.with_state(|state| state.controls.as_ref().is_some_and(|it| !it.cancel.is_cancelled()));
        let fits = |fault: &Fault| match fault.kind {
            FaultKind::Partition | FaultKind::Hold => self.world.network().can_break(),
            _ => is_working || here.site == Site::Approval,
        };
        self.fire(here, true, &fits)
    }

    fn fire(&self, here: Place, interrupts: bool, fits: &dyn Fn(&Fault) -> bool) -> Option<Fault> {
        let fault = {
            let mut state = self.world.state();
            let named = if state.sessions.len() == 1 { Place { session: ANY, ..here } } else { here };
            let SessionState { scripted, was_rejected, .. } = state.sessions[self.number as usize - 1];
            let fits =
                |fault: &Fault| !(was_rejected && fault.kind.error().is_some_and(blames_conversation)) && fits(fault);
            match scripted
                .filter(|fault| fault.at.covers(&here) && fault.kind.interrupts() == interrupts && fits(fault))
            {
                Some(fault) => Fault { at: named, ..fault },
                None => state.injector.strike(here, named, interrupts, &fits)?,
            }
        };
        self.record_at(here, EventKind::Fault(fault));
        Some(fault)
    }

    /// The exchange has come to `point`. If the interruption is due, this returns once it has landed.
    pub(super) async fn reach(&self, point: Point, interruption: Option<Fault>) {
        if self.set_off(point, interruption) {
            sleep(self.world.network().pace().hold).await;
        }
    }

    /// The same, for an exchange that does not wait. Says whether the interruption was due.
    pub(super) fn set_off(&self, point: Point, interruption: Option<Fault>) -> bool {
        let Some(fault) = interruption.filter(|fault| fault.strikes(point)) else { return false };
        if matches!(fault.kind, FaultKind::Partition | FaultKind::Hold) {
            self.excuse(fault.duration());
            self.world.spawn(self.world.network().break_link(&fault));
        } else {
            self.world.spawn(self.clone().interrupt(fault));
        }
        true
    }

    async fn interrupt(self, fault: Fault) {
        sleep(self.world.network().pace().beat).await;
        // Whatever else is due at this instant goes first, so that nothing after the cancel was under way before it.
        for _ in 0..16 {
            tokio::task::yield_now().await;
        }
        let controls = self.with_state(|state| state.controls.clone().filter(|_| state.turn.number == fault.at.turn));
        match controls {
            Some(controls) if fault.kind == FaultKind::Crash => controls.crash.cancel(),
            Some(controls) if !controls.cancel.is_cancelled() => {
                self.record(EventKind::Cancelled);
                controls.cancel.cancel();
            }
            _ => {}
        }
    }
}
