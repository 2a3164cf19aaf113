//! Carries the provider's answer to the agent: whole, slowly, in pieces, or not at all.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{Either, Full, StreamBody};
use hyper::Response;
use hyper::body::Frame;
use hyper::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use tokio::time::sleep;

use super::Session;
use super::server::{Body, Reset};
use crate::chance::{Dice, fingerprint};
use crate::fault::{Fault, FaultKind, Place, Point};
use crate::trace::{AttemptId, EventKind};
use crate::wire::Codec;

/// A request to the provider that is under way. Dropping it early is the agent hanging up.
pub(super) struct Exchange {
    session: Session,
    pub here: Place,
    pub fault: Option<Fault>,
    conversation: u64,
    began: bool,
    answered: bool,
    closed: bool,
}

pub(super) struct Delivery {
    exchange: Exchange,
    interruption: Option<Fault>,
    head: Response<()>,
    takes: Duration,
    ping: Bytes,
    chunks: Vec<Bytes>,
    record: EventKind,
}

enum Step {
    Send(Bytes),
    Wait(Duration),
    Halfway,
    Answered(Box<EventKind>),
    Reset,
    Hang,
    Ping(Bytes),
}

impl Exchange {
    pub(super) fn new(session: Session, here: Place, conversation: u64) -> Self {
        Self { session, here, fault: None, conversation, began: false, answered: false, closed: false }
    }

    pub(super) fn id(&self) -> AttemptId {
        AttemptId { call: self.here.number, attempt: self.here.attempt }
    }

    fn answer(&mut self, record: EventKind, interruption: Option<Fault>) {
        let completes = matches!(&record, EventKind::Replied(replied) if replied.completes());
        let wait = if let EventKind::Rejected(rejected) = &record { rejected.retry_after } else { None };
        self.session.record_at(self.here, record);
        self.session.excuse(wait.unwrap_or_default());
        self.session.set_off(Point::After, interruption);
        if !completes {
            self.await_retry();
        }
        self.answered = true;
        self.closed = !self.fault.is_some_and(|fault| fault.kind.stalls());
    }

    fn drop_connection(&mut self, by_agent: bool) {
        self.session.record_at(self.here, EventKind::Dropped { attempt: self.id(), by_agent, began: self.began });
        if !self.answered {
            self.await_retry();
        }
        self.closed = true;
    }

    fn await_retry(&self) {
        self.session.with_state(|state| {
            if state.turn.number == self.here.turn {
                state.turn.calls.fail(self.conversation, self.id());
            }
        });
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if !self.closed {
            self.drop_connection(true);
        }
    }
}

impl Delivery {
    pub(super) fn new(
        exchange: Exchange,
        codec: &dyn Codec,
        status: u16,
        streamed: bool,
        takes: Duration,
        chunks: Vec<Bytes>,
        record: EventKind,
    ) -> Self {
        let head = Response::builder()
            .status(status)
            .header(
                CONTENT_TYPE,
                HeaderValue::from_static(if streamed { "text/event-stream" } else { "application/json" }),
            )
            .header(
                HeaderName::from_static(codec.request_id_header()),
                format!("req_{:016x}", fingerprint(exchange.here)),
            )
            .body(())
            .expect("the status and headers are ours");
        let interruption = exchange.session.interruption(exchange.here);
        Self { exchange, interruption, head, takes, ping: codec.ping(), chunks, record }
    }

    pub(super) fn header(&mut self, name: &'static str, value: String) {
        self.head.headers_mut().insert(name, value.try_into().expect("the value is ours"));
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.interruption.is_some()
    }

    pub(super) async fn send(mut self) -> Result<Response<Body>, Reset> {
        let session = &self.exchange.session;
        session.reach(Point::Before, self.interruption).await;
        session.delay(self.exchange.fault).await;
        session.work(self.takes).await;
        let kind = self.exchange.fault.map(|fault| fault.kind);
        if kind == Some(FaultKind::Reset) {
            self.exchange.drop_connection(false);
            return Err(Reset);
        }
        let in_steps = kind.is_some_and(|kind| kind.layer() == crate::Layer::Stream);
        if in_steps || (self.chunks.len() > 1 && self.interruption.is_some()) {
            return Ok(self.send_in_steps());
        }
        self.exchange.session.reach(Point::During, self.interruption).await;
        let body = if let EventKind::Replied(replied) = &self.record {
            replied.body.clone()
        } else {
            self.chunks.concat().into()
        };
        self.exchange.answer(self.record, self.interruption);
        Ok(self.head.map(|()| Either::Left(Full::new(body))))
    }

    fn send_in_steps(self) -> Response<Body> {
        let Self { exchange, interruption, head, ping, mut chunks, record, .. } = self;
        let kind = exchange.fault.map(|fault| fault.kind);
        if kind == Some(FaultKind::Rechunk) {
            chunks = rechunk(chunks.concat().into(), &mut exchange.session.world.dice(("chunks", exchange.here)));
        }
        let gap = exchange.fault.filter(|fault| fault.kind == FaultKind::SlowStream).map(|fault| fault.duration());
        let (count, mut record) = (chunks.len(), Some(Box::new(record)));
        let mut steps = VecDeque::new();
        for (index, chunk) in chunks.into_iter().enumerate() {
            steps.extend(gap.map(Step::Wait));
            steps.extend((index == count / 2).then_some(Step::Halfway));
            // The agent may act on the last chunk at once, so the record comes first.
            steps.extend(record.take_if(|_| index + 1 == count).map(Step::Answered));
            steps.push_back(Step::Send(chunk));
        }
        steps.extend(record.map(Step::Answered));
        match kind {
            Some(FaultKind::StreamReset) => steps.push_back(Step::Reset),
            // A command that waited for the end would cost real time, and hide what it makes of the error.
            Some(FaultKind::StreamError) if exchange.session.world.network().pace().real_time => {}
            Some(FaultKind::Stall | FaultKind::StreamError) => steps.push_back(Step::Hang),
            Some(FaultKind::StallWithPings) => steps.push_back(Step::Ping(ping)),
            _ => {}
        }
        let frames = futures_util::stream::unfold((exchange, steps), move |(mut exchange, mut steps)| async move {
            let frame = next_chunk(&mut exchange, &mut steps, interruption).await?.map(Frame::data);
            Some((frame, (exchange, steps)))
        });
        head.map(|()| Either::Right(StreamBody::new(Box::pin(frames) as _)))
    }
}

async fn next_chunk(
    exchange: &mut Exchange,
    steps: &mut VecDeque<Step>,
    interruption: Option<Fault>,
) -> Option<Result<Bytes, Reset>> {
    let pace = exchange.session.world.network().pace();
    loop {
        match steps.pop_front()? {
            Step::Send(chunk) => {
                exchange.began = true;
                return Some(Ok(chunk));
            }
            Step::Wait(gap) => {
                exchange.session.excuse(gap);
                sleep(gap).await;
            }
            Step::Halfway => exchange.session.reach(Point::During, interruption).await,
            Step::Answered(record) => {
                exchange.answer(*record, interruption);
                let hangs = matches!(steps.back(), Some(Step::Hang | Step::Ping(_)));
                exchange.session.with_state(|state| state.stalled = hangs);
            }
            Step::Reset => {
                // Lets what was sent arrive first.
                sleep(pace.beat).await;
                return Some(Err(Reset));
            }
            Step::Hang => std::future::pending().await,
            Step::Ping(ping) => {
                sleep(pace.ping_interval).await;
                steps.extend([Step::Send(ping.clone()), Step::Ping(ping)]);
            }
        }
    }
}

/// Cuts `body` at seeded bytes, and inside the first characters that have several.
fn rechunk(mut body: Bytes, dice: &mut Dice) -> Vec<Bytes> {
    let longest = (body.len() / 32).max(8);
    let mut chunks = Vec::new();
    while !body.is_empty() {
        let length = body.len().min(1 + dice.below(longest));
        let inside_character = body[..length].iter().position(|byte| *byte >= 0xC0).filter(|_| chunks.len() < 256);
        chunks.push(body.split_to(inside_character.map_or(length, |lead| lead + 1)));
    }
    chunks
}
