//! The order in which a stream says a reply, which every protocol shares.

use super::{Call, Reply, StreamEnd, StreamStyle};

#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    Thinking(&'a str),
    Text(&'a str),
    /// With its position among the calls.
    Call(usize, &'a Call),
}

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Open,
    Piece(&'a str),
    Close,
}

/// What a reply says, in order. Empty text is no part.
pub(super) fn parts(reply: &Reply, hide_thinking: bool) -> Vec<Part<'_>> {
    let thinking = reply.thinking.as_deref().map(|text| Part::Thinking(if hide_thinking { "" } else { text }));
    let text = (!reply.text.is_empty()).then_some(Part::Text(&reply.text));
    let calls = reply.calls.iter().enumerate().map(|(position, call)| Part::Call(position, call));
    thinking.into_iter().chain(text).chain(calls).collect()
}

/// Each step with the index of its part. A stream that does not finish leaves its last part open.
pub(super) fn steps<'a>(parts: &[Part<'a>], style: StreamStyle) -> Vec<(usize, Step<'a>)> {
    let mut steps = Vec::with_capacity(parts.len() * 8);
    for (index, part) in parts.iter().enumerate() {
        let (text, alternates) = match *part {
            Part::Thinking(text) | Part::Text(text) => (text, false),
            Part::Call(_, call) => (&*call.arguments, style.interleave),
        };
        // Steps of one round keep their order, so only calls that alternate leave round 0.
        let round = |round: usize| if alternates { round } else { 0 };
        steps.push((0, index, Step::Open));
        steps.extend(fragments(text).zip(1..).map(|(piece, count)| (round(count), index, Step::Piece(piece))));
        steps.push((round(usize::MAX), index, Step::Close));
    }
    steps.sort_by_key(|(round, ..)| *round);
    if style.end != StreamEnd::Finished {
        steps.pop();
    }
    steps.into_iter().map(|(_, index, step)| (index, step)).collect()
}

/// Splits text into the deltas of a stream: short ones, but never more than about 64.
fn fragments(text: &str) -> impl Iterator<Item = &str> {
    let size = (text.len() / 64).max(12);
    let mut rest = text;
    std::iter::from_fn(move || {
        let (fragment, tail) = rest.split_at(rest.ceil_char_boundary(size));
        rest = tail;
        (!fragment.is_empty()).then_some(fragment)
    })
}
