//! A port, and the process that was pointed at it.
//!
//! A process that exits has served one turn. One that posts to `/worker/next` is a warm worker: each post reports a
//! turn and waits for the next, and the world behind the port changes from run to run.

use std::cell::RefCell;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde_json::json;
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::door::{Door, Post, Report};
use super::process::Process;
use super::{Command, environment};
use crate::lab::LabError;
use crate::scenario::{InputError, Scenario};
use crate::subject::{Agent, Outcome, Turn};
use crate::trace::{Halt, Trace};
use crate::transport::Network;
use crate::transport::loopback::Port;
use crate::world::{World, host};

pub(super) struct Station {
    /// Before the runtime, whose reactor it needs when it is dropped.
    idle: RefCell<Option<Worker>>,
    door: Door,
    url: String,
    runtime: Runtime,
}

struct Worker {
    process: Process,
    posts: mpsc::UnboundedReceiver<Post>,
    /// Answers the post in which it waits for a turn.
    waiting: Option<oneshot::Sender<String>>,
    /// Nothing of an earlier turn is still running in it.
    is_clean: bool,
}

/// The station in one run.
struct Occupant<'a> {
    station: &'a Station,
    command: &'a Command,
    cannot_start: RefCell<Option<io::Error>>,
    gave_up: CancellationToken,
}

impl Station {
    pub(super) fn open() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (port, door) = (runtime.block_on(Port::bind(0))?, Door::default());
        let station = Self { idle: RefCell::default(), door: door.clone(), url: port.url.clone(), runtime };
        station.runtime.spawn(port.listen(move |request| door.clone().answer(request)));
        Ok(station)
    }

    /// Whether it has a worker that can serve another run. One that cannot is ended.
    pub(super) fn keeps_warm(&self) -> bool {
        let mut idle = self.idle.borrow_mut();
        idle.take_if(|worker| !worker.is_clean || worker.process.has_exited());
        idle.is_some()
    }

    pub(super) fn play(
        &self,
        command: &Command,
        scenario: &Arc<Scenario>,
        seed: u64,
        stop: &CancellationToken,
    ) -> Result<Trace, LabError> {
        let occupant =
            Occupant { station: self, command, cannot_start: RefCell::default(), gave_up: CancellationToken::new() };
        let played = self.runtime.block_on(stop.run_until_cancelled(async {
            let starting = if self.keeps_warm() { None } else { command.starts.clone().acquire_owned().await.ok() };
            let world = World::new(scenario.clone(), seed, Network::loopback(&self.url, command.patience.stall));
            self.door.open_on(&world, starting);
            let directed = occupant.gave_up.run_until_cancelled(host::direct(&world, &occupant));
            if tokio::time::timeout(command.patience.run, directed).await.is_err() {
                world.session(1).halt(Halt::OutOfTime { after: command.patience.run });
            }
            world.take_trace()
        }));
        // A request that was under way at a cancel arrives that much later, through no fault of the agent.
        let lag = self.door.close();
        let played = played.map(|trace| Trace { slack: trace.slack + lag, ..trace });
        match occupant.cannot_start.into_inner() {
            Some(error) => Err(InputError::new(format_args!(
                "cannot start {:?}: {error}",
                command.words.first().cloned().unwrap_or_default()
            ))
            .into()),
            None => played.ok_or(LabError::Stopped),
        }
    }
}

impl Agent for Occupant<'_> {
    fn turn(&self, turn: Turn) -> LocalBoxFuture<'_, Outcome> {
        Box::pin(async move {
            // Taken out, so that a crash or a halt, which drop this future, kill the process.
            let worker = self.station.idle.take().map_or_else(|| self.spawn(&turn), Ok);
            match worker {
                Ok(worker) => Outcome::plain(self.work(worker, &turn).await, &turn.cancel),
                Err(error) => {
                    self.cannot_start.replace(Some(error));
                    self.gave_up.cancel();
                    std::future::pending().await
                }
            }
        })
    }
}

impl Occupant<'_> {
    fn spawn(&self, turn: &Turn) -> io::Result<Worker> {
        let mut variables = environment::overrides(&self.station.url);
        variables.push(("REDLOOP_PROMPT".into(), turn.prompt().into()));
        variables.push(("REDLOOP_TURN".into(), turn.session.turn().to_string().into()));
        variables.push(self.command.strays.variable());
        let posts = self.station.door.admit();
        Ok(Worker { process: Process::spawn(&self.command.words, variables)?, posts, waiting: None, is_clean: true })
    }

    async fn work(&self, mut worker: Worker, turn: &Turn) -> Result<String, String> {
        let job = json!({"prompt": turn.prompt(), "turn": turn.session.turn()}).to_string();
        let mut is_interrupted = false;
        self.station.door.set_interrupted(None);
        loop {
            worker.waiting.take().map(|waiting| waiting.send(job.clone()));
            tokio::select! {
                biased;
                status = worker.process.exit() => return worker.process.result(status).await,
                Some(Post { report, next }) = worker.posts.recv() => {
                    worker.waiting = Some(next);
                    if let Some(Report { ok, text }) = report {
                        worker.is_clean &= self.station.door.settle(turn.cancel.is_cancelled()).await;
                        self.station.idle.replace(Some(worker));
                        return if ok { Ok(text) } else { Err(text) };
                    }
                }
                () = turn.cancel.cancelled(), if !is_interrupted => {
                    is_interrupted = true;
                    self.station.door.set_interrupted(worker.process.id());
                    worker.process.interrupt();
                }
                // Imports on a busy machine, or a build, are no hang. The time cap still ends them.
                () = tokio::time::sleep(Duration::from_secs(1)), if self.station.door.is_starting() => {
                    if self.station.door.is_starting() {
                        turn.session.excuse(Duration::ZERO);
                    }
                }
            }
        }
    }
}
