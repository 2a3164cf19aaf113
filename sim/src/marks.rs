//! Rare situations that a thorough sweep gets into. One that is never reached shows where the search is blind.

use crate::fault::{Cut, FaultKind};
use crate::invariants::Evidence;
use crate::trace::{EventKind, Stamp, ToolEnd, TurnRecord};

type TurnMark = (&'static str, fn(&TurnRecord) -> bool);
type EventMark = (&'static str, fn(&EventKind) -> bool);

const OF_TURNS: &[TurnMark] = &[
    ("cancel-in-a-back-off", |turn| {
        let latest = |cancel| turn.attempts.iter().rfind(|attempt| attempt.stamp < cancel);
        turn.cancelled
            .and_then(latest)
            .and_then(|attempt| attempt.rejected())
            .is_some_and(|(_, it)| it.error.is_transient())
    }),
    ("cancel-between-effect-and-reply", |turn| {
        turn.cancelled.is_some_and(|cancel| effects_in_flight(turn, cancel) > 0)
    }),
    ("cancel-in-a-parallel-batch", |turn| {
        let in_flight = |cancel| {
            turn.tools.iter().filter(|run| run.stamp < cancel && run.end.is_none_or(|(at, _)| cancel < at)).count()
        };
        turn.cancelled.map(in_flight) > Some(1)
    }),
    ("crash-between-effect-and-reply", |turn| turn.crashes.iter().any(|crash| effects_in_flight(turn, *crash) > 0)),
    ("second-crash-in-a-turn", |turn| turn.crashes.len() > 1),
    ("third-attempt", |turn| turn.attempts.iter().any(|attempt| attempt.asked.id.attempt == 3)),
    ("second-model-answers", |turn| {
        turn.attempts.iter().any(|it| it.completed() && it.asked.model != turn.attempts[0].asked.model)
    }),
    ("cut-inside-a-number", |turn| turn.faults.iter().any(|(_, fault)| fault.cut == Some(Cut::InNumber))),
    ("request-arrives-after-it-was-settled", |turn| {
        let was_refused = turn.tools.iter().any(|run| matches!(run.end, Some((_, ToolEnd::FailedBeforeEffect))));
        was_refused && !turn.suffered(&[FaultKind::FailBeforeEffect])
    }),
];

const OF_EVENTS: &[EventMark] = &[
    ("settled-as-committed", |event| matches!(event, EventKind::Settled { committed: true, .. })),
    ("settled-as-no-effect", |event| matches!(event, EventKind::Settled { committed: false, .. })),
    ("store-write-lands-and-reports-failure", |event| {
        matches!(event, EventKind::Stored { applied: true, failed: true, .. })
    }),
    ("history-refused-for-its-content", |event| matches!(event, EventKind::Rejected(rejected) if rejected.caused)),
];

fn effects_in_flight(turn: &TurnRecord, moment: Stamp) -> usize {
    let has_effect = turn.tools.iter().filter(|run| run.effect.is_some_and(|effect| effect < moment));
    has_effect.filter(|run| run.end.is_none_or(|(end, _)| moment < end)).count()
}

/// Every mark. Each kind of fault is one, under its own name.
pub(crate) fn all() -> impl Iterator<Item = &'static str> {
    let situations = OF_TURNS.iter().map(|mark| mark.0).chain(OF_EVENTS.iter().map(|mark| mark.0));
    situations.chain(FaultKind::ALL.iter().map(|kind| kind.name()))
}

/// The marks that a run reached, some perhaps more than once.
pub(crate) fn reached(evidence: &Evidence) -> Vec<&'static str> {
    let of_turns = OF_TURNS.iter().filter(|(_, is_in)| evidence.turns.iter().any(is_in)).map(|mark| mark.0);
    let of_events =
        OF_EVENTS.iter().filter(|(_, is)| evidence.trace.events.iter().any(|event| is(&event.kind))).map(|mark| mark.0);
    of_turns.chain(of_events).chain(evidence.trace.faults().map(|fault| fault.kind.name())).collect()
}
