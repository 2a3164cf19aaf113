//! Seats the harness in the world. It gets a connector, a clock, a store and a cancellation token, as in production.

mod converse;
mod judging;
mod outcome;
mod setup;
mod store;
mod team;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use redloop_harness::{self as harness, Conversation, Meter, PendingApproval, Run};
use redloop_sim::scenario::Job;
use redloop_sim::{Agent, Decision, Declared, Outcome, Seat, Session, Turn, World};

use self::setup::Setup;
use self::store::Storage;

type Conversations = RefCell<BTreeMap<u32, Conversation>>;

pub(crate) struct HarnessSeat;

/// The harness in one run, with one host for each session.
#[derive(Default)]
pub(crate) struct Seated {
    hosts: RefCell<BTreeMap<u32, Rc<Host>>>,
}

/// The application around the harness. All but its process survives a crash.
struct Host {
    storage: Arc<Storage>,
    meter: Arc<Meter>,
    process: RefCell<Option<Rc<Process>>>,
    /// Each conversation as it was when the agent last returned.
    returned: Conversations,
    /// The user's latest message, and how many came before it in its conversation.
    message: RefCell<(String, usize)>,
    /// The requests that the person has been shown.
    shown: RefCell<Vec<PendingApproval>>,
}

/// What a crash loses.
struct Process {
    setup: Setup,
    conversations: Conversations,
    run: RefCell<Option<Run>>,
}

impl Seat for HarnessSeat {
    fn start(&self, _world: &World) -> Box<dyn Agent> {
        Box::new(Seated::default())
    }

    fn declared(&self) -> Option<Declared> {
        Some(Declared {
            not_run: harness::NOT_RUN,
            unknown: harness::OUTCOME_UNKNOWN,
            failure_prefix: harness::FAILURE_PREFIX,
        })
    }
}

impl Seated {
    fn host(&self, session: &Session) -> Rc<Host> {
        self.hosts.borrow_mut().entry(session.number()).or_insert_with(|| Rc::new(Host::new(session))).clone()
    }
}

impl Agent for Seated {
    fn turn(&self, turn: Turn) -> LocalBoxFuture<'_, Outcome> {
        Box::pin(async move { self.host(&turn.session).take(&turn).await })
    }

    fn restart(&self, session: &Session) {
        self.host(session).process.take();
    }
}

impl Host {
    fn new(session: &Session) -> Self {
        let storage = Arc::new(Storage::new(session.clone()));
        let meter = Arc::new(setup::meter(&session.world().scenario().agent));
        let (process, returned, message, shown) = Default::default();
        Self { storage, meter, process, returned, message, shown }
    }

    fn process(&self) -> Rc<Process> {
        let start = || {
            let setup = Setup::new(self.storage.clone(), self.meter.clone());
            Rc::new(Process { setup, conversations: RefCell::default(), run: RefCell::default() })
        };
        self.process.borrow_mut().get_or_insert_with(start).clone()
    }

    async fn take(&self, turn: &Turn) -> Outcome {
        let (settings, process) = (&turn.session.world().scenario().agent, self.process());
        let mut outcome = match settings.job {
            Job::Converse => self.converse(&process, turn).await,
            Job::Orchestrate => Box::pin(self.orchestrate(&process, turn)).await,
            Job::Compare => Box::pin(judging::compare(&process.setup, turn)).await,
            Job::Score => Box::pin(judging::score(&process.setup, turn)).await,
            Job::Gate => Box::pin(judging::gate(&process.setup, turn)).await,
        };
        outcome.reported.insert("spend", outcome::spent(self.meter.spend()));
        if !settings.capabilities.is_empty() {
            outcome.reported.insert("nonces", self.storage.nonces());
        }
        outcome
    }

    /// The shown request that the person answers, or the latest if they have made its id up.
    fn decided(&self, decision: &Decision) -> (PendingApproval, harness::Decision) {
        let shown = self.shown.borrow();
        let meant = shown.iter().rfind(|shown| shown.id == decision.request.id).or(shown.last());
        outcome::decided(decision, meant.expect("a decision follows a request").clone())
    }
}

/// Unique in a sweep, so that keys and jitter vary with the seed.
fn conversation_id(turn: &Turn) -> String {
    format!("{}-{}-{}", turn.session.world().seed(), turn.session.number(), turn.conversation)
}
