//! One run as a self-contained page. The trace is embedded as data, and the page's script only ever shows it as text.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::Replay;
use super::timeline::Timeline;
use crate::lab::LabError;
use crate::trace::{Event, EventKind};

const PAGE: &str = include_str!("timeline.html");

#[derive(Serialize)]
struct Entry {
    ms: u128,
    session: u32,
    actor: &'static str,
    text: String,
    detail: Value,
    /// A request's body.
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Edit>,
}

/// A request as an edit of the one before it. Each resends the history, so whole bodies would grow with the square.
#[derive(Debug, PartialEq, Serialize)]
struct Edit {
    /// How many UTF-16 units of the start, and of the end, are kept.
    keep: [usize; 2],
    insert: String,
}

impl Replay {
    /// Writes the run as one HTML page that needs no network.
    pub fn write_html(&self, path: &Path) -> Result<(), LabError> {
        crate::file::write_whole(path, &self.html())
            .map_err(|error| LabError::Unable(format!("cannot write {}: {error}", path.display())))
    }

    fn html(&self) -> String {
        let events = &self.trace.events;
        let mut previous = Cow::default();
        let entries: Vec<_> = events.iter().map(|event| entry(event, &mut previous)).collect();
        let ledger: Vec<_> = (self.trace.turns().iter().flat_map(|turn| &turn.tools))
            .filter_map(|run| {
                Some(json!({"event": run.effect?.index, "tool": run.started.tool, "arguments": run.started.arguments}))
            })
            .collect();
        let marked = self.violations.iter().map(|violation| violation.event).collect();
        let data = json!({
            "title": format!("{}, seed {}", self.scenario, self.seed),
            "verdict": self.verdict,
            "counts": self.counts.to_string(),
            "violations": self.violations,
            "rows": Timeline::new(events, marked).rows(),
            "events": entries,
            "ledger": ledger,
            "tools_observed": self.trace.tools_observed,
        });
        // In JSON, `<` occurs only inside strings, and without it nothing can end the script element.
        PAGE.replacen("{{data}}", &data.to_string().replace('<', "\\u003c"), 1)
    }
}

fn entry<'a>(event: &'a Event, previous: &mut Cow<'a, str>) -> Entry {
    let (detail, body) = match &event.kind {
        EventKind::Asked(asked) => {
            let body = String::from_utf8_lossy(&asked.body);
            let edit = edit(&std::mem::replace(previous, body), previous);
            (json!({"protocol": asked.protocol, "call": asked.id.call, "attempt": asked.id.attempt}), Some(edit))
        }
        kind => (json!(kind), None),
    };
    Entry {
        ms: event.at.as_millis(),
        session: event.session,
        actor: event.kind.actor(),
        text: event.kind.to_string(),
        detail,
        body,
    }
}

fn edit(old: &str, new: &str) -> Edit {
    let start = new.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count());
    let shared_end =
        old[start..].bytes().rev().zip(new[start..].bytes().rev()).take_while(|(old, new)| old == new).count();
    let end = new.ceil_char_boundary(new.len() - shared_end);
    Edit {
        keep: [&new[..start], &new[end..]].map(|kept| kept.encode_utf16().count()),
        insert: new[start..end].to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_proptest())]

        #[test]
        fn an_edit_rebuilds_the_new_body(old in "[aé©è🙂😀]{0,6}", new in "[aé©è🙂😀]{0,6}") {
            let Edit { keep: [start, end], insert } = edit(&old, &new);
            let old: Vec<_> = old.encode_utf16().collect();
            let rebuilt = [&old[..start], &insert.encode_utf16().collect::<Vec<_>>(), &old[old.len() - end..]].concat();
            prop_assert_eq!(String::from_utf16(&rebuilt).unwrap(), new);
        }
    }
}
