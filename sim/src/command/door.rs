//! What a station's connections share with its current run.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use bytes::Bytes;
use hyper::Request;
use serde::Deserialize;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};

use super::load::waited_for_cpu;
use crate::world::World;
use crate::world::server::{Answered, Reset, json_response, refuse};

const NEXT_TURN: &str = "/worker/next";
/// How long a worker must be silent after a cancelled turn.
const SILENCE: Duration = Duration::from_millis(100);
/// How long the work that a turn left behind is waited for.
const LEFTOVERS: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub(super) struct Door(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    world: Option<World>,
    /// Held until the process is first heard from.
    starting: Option<OwnedSemaphorePermit>,
    visitor: Option<Visitor>,
    /// In a cancelled turn: the process, and how long it had waited for a core by then.
    interrupted: Option<(u32, Duration)>,
    lag: Duration,
}

/// What is known of the current process.
struct Visitor {
    posts: mpsc::UnboundedSender<Post>,
    has_spoken: bool,
    /// It says so once, as it starts, and that holds for all its runs.
    observes_tools: bool,
    /// Each request that waits for its answer holds a clone.
    requests: Arc<()>,
    running_tools: usize,
    /// When it got its last answer, or may act on it if that asked for a wait.
    quiet_from: Instant,
}

/// A worker's request for a turn.
pub(super) struct Post {
    pub report: Option<Report>,
    pub next: oneshot::Sender<String>,
}

/// How a worker's last turn ended.
#[derive(Deserialize)]
pub(super) struct Report {
    pub ok: bool,
    #[serde(default)]
    pub text: String,
}

impl Door {
    pub(super) fn open_on(&self, world: &World, starting: Option<OwnedSemaphorePermit>) {
        let mut state = self.state();
        if starting.is_none() && state.visitor.as_ref().is_some_and(|visitor| visitor.observes_tools) {
            world.observe_tools();
        }
        (state.world, state.starting) = (Some(world.clone()), starting);
    }

    /// Ends the run, and gives the time by which a busy machine held up the requests that followed a cancel.
    pub(super) fn close(&self) -> Duration {
        let mut state = self.state();
        (state.world, state.starting) = (None, None);
        std::mem::take(&mut state.lag)
    }

    /// Names the process whose turn has just been cancelled, or none as a turn begins.
    pub(super) fn set_interrupted(&self, process: Option<u32>) {
        self.state().interrupted = process.map(|process| (process, waited_for_cpu(process)));
    }

    /// Expects a new process, and gives the posts that it will make if it is a worker.
    pub(super) fn admit(&self) -> mpsc::UnboundedReceiver<Post> {
        let (posts, received) = mpsc::unbounded_channel();
        self.state().visitor = Some(Visitor {
            posts,
            has_spoken: false,
            observes_tools: false,
            requests: Arc::default(),
            running_tools: 0,
            quiet_from: Instant::now(),
        });
        received
    }

    /// Whether the process has yet to ask for anything. A wrapper announces its tool in the middle of the imports.
    pub(super) fn is_starting(&self) -> bool {
        self.state().visitor.as_ref().is_some_and(|visitor| !visitor.has_spoken)
    }

    /// Waits for what a worker's turn left running, such as a tool in a thread, so that it counts in this run and not
    /// in the next. Says whether it has ended.
    pub(super) async fn settle(&self, was_cancelled: bool) -> bool {
        let reported = Instant::now();
        let is_busy = |visitor: &Visitor| {
            let may_go_on = was_cancelled && Instant::now() < visitor.quiet_from.max(reported) + SILENCE;
            may_go_on || visitor.running_tools > 0 || Arc::strong_count(&visitor.requests) > 1
        };
        let quiet = async {
            while self.state().visitor.as_ref().is_some_and(is_busy) {
                sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(LEFTOVERS, quiet).await.is_ok()
    }

    pub(super) async fn answer(self, request: Request<Bytes>) -> Answered {
        let path = request.uri().path().to_owned();
        let (world, posts, open) = {
            let mut state = self.state();
            state.starting = None;
            if let Some((process, before)) = state.interrupted.filter(|_| path != NEXT_TURN) {
                state.lag = state.lag.max(waited_for_cpu(process).saturating_sub(before));
            }
            let visitor = state.visitor.as_mut().ok_or(Reset)?;
            visitor.has_spoken |= path != "/tools";
            visitor.observes_tools |= path == "/tools";
            // Counted on arrival, since its caller may leave before the answer.
            visitor.running_tools = visitor.running_tools.saturating_sub(is_tool_step(&path, "finish").into());
            let (posts, open) = (visitor.posts.clone(), visitor.requests.clone());
            (state.world.clone().ok_or(Reset)?, posts, open)
        };
        if path == NEXT_TURN {
            drop((world, open));
            return next_turn(&posts, request.body()).await;
        }
        let answered = world.answer(request).await;
        if let Some(visitor) = self.state().visitor.as_mut().filter(|it| Arc::ptr_eq(&it.requests, &open)) {
            visitor.note(&path, &answered);
        }
        answered
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("swapping fields does not panic")
    }
}

impl Visitor {
    fn note(&mut self, path: &str, answered: &Answered) {
        let response = answered.as_ref().ok();
        let wait = response.and_then(|response| response.headers().get("retry-after-ms")?.to_str().ok()?.parse().ok());
        self.quiet_from = Instant::now() + Duration::from_millis(wait.unwrap_or(0));
        let has_ticket = is_tool_step(path, "start") && response.is_some_and(|it| it.status().is_success());
        self.running_tools += usize::from(has_ticket);
    }
}

fn is_tool_step(path: &str, step: &str) -> bool {
    path.strip_prefix("/tools/").and_then(|route| route.split_once('/')).is_some_and(|(_, last)| last == step)
}

async fn next_turn(posts: &mpsc::UnboundedSender<Post>, body: &[u8]) -> Answered {
    let Ok(report) = serde_json::from_slice(body) else {
        return Ok(refuse(400, "A worker posts null at first, and then `ok` and `text` for each turn."));
    };
    let (next, job) = oneshot::channel();
    posts.send(Post { report, next }).map_err(|_| Reset)?;
    Ok(json_response(200, job.await.map_err(|_| Reset)?))
}
