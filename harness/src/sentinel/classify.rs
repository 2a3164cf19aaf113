//! The one judge of whether a session is wedged, from a pane or from receipts.

use super::family::Family;
use super::pane;
use super::receipt::{Receipt, TurnEnd};
use super::wording::{self, squeeze};

/// Rejections in a row that make a wedge when no family names them.
const UNNAMED_REPEATS: usize = 3;

/// What can be seen of a session.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observation {
    /// A capture of its terminal, with or without escape codes.
    Pane(String),
    /// Its receipts, oldest first.
    Receipts(Vec<Receipt>),
}

/// What an observation shows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// Set when the latest finished turns make a wedge.
    pub wedge: Option<Wedge>,
    /// A turn is running, and may yet succeed.
    pub busy: bool,
    /// The latest messages, which were rejected or are still waiting. A respawn would drop them.
    pub unanswered: Vec<String>,
}

/// A run of rejected turns that reaches to the present.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wedge {
    /// The family's name, or `repeated-failure`.
    pub kind: String,
    /// How many turns in a row were rejected.
    pub failures: usize,
    /// How many earlier turns are in view.
    turns_before: usize,
    /// The message and answer of the turn just before the run, if it is in view.
    anchor: Option<String>,
}

impl Wedge {
    /// Whether this is still the run of failures that `earlier` saw, with no other turn between.
    ///
    /// Turns scroll out of view, so the count before the run may fall. Only a new turn raises it or moves the anchor.
    pub(super) fn continues(&self, earlier: &Self) -> bool {
        self.turns_before <= earlier.turns_before && (self.anchor.is_none() || self.anchor == earlier.anchor)
    }
}

/// Judges observations against the built-in families and any others.
#[derive(Clone, Debug)]
pub struct Classifier {
    policy: Family,
    others: Vec<Family>,
}

impl Default for Classifier {
    fn default() -> Self {
        Self::with_families([])
    }
}

/// A rejected turn, and the family that knows the error.
struct Rejection<'a> {
    message: &'a str,
    family: Option<&'a Family>,
}

impl Classifier {
    /// Adds families to the built-in ones. One with a built-in `kind` adds to that family's signatures.
    pub fn with_families(families: impl IntoIterator<Item = Family>) -> Self {
        Self { policy: Family::policy(), others: [Family::thinking_block()].into_iter().chain(families).collect() }
    }

    /// Reads one observation, in time and memory linear in its size.
    pub fn classify(&self, observation: &Observation) -> Reading {
        match observation {
            Observation::Pane(capture) => self.read_pane(capture),
            Observation::Receipts(receipts) => self.read_receipts(receipts),
        }
    }

    fn read_pane(&self, capture: &str) -> Reading {
        let plain;
        let mut capture = capture.trim_start_matches('\u{feff}');
        if capture.contains('\x1b') {
            plain = anstream::adapter::strip_str(capture).collect::<String>();
            capture = &plain;
        }
        let pane = pane::read(capture);
        let run: Vec<_> = pane.turns.iter().rev().map_while(|turn| self.rejection(turn)).collect();
        let before = match &pane.turns[..pane.turns.len() - run.len()] {
            // What is left of an error that is scrolling out is no other turn.
            [pane::Turn { message: "", answer: "", .. }] => &[],
            before => before,
        };
        let anchor = before.last().filter(|turn| !turn.message.is_empty());
        let anchor = anchor.map(|turn| squeeze(turn.message) + &squeeze(turn.answer));
        reading(&run, before.len(), anchor, pane.waiting, pane.busy)
    }

    fn rejection<'a>(&'a self, turn: &pane::Turn<'a>) -> Option<Rejection<'a>> {
        let error = turn.error?;
        let text = squeeze(error.text);
        if wording::status_excuses(&text) {
            return None;
        }
        let family = [&self.policy].into_iter().chain(&self.others).find(|family| family.matches(&text));
        let family = family.filter(|family| !error.doubtful || family.repeats.get() > 1);
        let unnamed = || (error.declared || wording::admits_failure(&text)) && !wording::words_excuse(&text);
        (family.is_some() || unnamed()).then_some(Rejection { message: turn.message, family })
    }

    fn read_receipts(&self, receipts: &[Receipt]) -> Reading {
        let running = receipts.last().filter(|receipt| receipt.end == TurnEnd::Running);
        let ended: Vec<_> = receipts.iter().filter(|receipt| receipt.end != TurnEnd::Running).collect();
        let run = ended.iter().rev().map_while(|receipt| match receipt.end {
            TurnEnd::Refused => Some(Rejection { message: &receipt.message, family: Some(&self.policy) }),
            TurnEnd::Rejected => Some(Rejection { message: &receipt.message, family: None }),
            _ => None,
        });
        let run: Vec<_> = run.collect();
        let before = &ended[..ended.len() - run.len()];
        let anchor = before.last().map(|receipt| receipt.message.clone());
        let waiting = running.iter().map(|receipt| receipt.message.as_str()).collect();
        reading(&run, before.len(), anchor, waiting, running.is_some())
    }
}

/// `run` holds the latest rejections, newest first.
fn reading(
    run: &[Rejection<'_>],
    turns_before: usize,
    anchor: Option<String>,
    waiting: Vec<&str>,
    busy: bool,
) -> Reading {
    let wedge = kind(run).map(|kind| Wedge { kind: kind.into(), failures: run.len(), turns_before, anchor });
    let rejected = run.iter().rev().map(|rejection| rejection.message).filter(|message| !message.is_empty());
    Reading { wedge, busy, unanswered: rejected.chain(waiting).map(String::from).collect() }
}

fn kind<'a>(run: &[Rejection<'a>]) -> Option<&'a str> {
    let name = |rejection: &Rejection<'a>| rejection.family.map(|family| &family.kind);
    let named = run.chunk_by(|a, b| name(a) == name(b)).find_map(|same| {
        same[0].family.filter(|family| same.len() >= family.repeats.get()).map(|family| family.kind.as_str())
    });
    named.or((run.len() >= UNNAMED_REPEATS).then_some("repeated-failure"))
}
