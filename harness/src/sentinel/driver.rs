//! Carries out the decisions of [`case`](super::case). Each session has one watcher, which alone kills and starts it.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::case::{Case, Stage, Step, Stillness, decide, next_look};
use super::classify::{Classifier, Observation, Reading};
use super::event::{Event, Transition};
use super::guard::{Order, Refusal, Slot, State, count_refresh};
use super::policy::{Policy, Recovery};
use super::seam::{Records, SessionName, Sessions};

/// The kind of an event that concerns no wedge.
const NO_WEDGE: &str = "none";

/// A session may ask for its own refresh, so it gets this long to read the reply.
const REPLY_GRACE: Duration = Duration::from_secs(1);

/// Watches sessions for wedges.
pub struct Sentinel<S, R> {
    policy: Policy,
    classifier: Classifier,
    sessions: S,
    records: R,
    slots: BTreeMap<SessionName, Slot>,
}

impl<S: Sessions, R: Records> Sentinel<S, R> {
    /// Nothing happens until [`run`](Self::run).
    pub fn new(policy: Policy, classifier: Classifier, sessions: S, records: R) -> Self {
        let slots = sessions.list().into_iter().map(|name| (name, Slot::default())).collect();
        Self { policy, classifier, sessions, records, slots }
    }

    /// Watches until `stop`. Refreshes that have begun or were promised are finished first.
    pub async fn run(&self, stop: &CancellationToken) {
        join_all(self.slots.iter().map(|(name, slot)| {
            let (case, stillness, undelivered) = Default::default();
            Watcher { sentinel: self, name, slot, case, stillness, undelivered, unreadable: false }.run(stop)
        }))
        .await;
    }

    /// The sessions that it was given.
    pub fn sessions(&self) -> &S {
        &self.sessions
    }

    pub(super) fn order(&self, session: &SessionName, order: Order) -> Result<(), Refusal> {
        self.slots.get(session).ok_or(Refusal::Unknown)?.order(&self.records, session, order)
    }
}

struct Watcher<'a, S, R> {
    sentinel: &'a Sentinel<S, R>,
    name: &'a SessionName,
    slot: &'a Slot,
    case: Option<Case>,
    stillness: Stillness,
    undelivered: VecDeque<Event>,
    unreadable: bool,
}

impl<S: Sessions, R: Records> Watcher<'_, S, R> {
    async fn run(mut self, stop: &CancellationToken) {
        loop {
            let stopping = stop.is_cancelled();
            if let Some(order) = self.slot.take_order(if stopping { State::Closed } else { State::Free }) {
                self.obey(order).await;
                continue;
            }
            if stopping {
                return self.deliver().await;
            }
            let began = Instant::now();
            if self.look().await {
                continue;
            }
            self.deliver().await;
            tokio::select! {
                biased;
                () = self.slot.ordered.notified() => {}
                () = stop.cancelled() => {}
                () = sleep_until(next_look(&self.sentinel.policy, self.case.as_ref(), began)) => {}
            }
        }
    }

    /// Observes the session and takes one step. Returns whether to look again at once.
    async fn look(&mut self) -> bool {
        let policy = &self.sentinel.policy;
        let Ok(seen) = self.observe().await else { return false };
        let reading = self.read(seen.as_ref());
        let now = Instant::now();
        let idle = self.stillness.is_idle(policy, seen, now);
        match decide(policy, self.case.as_ref(), &reading, idle, now) {
            Step::Wait => return false,
            Step::Suspect(wedge) => {
                self.case = Some(Case { wedge, stage: Stage::Suspected, due: now + policy.confirm_window });
                self.audit(Transition::Suspected);
                return false;
            }
            Step::Clear => {
                self.audit(Transition::Cleared);
                self.case = None;
            }
            Step::Confirm => {
                self.advance(Stage::Confirmed);
                self.audit(Transition::Confirmed);
            }
            Step::Escalate(cause) => self.escalate(cause.into()),
            Step::Rehearse => {
                self.audit(Transition::WouldRespawn);
                self.escalate("recovery is a dry run".into());
            }
            // The route was first, and its order comes next.
            Step::Respawn | Step::Reap if !self.slot.take() => {}
            Step::Respawn => match count_refresh(&self.sentinel.records, self.name) {
                Ok(()) => self.respawn(true, None, reading).await,
                Err(refusal) => self.escalate(refusal.to_string()),
            },
            Step::Reap => self.reap().await,
        }
        true
    }

    async fn observe(&mut self) -> io::Result<Option<Observation>> {
        let seen = self.sentinel.sessions.observe(self.name).await;
        if let (Err(error), false) = (&seen, self.unreadable) {
            self.audit(Transition::Unreadable { error: error.to_string() });
        }
        self.unreadable = seen.is_err();
        seen
    }

    fn read(&self, seen: Option<&Observation>) -> Reading {
        seen.map(|seen| self.sentinel.classifier.classify(seen)).unwrap_or_default()
    }

    async fn obey(&mut self, order: Order) {
        self.audit(Transition::RefreshRequested { reason: order.reason });
        sleep(REPLY_GRACE).await;
        let seen = self.observe().await.unwrap_or_default();
        self.respawn(order.fresh, order.follow_up.as_deref(), self.read(seen.as_ref())).await;
    }

    async fn respawn(&mut self, fresh: bool, follow_up: Option<&str>, reading: Reading) {
        let sessions = &self.sentinel.sessions;
        self.audit(Transition::Respawning { fresh, dropped: reading.unanswered });
        let respawned = async {
            // The kill saves the resume entry, so clearing it any earlier would bring the wedge back.
            sessions.kill(self.name).await?;
            if fresh {
                sessions.clear_resume(self.name).await?;
            }
            sessions.spawn(self.name, follow_up).await
        };
        match respawned.await {
            Ok(()) => {
                self.audit(Transition::Respawned);
                (self.case, self.stillness) = (None, Stillness::default());
            }
            Err(error) => self.escalate(format!("the respawn failed: {error}")),
        }
    }

    async fn reap(&mut self) {
        self.stillness.since = None;
        if self.sentinel.policy.recovery != Recovery::Live {
            self.audit(Transition::WouldReap);
            return;
        }
        self.audit(Transition::Reaping);
        if let Err(error) = self.sentinel.sessions.kill(self.name).await {
            self.escalate(format!("the idle session could not be stopped: {error}"));
        }
    }

    fn advance(&mut self, stage: Stage) {
        if let Some(case) = &mut self.case {
            (case.stage, case.due) = (stage, Instant::now() + self.sentinel.policy.confirm_window);
        }
    }

    fn escalate(&mut self, cause: String) {
        self.advance(Stage::Escalated);
        self.undelivered.push_back(self.audit(Transition::Escalated { cause }));
    }

    async fn deliver(&mut self) {
        while let Some(event) = self.undelivered.front() {
            if let Err(error) = self.sentinel.records.escalate(event).await {
                self.audit(Transition::EscalationFailed { error: error.to_string() });
                return;
            }
            self.undelivered.pop_front();
        }
    }

    fn audit(&self, transition: Transition) -> Event {
        let records = &self.sentinel.records;
        let kind = self.case.as_ref().map_or(NO_WEDGE, |case| &case.wedge.kind).into();
        let event = Event { at: records.now(), session: self.name.clone(), kind, transition };
        records.audit(&event);
        event
    }
}
