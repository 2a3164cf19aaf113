//! Rebuilds the trace that the lab would have seen, so that the same invariants judge a recording.

use std::time::Duration;

use super::exchange::Exchange;
use super::response::Response;
use crate::subject::{Outcome, Status};
use crate::trace::{Event, EventKind, Halt, Rejected, Replied, Trace};
use crate::wire::ErrorKind;

/// The trace, and the number of the entry behind each event.
pub(super) fn trace(exchanges: &[Exchange], call_cap: u32, succeeded: bool) -> (Trace, Vec<usize>) {
    let mut events = Vec::new();
    for (index, exchange) in exchanges.iter().enumerate() {
        let (began, ended) = exchange.times.unwrap_or_default();
        let mut add =
            |at: Duration, kind| events.push((Event { at, session: 1, turn: exchange.turn, kind }, exchange.entry));
        add(began, EventKind::Asked(exchange.asked.clone()));
        if exchange.asked.step + 1 == call_cap {
            add(began, EventKind::Halted(Halt::Runaway));
        }
        exchange.fault.into_iter().for_each(|fault| add(began, EventKind::Fault(fault)));
        add(ended, answer(exchange));
        if succeeded && index + 1 == exchanges.len() {
            add(ended, EventKind::TurnEnded(Outcome::new(Status::Success, "")));
        }
    }
    let (events, entries) = events.into_iter().unzip();
    (Trace { events, real_time: true, ..Trace::default() }, entries)
}

fn answer(exchange: &Exchange) -> EventKind {
    let id = exchange.asked.id;
    match &exchange.response {
        Response::Missing => EventKind::Dropped { attempt: id, by_agent: false, began: false },
        Response::Error { status, fault, message } => EventKind::Rejected(Rejected {
            id,
            status: *status,
            error: fault.and_then(|fault| fault.error()).unwrap_or(ErrorKind::InvalidRequest),
            caused: fault.is_none(),
            message: message.clone(),
            // Without times, nothing shows whether the agent waited.
            retry_after: exchange.wait.filter(|_| exchange.times.is_some()),
        }),
        Response::Reply { reply, damage, .. } => {
            EventKind::Replied(Replied { id, reply: reply.clone(), damage: *damage, body: Default::default() })
        }
    }
}
