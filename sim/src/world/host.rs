//! The people and the machine: they send messages, approve, deny, crash and restart.

use std::cell::Cell;
use std::time::Duration;

use serde_json::Value;
use tokio::time::sleep;

use super::session::Controls;
use super::terminal::script;
use super::{MARK, Session, World};
use crate::fault::{FaultKind, Site};
use crate::scenario::{Approvals, UserTurn};
use crate::subject::{Agent, ApprovalRequest, Decision, Input, Outcome, Status, Turn};
use crate::trace::{EventKind, Halt};

const GENERAL_TASK: &str = "Use your tools to settle the customer's request, and say what you did.";
/// An agent that asks again after every answer makes no model call and lets time pass, so nothing else would stop it.
const APPROVALS_PER_CALL_MAX: u32 = 10;

/// Plays the scenario to its end, or until the world halts it.
pub(crate) async fn direct(world: &World, agent: &dyn Agent) {
    let session = world.session(1);
    let played = async {
        match world.watched() {
            Some(watched) => script::play(&watched, agent).await,
            None => converse(&session, agent, &world.scenario().turns).await,
        }
        world.finish_work().await;
    };
    tokio::select! {
        biased;
        () = world.0.halted.cancelled() => {}
        () = agent.background() => {}
        () = played => {}
    }
}

async fn converse(session: &Session, agent: &dyn Agent, turns: &[UserTurn]) {
    let general = [UserTurn { say: GENERAL_TASK.into(), ..UserTurn::default() }];
    for turn in if turns.is_empty() { &general } else { turns } {
        for _ in 0..turn.times.map_or(1, |times| times.get()) {
            session.work(turn.after.unwrap_or_default()).await;
            let outcome = take_turn(session, agent, 1, turn).await;
            linger(session, &outcome).await;
        }
    }
}

/// Sends one message, and sees it through crashes and approvals to its outcome.
pub(super) async fn take_turn(session: &Session, agent: &dyn Agent, conversation: u32, turn: &UserTurn) -> Outcome {
    session.begin_turn();
    let mut message = turn.say.clone();
    if turn.marked {
        message = format!("{message} {MARK}");
        session.with_state(|state| state.marked = Some(turn.reworded));
    }
    let caller = Caller { session, agent, conversation, message, has_cancelled: Cell::new(false) };
    let mut outcome = caller.call(Input::Message(caller.message.clone())).await;
    let mut patience = 0..session.world.scenario().call_cap().saturating_mul(APPROVALS_PER_CALL_MAX);
    while let Some(request) = outcome.approval.clone()
        && session.world.scenario().host.approvals != Approvals::Ignore
    {
        if patience.next().is_none() {
            session.halt(Halt::Runaway);
            return std::future::pending().await;
        }
        session.record(EventKind::Returned(outcome));
        outcome = caller.decide(request).await;
    }
    session.record(EventKind::TurnEnded(outcome.clone()));
    outcome
}

/// After a cancel, work that was left running has time to show itself.
pub(super) async fn linger(session: &Session, outcome: &Outcome) {
    if outcome.status == Status::Cancelled {
        session.work(Duration::from_secs(10)).await;
    }
}

struct Caller<'a> {
    session: &'a Session,
    agent: &'a dyn Agent,
    conversation: u32,
    message: String,
    /// The caller has cancelled, and so sends nothing more in this turn.
    has_cancelled: Cell<bool>,
}

impl Caller<'_> {
    /// Calls the agent until it returns, restarting it after each crash.
    async fn call(&self, mut input: Input) -> Outcome {
        let (session, conversation) = (self.session, self.conversation);
        loop {
            let controls = Controls::default();
            session.with_state(|state| state.controls = Some(controls.clone()));
            session.record(EventKind::Input { conversation, input: input.clone() });
            let turn = Turn { session: session.clone(), conversation, input, cancel: controls.cancel.clone() };
            let outcome = tokio::select! {
                biased;
                () = controls.crash.cancelled() => None,
                outcome = self.agent.turn(turn) => Some(outcome),
                never = watch_for_hang(session) => match never {},
            };
            session.with_state(|state| state.controls = None);
            self.has_cancelled.set(controls.cancel.is_cancelled());
            if let Some(outcome) = outcome {
                return outcome;
            }
            self.crash();
            if session.world.scenario().host.abandons_crashed_turns || self.has_cancelled.get() {
                return Outcome::new(Status::Crashed, "");
            }
            // The provider sees the dead process's connections close before the new one makes any.
            sleep(session.world.network().pace().hold).await;
            input = Input::Resume(self.message.clone());
        }
    }

    fn crash(&self) {
        self.session.record(EventKind::Crashed);
        self.agent.restart(self.session);
    }

    async fn decide(&self, request: ApprovalRequest) -> Outcome {
        let session = self.session;
        let here = session.visit(Site::Approval);
        let approved = match session.world.scenario().host.approvals {
            Approvals::Random => !session.world.dice(("approval", here)).one_in(3),
            answer => answer == Approvals::Approve,
        };
        let fault = session.strike(here, &|_| true);
        if session.interruption(here).is_some() {
            self.crash();
        }
        let late = fault.filter(|fault| fault.kind == FaultKind::ApprovalLate);
        session.work(late.map_or(Duration::from_secs(1), |late| late.duration())).await;
        let answer = |request, approved| self.call(Input::Decision(Decision { request, approved }));
        let kind = fault.map(|fault| fault.kind);
        let mistaken = match kind {
            Some(FaultKind::ApprovalSwapped) => {
                Some(ApprovalRequest { arguments: altered(&request.arguments), ..request.clone() })
            }
            Some(FaultKind::ApprovalInvented) => {
                Some(ApprovalRequest { id: format!("{}0", request.id), ..request.clone() })
            }
            _ => None,
        };
        if let Some(mistaken) = mistaken {
            match answer(mistaken, true).await {
                cancelled if self.has_cancelled.get() => return cancelled,
                refusal => session.record(EventKind::Returned(refusal)),
            }
        }
        let outcome = answer(request.clone(), approved).await;
        if kind == Some(FaultKind::ApprovalTwice) && !self.has_cancelled.get() {
            match answer(request, approved).await {
                cancelled if self.has_cancelled.get() => return cancelled,
                refusal => session.record(EventKind::Returned(refusal)),
            }
        }
        outcome
    }
}

/// The same shape, with every value changed.
fn altered(arguments: &Value) -> Value {
    match arguments {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), altered(value))).collect(),
        Value::Number(number) => (number.as_f64().unwrap_or_default() + 1000.0).into(),
        Value::String(text) => format!("{text}9").into(),
        other => Value::Array(vec![other.clone()]),
    }
}

/// Halts the run when the agent has done nothing for too long.
async fn watch_for_hang(session: &Session) -> std::convert::Infallible {
    let pace = session.world.network().pace();
    loop {
        let (quiet_from, stalled) = session.with_state(|state| (state.quiet_from, state.stalled));
        let waited = if stalled { pace.stall_patience } else { pace.patience };
        let left = (quiet_from + waited).saturating_sub(session.world.elapsed());
        if left.is_zero() {
            session.halt(Halt::Hang { waited, stalled });
            return std::future::pending().await;
        }
        sleep(left.min(pace.stall_patience / 20)).await;
    }
}
