//! Seats the real sentinel beside the harness, in scenarios that have a `[sentinel]` table.

mod careless;
mod machine;

use futures_util::future::{LocalBoxFuture, join};
use futures_util::{StreamExt, stream};
use redloop_harness::CancellationToken;
use redloop_harness::sentinel::{Classifier, Policy, Receipt, Recovery, RefreshRoute, Sentinel, TurnEnd};
use redloop_sim::{Agent, Declared, Input, Outcome, REFRESH_TOKEN, Seat, Session, Turn, World, scenario};

use serde::Deserialize;

use self::careless::Careless;
use self::machine::Machine;

/// A seat for the harness, and for its sentinel where a scenario wants one.
pub(crate) struct WithSentinel<S>(pub S);

struct Watched {
    harness: Box<dyn Agent>,
    careless: Careless,
    machine: Machine,
    policy: Policy,
}

impl<S: Seat> Seat for WithSentinel<S> {
    fn start(&self, world: &World) -> Box<dyn Agent> {
        let Some(watched) = world.watched() else { return self.0.start(world) };
        let recovery = match watched.recovery {
            scenario::Recovery::DetectOnly => Policy::default().recovery,
            scenario::Recovery::DryRun => Recovery::DryRun,
            scenario::Recovery::Live => Recovery::Live,
        };
        Box::new(Watched {
            harness: self.0.start(world),
            careless: Careless::default(),
            machine: Machine::new(world.clone(), watched.terminals),
            policy: Policy { recovery, reap_idle_after: watched.reap_idle_after, ..Policy::default() },
        })
    }

    fn declared(&self) -> Option<Declared> {
        self.0.declared()
    }
}

impl Agent for Watched {
    fn turn(&self, turn: Turn) -> LocalBoxFuture<'_, Outcome> {
        let post = self.machine.post(turn.session.number());
        if let Some(protocol) = post.terminal.careless() {
            return Box::pin(self.careless.turn(protocol, turn));
        }
        Box::pin(async move {
            if let Input::Message(message) = &turn.input {
                post.receipts.borrow_mut().push(Receipt { message: message.clone(), end: TurnEnd::Running });
            }
            let outcome = self.harness.turn(turn).await;
            // A request for approval does not end the turn, and nor does an answer that was not due.
            if outcome.approval.is_some() || outcome.reason == "not-pending" {
                return outcome;
            }
            // The host may fail before it gets to call the agent.
            let end = outcome
                .reported
                .get("receipt")
                .and_then(|end| TurnEnd::deserialize(end).ok())
                .unwrap_or(TurnEnd::Failed);
            let mut receipts = post.receipts.borrow_mut();
            let message = receipts.last().map(|started| started.message.clone()).unwrap_or_default();
            receipts.push(Receipt { message, end });
            outcome
        })
    }

    fn restart(&self, session: &Session) {
        self.harness.restart(session);
    }

    fn background(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {
            // The sessions begin first.
            tokio::task::yield_now().await;
            let sentinel = Sentinel::new(self.policy, Classifier::default(), &self.machine, &self.machine);
            let route = RefreshRoute::new(&sentinel, REFRESH_TOKEN);
            let callers = stream::repeat(()).then(|()| self.machine.world.accept_refresh());
            let never = CancellationToken::new();
            join(sentinel.run(&never), callers.for_each_concurrent(None, |caller| route.serve(caller))).await;
        })
    }
}
