//! Plays each watched session's steps, and shows their turns on its pane.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, timeout_at};

use super::{BLIND_FOR, Terminal, Watched, blames_conversation};
use crate::fault::{Fault, Place};
use crate::scenario::{Breakage, Step, UserTurn, View};
use crate::subject::{Agent, Outcome, Status};
use crate::trace::{Event, EventKind, Rejected, Sign, Watch};
use crate::wire::ErrorKind;
use crate::world::host::{linger, take_turn};

/// After the last step, a sentinel has time for a scan, a window, a respawn and a second try at an escalation.
const SETTLING: Duration = Duration::from_secs(100);
const AWAIT_AT_MOST: Duration = Duration::from_secs(120);

pub(in crate::world) async fn play(watched: &Watched, agent: &dyn Agent) {
    let Watched { recovery, reap_idle_after, ref terminals } = *watched;
    join_all(terminals.iter().map(|terminal| async move {
        let careless = terminal.careless().is_some();
        terminal.record(Watch::Began { view: terminal.view(), careless, recovery, reap_idle_after });
        Player { terminal, agent }.play().await;
    }))
    .await;
}

struct Player<'a> {
    terminal: &'a Terminal,
    agent: &'a dyn Agent,
}

impl Player<'_> {
    async fn play(&self) {
        let terminal = self.terminal;
        if terminal.script().breaks == Some(Breakage::Look) {
            self.pause(BLIND_FOR).await;
        }
        for (index, step) in self.steps().into_iter().enumerate() {
            for repeat in 0..step.times.map_or(1, |times| times.get()) {
                let mut dice = terminal.session.world.dice(("pause", terminal.script, index, repeat));
                let longest = *dice.pick(&[0, 3_000, 25_000]);
                let pause = step.after.unwrap_or(Duration::from_millis(dice.between(0..=longest)));
                terminal.with(|state| state.awaited = step.on.clone().map(|name| (name, step.heals)));
                self.pause(if step.on.is_some() { AWAIT_AT_MOST } else { pause }).await;
                terminal.with(|state| state.awaited = None);
                self.take(step).await;
            }
        }
        self.pause(SETTLING).await;
        terminal.record(Watch::Ended);
    }

    fn steps(&self) -> Vec<&Step> {
        let (terminal, script) = (self.terminal, self.terminal.script());
        let Some(count) = script.draw else { return script.steps.iter().collect() };
        let mut dice = terminal.session.world.dice(("steps", terminal.script));
        (0..count.get()).map(|_| dice.pick(&script.steps)).collect()
    }

    /// Waits, and meanwhile sends any follow-up prompt. An awaited event ends the wait.
    async fn pause(&self, length: Duration) {
        let until = Instant::now() + length;
        let (wake, is_awaiting) = self.terminal.with(|state| (state.wake.clone(), state.awaited.is_some()));
        while timeout_at(until, wake.notified()).await.is_ok() {
            if let Some(say) = self.terminal.with(|state| state.follow_up.take()) {
                self.take(&Step { say: Some(say), ..Step::default() }).await;
            }
            if is_awaiting && self.terminal.with(|state| state.awaited.is_none()) {
                return;
            }
        }
    }

    async fn take(&self, step: &Step) {
        let terminal = self.terminal;
        join_all(step.refresh.iter().map(|&request| terminal.ask_for_refresh(request))).await;
        if terminal.with(|state| state.process.is_cancelled()) {
            return;
        }
        if let Some(text) = step.print.as_ref().filter(|_| terminal.view() == View::Pane) {
            terminal.with(|state| state.pane.print(text));
            terminal.record(Watch::Shown { sign: Sign::NoRejection });
        }
        if let Some(say) = &step.say {
            self.say(say, step).await;
        }
    }

    async fn say(&self, say: &str, step: &Step) {
        let (terminal, session) = (self.terminal, &self.terminal.session);
        if step.heals {
            terminal.heal();
        }
        if let Some(fault) = step.fault {
            let at = Place { session: session.number, turn: session.turn() + 1, ..fault.at };
            session.with_state(|state| state.scripted = Some(Fault { at, ..fault }));
        }
        let (process, conversation, is_new_process) = terminal.with(|state| {
            state.pane.message(say);
            (state.process.clone(), state.conversation, std::mem::take(&mut state.was_killed))
        });
        if is_new_process {
            self.agent.restart(session);
        }
        let first_event = session.world.state().events.len();
        let turn =
            UserTurn { say: say.to_owned(), marked: step.marked, reworded: step.reworded, ..UserTurn::default() };
        tokio::select! {
            biased;
            () = process.cancelled() => {
                session.with_state(|state| state.controls = None);
                session.record(EventKind::Crashed);
                session.record(EventKind::TurnEnded(Outcome::new(Status::Crashed, "")));
            }
            outcome = take_turn(session, self.agent, conversation, &turn) => {
                self.show(&outcome, first_event);
                linger(session, &outcome).await;
            }
        }
    }

    /// Draws the end of a turn, from what the world saw of it.
    fn show(&self, outcome: &Outcome, first_event: usize) {
        let (terminal, session) = (self.terminal, &self.terminal.session);
        let (mut tools, mut ending) = (Vec::new(), Ending::Other);
        for Event { kind, .. } in
            session.world.state().events[first_event..].iter().filter(|it| it.session == session.number)
        {
            match kind {
                EventKind::ToolStarted(started) => tools.push(started.clone()),
                EventKind::Rejected(rejected) => ending = Ending::Rejected(rejected.clone()),
                EventKind::Unreachable { .. } | EventKind::Asked(_) => ending = Ending::Offline,
                EventKind::Stored { failed: true, .. } => ending = Ending::Other,
                _ => {}
            }
        }
        let (sign, error) = match ending {
            _ if outcome.status != Status::Failed => (Sign::NoRejection, None),
            Ending::Rejected(rejected) => {
                let (sign, words) = self.words(&rejected);
                (sign, Some(words))
            }
            Ending::Offline => (Sign::NoRejection, Some("Connection error.".into())),
            Ending::Other => (Sign::NoRejection, None),
        };
        terminal.with(|state| {
            for started in &tools {
                let result =
                    session.world.scenario().tool(&started.tool).and_then(|tool| tool.result.as_ref()?.as_str());
                state.pane.reply(&format!("{}({})", started.tool, started.arguments));
                state.pane.note(result.unwrap_or("Done"));
            }
            match (error, outcome.status) {
                (Some(error), _) => state.pane.error(&error, !tools.is_empty()),
                (None, Status::Success) => state.pane.reply(&outcome.text),
                (None, _) => state.pane.note("Interrupted"),
            }
            state.pane.end_turn();
        });
        session.with_state(|state| state.was_rejected = sign != Sign::NoRejection);
        terminal.record(Watch::Shown { sign });
    }

    /// A terminal shows a status with every error but a policy rejection.
    fn words(&self, rejected: &Rejected) -> (Sign, String) {
        let sign = match rejected.error {
            ErrorKind::Policy => {
                let is_known =
                    self.terminal.view() == View::Receipts || rejected.message.contains("violate our Usage Policy");
                return (if is_known { Sign::Policy } else { Sign::OtherRejection }, rejected.message.clone());
            }
            ErrorKind::InvalidRequest if rejected.message.contains("cannot be modified") => Sign::ThinkingBlock,
            error if blames_conversation(error) => Sign::OtherRejection,
            _ => Sign::NoRejection,
        };
        (sign, format!("{} {}", rejected.status, rejected.message))
    }
}

/// The last thing that a turn had to do with the provider.
enum Ending {
    Rejected(Rejected),
    Offline,
    Other,
}
