//! A port, and the process that was pointed at it.
//!
//! A process that exits has served one turn. One that posts to `/worker/next` is a warm worker: each post reports a
//! turn and waits for the next, and the world behind the port changes from run to run.

use std::cell::RefCell;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use hyper::Request;
use serde::Deserialize;
use serde_json::json;
use tokio::runtime::Runtime;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::process::Process;
use super::{Command, environment};
use crate::lab::LabError;
use crate::scenario::{InputError, Scenario};
use crate::subject::{Agent, Outcome, Turn};
use crate::trace::{Halt, Trace};
use crate::transport::Network;
use crate::transport::loopback::Port;
use crate::world::server::{Answered, Reset, json_response, refuse};
use crate::world::{World, host};

pub(super) struct Station {
    /// Before the runtime, whose reactor it needs when it is dropped.
    idle: RefCell<Option<Worker>>,
    door: Arc<Mutex<Door>>,
    url: String,
    runtime: Runtime,
}

/// What the port's connections share with the run.
#[derive(Default)]
struct Door {
    world: Option<World>,
    /// Held until the process is first heard from.
    starting: Option<OwnedSemaphorePermit>,
    posts: Option<mpsc::UnboundedSender<Post>>,
}

struct Worker {
    process: Process,
    posts: mpsc::UnboundedReceiver<Post>,
    /// Answers the post in which it waits for a turn.
    waiting: Option<oneshot::Sender<String>>,
}

struct Post {
    report: Option<Report>,
    next: oneshot::Sender<String>,
}

#[derive(Deserialize)]
struct Report {
    ok: bool,
    #[serde(default)]
    text: String,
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
        let (port, door) = (runtime.block_on(Port::bind(0))?, Arc::<Mutex<Door>>::default());
        let station = Self { idle: RefCell::default(), door: door.clone(), url: port.url.clone(), runtime };
        station.runtime.spawn(port.listen(move |request| answer(door.clone(), request)));
        Ok(station)
    }

    pub(super) fn is_warm(&self) -> bool {
        self.idle.borrow().is_some()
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
            if !self.is_warm() {
                let permit = command.starts.clone().acquire_owned().await.ok();
                lock(&self.door).starting = permit;
            }
            let world = World::new(scenario.clone(), seed, Network::loopback(&self.url, command.patience.stall));
            lock(&self.door).world = Some(world.clone());
            let directed = occupant.gave_up.run_until_cancelled(host::direct(&world, &occupant));
            if tokio::time::timeout(command.patience.run, directed).await.is_err() {
                world.session(1).halt(Halt::OutOfTime { after: command.patience.run });
            }
            world.take_trace()
        }));
        lock(&self.door).starting = None;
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

fn lock(door: &Mutex<Door>) -> MutexGuard<'_, Door> {
    door.lock().expect("swapping fields does not panic")
}

async fn answer(door: Arc<Mutex<Door>>, request: Request<Bytes>) -> Answered {
    let (world, posts) = {
        let mut door = lock(&door);
        door.starting = None;
        (door.world.clone().ok_or(Reset)?, door.posts.clone().ok_or(Reset)?)
    };
    if request.uri().path() != "/worker/next" {
        return world.answer(request).await;
    }
    drop(world);
    let Ok(report) = serde_json::from_slice(request.body()) else {
        return Ok(refuse(400, "A worker posts null at first, and then `ok` and `text` for each turn."));
    };
    let (next, job) = oneshot::channel();
    posts.send(Post { report, next }).map_err(|_| Reset)?;
    Ok(json_response(200, job.await.map_err(|_| Reset)?))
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
        let (sender, posts) = mpsc::unbounded_channel();
        lock(&self.station.door).posts = Some(sender);
        Ok(Worker { process: Process::spawn(&self.command.words, variables)?, posts, waiting: None })
    }

    async fn work(&self, mut worker: Worker, turn: &Turn) -> Result<String, String> {
        let job = json!({"prompt": turn.prompt(), "turn": turn.session.turn()}).to_string();
        let mut is_interrupted = false;
        loop {
            worker.waiting.take().map(|waiting| waiting.send(job.clone()));
            tokio::select! {
                biased;
                status = worker.process.exit() => return worker.process.result(status).await,
                Some(Post { report, next }) = worker.posts.recv() => {
                    worker.waiting = Some(next);
                    if let Some(Report { ok, text }) = report {
                        self.station.idle.replace(Some(worker));
                        return if ok { Ok(text) } else { Err(text) };
                    }
                }
                () = turn.cancel.cancelled(), if !is_interrupted => {
                    is_interrupted = true;
                    worker.process.interrupt();
                }
            }
        }
    }
}
