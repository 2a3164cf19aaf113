//! Seats the harness in the world. It gets a connector, a clock and a cancellation token, as in production.

mod outcome;
mod setup;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use redloop_harness::{self as harness, Conversation};
use redloop_sim::{Agent, Declared, Outcome, Seat, Session, Turn, World};

pub(crate) struct HarnessSeat;

/// The harness in one run, with one process for each session.
#[derive(Default)]
pub(crate) struct Seated {
    processes: RefCell<BTreeMap<u32, Rc<Process>>>,
}

/// What a crash loses.
struct Process {
    agent: harness::Agent,
    conversations: RefCell<BTreeMap<u32, Conversation>>,
}

impl Seat for HarnessSeat {
    fn start(&self, _world: &World) -> Box<dyn Agent> {
        Box::new(Seated::default())
    }

    fn declared(&self) -> Option<Declared> {
        Some(Declared { not_run: harness::NOT_RUN })
    }
}

impl Seated {
    fn process(&self, session: &Session) -> Rc<Process> {
        let start = || Rc::new(Process { agent: setup::agent(session), conversations: RefCell::default() });
        self.processes.borrow_mut().entry(session.number()).or_insert_with(start).clone()
    }
}

impl Agent for Seated {
    fn turn(&self, turn: Turn) -> LocalBoxFuture<'_, Outcome> {
        Box::pin(async move {
            let (session, process) = (&turn.session, self.process(&turn.session));
            let id = format!("{}-{}-{}", session.world().seed(), session.number(), turn.conversation);
            let held = process.conversations.borrow_mut().remove(&turn.conversation);
            let mut conversation = held.unwrap_or_else(|| Conversation::new(id));
            let ended = process.agent.send(&mut conversation, turn.prompt(), &turn.cancel).await;
            process.conversations.borrow_mut().insert(turn.conversation, conversation);
            outcome::told(ended)
        })
    }

    fn restart(&self, session: &Session) {
        self.processes.borrow_mut().remove(&session.number());
    }
}
