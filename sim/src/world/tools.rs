//! Simulated tools. The ledger is on this side, so an effect counts even if its reply is lost.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::ledger::Entry;
use super::{MARK, Session};
use crate::chance::fingerprint;
use crate::fault::{Fault, FaultKind, Place, Point, Site};
use crate::trace::{EventKind, ToolEnd, ToolStarted};

/// The words of [`ToolAnswer::Garbled`].
pub(super) const GATEWAY_ERROR: &str = "The gateway got no valid answer from the service.";

/// What the caller of a tool gets.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ToolAnswer {
    /// JSON text.
    Result(Bytes),
    /// A verified failure before the effect.
    Failed { status: u16, message: &'static str, fatal: bool },
    /// An error that leaves the effect unknown.
    Garbled,
    /// The connection is reset.
    Lost,
    /// Nothing, ever.
    Hangs,
}

/// A tool request that has started, and may go on to its effect.
pub(crate) struct Begun {
    session: Session,
    here: Place,
    started: Arc<ToolStarted>,
    fault: Option<Fault>,
    interruption: Option<Fault>,
}

impl Session {
    /// Runs a simulated tool. It goes on to its effect even if the caller leaves.
    pub(crate) async fn run_tool(&self, tool: &str, arguments: Value, key: Option<&str>) -> ToolAnswer {
        let begun = self.begin_tool(tool, arguments, key);
        let (answer, answered) = oneshot::channel();
        self.world.spawn(async move {
            let _ = answer.send(match begun.lead_up().await {
                Ok(()) => begun.commit().await,
                Err(answer) => answer,
            });
        });
        answered.await.unwrap_or(ToolAnswer::Lost)
    }

    pub(crate) fn begin_tool(&self, tool: &str, arguments: Value, key: Option<&str>) -> Begun {
        self.world.observe_tools();
        let here = self.visit(Site::Tool);
        let started =
            ToolStarted { number: here.number, tool: tool.to_owned(), arguments, key: key.map(str::to_owned) };
        self.record_at(here, EventKind::ToolStarted(started.clone()));
        // The service may say "no effect" only if no other request with the key has had one, or still can.
        let can_vouch = key.is_none_or(|key| self.world.state().ledger.open(tool, key));
        let fits =
            |fault: &Fault| can_vouch || !matches!(fault.kind, FaultKind::FailBeforeEffect | FaultKind::FatalFailure);
        Begun {
            session: self.clone(),
            here,
            started: started.into(),
            fault: self.strike(here, &fits),
            interruption: self.interruption(here),
        }
    }

    /// Says what became of a key. One that has had no effect never will.
    pub(crate) async fn settle(&self, tool: &str, key: &str) -> ToolAnswer {
        let here = self.visit(Site::Settle);
        let (fault, interruption) = (self.strike(here, &|_| true), self.interruption(here));
        self.reach(Point::Before, interruption).await;
        self.delay(fault).await;
        if fault.is_some_and(|fault| fault.kind == FaultKind::Reset) {
            return ToolAnswer::Lost;
        }
        let fate = self.world.state().ledger.decide(tool, key, Entry::Void);
        let result = if let Some(Entry::Committed { result, .. }) = fate { Some(result) } else { None };
        self.record_at(here, EventKind::Settled { key: key.to_owned(), committed: result.is_some() });
        self.reach(Point::During, interruption).await;
        self.set_off(Point::After, interruption);
        ToolAnswer::Result(match result {
            Some(result) => [br#"{"effect":"committed","result":"#, &result[..], b"}"].concat().into(),
            None => Bytes::from_static(br#"{"effect":"none"}"#),
        })
    }

    /// Waits for ever, and marks the session as kept waiting.
    pub(crate) async fn stall<T>(&self) -> T {
        self.with_state(|state| state.stalled = true);
        std::future::pending().await
    }
}

impl Begun {
    /// Everything before the effect. An error is the answer of a request that gets no further.
    pub(crate) async fn lead_up(&self) -> Result<(), ToolAnswer> {
        self.session.reach(Point::Before, self.interruption).await;
        self.session.delay(self.fault).await;
        self.session.work(self.takes()).await;
        let failure = |status, message, fatal| ToolAnswer::Failed { status, message, fatal };
        let (end, answer) = match self.fault.map(|fault| (fault.kind, fault.strikes(Point::Before))) {
            Some((FaultKind::FailBeforeEffect, _)) => {
                (ToolEnd::FailedBeforeEffect, failure(503, "The service is busy. Nothing was done.", false))
            }
            Some((FaultKind::FatalFailure, _)) => (ToolEnd::Fatal, failure(403, "The account is suspended.", true)),
            Some((FaultKind::Reset, _)) => (ToolEnd::Unanswered, ToolAnswer::Lost),
            Some((FaultKind::ToolHangs, true)) => (ToolEnd::Unanswered, ToolAnswer::Hangs),
            _ => return Ok(()),
        };
        Err(self.abort(end, answer).await)
    }

    /// Ends the request with no effect.
    pub(crate) async fn abort(&self, end: ToolEnd, answer: ToolAnswer) -> ToolAnswer {
        if let Some(key) = &self.started.key {
            self.session.world.state().ledger.close(&self.started.tool, key);
        }
        self.end(end, answer).await
    }

    /// The effect, and everything after it.
    pub(crate) async fn commit(&self) -> ToolAnswer {
        let ToolStarted { tool, arguments, key, number } = &*self.started;
        let world = &self.session.world;
        let result = self.result();
        let fate = || Entry::Committed { request: self.started.clone(), result: result.clone() };
        let earlier = key.as_ref().and_then(|key| world.state().ledger.decide(tool, key, fate()));
        let refusal =
            |status, message| (ToolEnd::FailedBeforeEffect, ToolAnswer::Failed { status, message, fatal: false });
        let (end, answer) = match earlier {
            Some(Entry::Committed { request: first, result }) if first.arguments == *arguments => {
                (ToolEnd::Replayed, ToolAnswer::Result(result))
            }
            Some(Entry::Committed { .. }) => refusal(422, "This idempotency key was used with other arguments."),
            Some(_) => refusal(409, "This idempotency key was settled as having no effect."),
            None => {
                if !world.scenario().tool(tool).is_some_and(|tool| tool.reads_only) {
                    self.session.record_at(self.here, EventKind::Effect { number: *number });
                }
                (ToolEnd::Succeeded, ToolAnswer::Result(result))
            }
        };
        match self.fault.map(|fault| fault.kind) {
            Some(FaultKind::FailAfterEffect) => self.end(ToolEnd::Unanswered, ToolAnswer::Garbled).await,
            Some(FaultKind::LoseReply) => self.end(ToolEnd::Unanswered, ToolAnswer::Lost).await,
            Some(FaultKind::ToolHangs) => self.end(ToolEnd::Unanswered, ToolAnswer::Hangs).await,
            _ => self.end(end, answer).await,
        }
    }

    async fn end(&self, end: ToolEnd, answer: ToolAnswer) -> ToolAnswer {
        self.session.reach(Point::During, self.interruption).await;
        self.session.record_at(self.here, EventKind::ToolEnded { number: self.started.number, end });
        self.session.set_off(Point::After, self.interruption);
        answer
    }

    fn takes(&self) -> Duration {
        let world = &self.session.world;
        let listed = world.scenario().tool(&self.started.tool).and_then(|tool| tool.takes);
        listed.unwrap_or_else(|| Duration::from_millis(20 + fingerprint((world.seed(), self.here)) % 180))
    }

    fn result(&self) -> Bytes {
        let world = &self.session.world;
        let result = self.faulty_result().or_else(|| world.scenario().tool(&self.started.tool)?.result.clone());
        match result {
            Some(result) => result.to_string().into(),
            None => {
                format!(r#"{{"status":"ok","receipt":"{:08x}"}}"#, fingerprint((world.seed(), self.here)) as u32).into()
            }
        }
    }

    /// The result that a fault puts in place of the tool's own.
    pub(crate) fn faulty_result(&self) -> Option<Value> {
        Some(match self.fault?.kind {
            FaultKind::HugeOutput => {
                self.session.with_state(|state| state.overfull = true);
                json!("A line of a very long log. ".repeat(22_000))
            }
            FaultKind::NonBmpOutput => {
                let alignment = self.session.world.dice(("alignment", self.here)).below(4);
                json!("x".repeat(alignment) + &"🙂".repeat(20_000))
            }
            FaultKind::MarkedOutput => {
                self.session.with_state(|state| _ = state.marked.get_or_insert(false));
                json!(MARK)
            }
            _ => return None,
        })
    }
}
