//! A trace on one screen: repeats are folded, and the events that show a violation are marked.

use std::fmt;
use std::mem::discriminant;

use crate::chance::fingerprint;
use crate::trace::{Event, EventKind};

/// The most events in one repeat.
const LONGEST_PERIOD: usize = 24;

pub(super) struct Timeline<'a> {
    events: &'a [Event],
    marked: Vec<usize>,
    rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Row {
    Event(usize),
    Repeats { period: usize, times: usize },
    Omitted(usize),
}

impl<'a> Timeline<'a> {
    pub(super) fn new(events: &'a [Event], marked: Vec<usize>) -> Self {
        // A marked event is like no other, so it is never folded away.
        let shape = |(index, event)| fingerprint((shape(event), marked.contains(&index).then_some(index)));
        let rows = fold(&events.iter().enumerate().map(shape).collect::<Vec<_>>());
        Self { events, marked, rows }
    }

    pub(super) fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Keeps the rows nearest to the marks, the faults and the two ends.
    pub(super) fn within(mut self, most_rows: usize) -> Self {
        let is_anchor = |row: &Row| match row {
            Row::Event(index) => self.marked.contains(index) || matches!(self.events[*index].kind, EventKind::Fault(_)),
            _ => false,
        };
        let anchors = self.rows.iter().enumerate().filter(|(_, row)| is_anchor(row)).map(|(position, _)| position);
        let anchors: Vec<_> = anchors.take(most_rows / 3).chain([0, self.rows.len().saturating_sub(1)]).collect();
        let is_marked =
            |position: usize| matches!(self.rows[position], Row::Event(index) if self.marked.contains(&index));
        let marks: Vec<_> = (0..self.rows.len()).filter(|position| is_marked(*position)).collect();
        let mut kept: Vec<_> = (0..self.rows.len()).collect();
        kept.sort_by_cached_key(|position| anchors.iter().chain(&marks).map(|anchor| anchor.abs_diff(*position)).min());
        kept.truncate(most_rows);
        let mut rows = Vec::new();
        for (position, row) in self.rows.iter().enumerate() {
            let events = if let Row::Repeats { period, times } = row { period * times } else { 1 };
            match rows.last_mut() {
                _ if kept.contains(&position) => rows.push(*row),
                Some(Row::Omitted(omitted)) => *omitted += events,
                _ => rows.push(Row::Omitted(events)),
            }
        }
        self.rows = rows;
        self
    }
}

/// Equal for events that differ only in their numbers and words.
fn shape(event: &Event) -> u64 {
    let detail = match &event.kind {
        EventKind::Fault(fault) => fingerprint(fault.kind),
        EventKind::Rejected(rejected) => fingerprint(rejected.error),
        EventKind::Replied(replied) => fingerprint((replied.reply.calls.len(), replied.damage)),
        EventKind::ToolEnded { end, .. } => fingerprint(end),
        EventKind::TurnEnded(outcome) | EventKind::Returned(outcome) => fingerprint(outcome.status),
        EventKind::Stored { operation, failed, .. } => fingerprint((operation, failed)),
        EventKind::Watch(watch) => fingerprint(watch),
        _ => 0,
    };
    fingerprint((event.session, discriminant(&event.kind), detail))
}

fn fold(shapes: &[u64]) -> Vec<Row> {
    let (mut rows, mut start) = (Vec::new(), 0);
    while start < shapes.len() {
        let rest = &shapes[start..];
        let repeats = |period: usize| {
            (period, rest[period..].chunks_exact(period).take_while(|it| **it == rest[..period]).count())
        };
        // `max_by_key` takes the last of equals, and the shortest period is wanted.
        let best =
            (1..=LONGEST_PERIOD.min(rest.len() / 2)).rev().map(repeats).max_by_key(|(period, times)| period * times);
        match best.filter(|(period, times)| *times >= 2 && period * times >= 4) {
            Some((period, times)) => {
                rows.extend((start..start + period).map(Row::Event));
                rows.push(Row::Repeats { period, times });
                start += period * (times + 1);
            }
            None => {
                rows.push(Row::Event(start));
                start += 1;
            }
        }
    }
    rows
}

impl fmt::Display for Timeline<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_sessions = self.events.iter().any(|event| event.session > 1);
        for row in &self.rows {
            match *row {
                Row::Event(index) => {
                    let Event { at, session, kind, .. } = &self.events[index];
                    let mark = if self.marked.contains(&index) { '>' } else { ' ' };
                    let session = if has_sessions { format!("#{session} ") } else { String::new() };
                    writeln!(out, "  {mark} {:>8.3}s  {session}{:<8}  {kind}", at.as_secs_f64(), kind.actor())?;
                }
                Row::Repeats { period: 1, times } => writeln!(out, "{:>13}  the same, {times} more times", '⋮')?,
                Row::Repeats { period, times } => {
                    writeln!(out, "{:>13}  like the {period} lines above, {times} more times", '⋮')?
                }
                Row::Omitted(events) => writeln!(out, "{:>13}  {events} more, which a replay shows", '⋮')?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_loop_folds_to_one_round() {
        let shapes = [&[9][..], &[1, 2].repeat(5), &[7]].concat();
        let folded =
            [Row::Event(0), Row::Event(1), Row::Event(2), Row::Repeats { period: 2, times: 4 }, Row::Event(11)];
        assert_eq!(fold(&shapes), folded);
    }

    proptest! {
        #![proptest_config(crate::seeded_proptest())]

        #[test]
        fn folding_loses_nothing(shapes in prop::collection::vec(0..3u64, 0..60)) {
            let mut unfolded: Vec<u64> = Vec::new();
            for row in fold(&shapes) {
                match row {
                    Row::Event(index) => unfolded.push(shapes[index]),
                    Row::Repeats { period, times } => unfolded.extend(unfolded[unfolded.len() - period..].repeat(times)),
                    Row::Omitted(_) => unreachable!(),
                }
            }
            prop_assert_eq!(unfolded, shapes);
        }
    }
}
