//! Rules that more than one protocol has. Each codec words the breach.

use std::collections::BTreeMap;

use hyper::HeaderMap;
use hyper::header::AUTHORIZATION;
use xxhash_rust::xxh3::xxh3_64;

use super::{Message, PastCall, Request, ToolChoice};

pub(super) fn has_bearer_key(headers: &HeaderMap) -> bool {
    let value = headers.get(AUTHORIZATION).and_then(|value| value.as_bytes().trim_ascii().split_at_checked(7));
    value.is_some_and(|(scheme, _key)| scheme.eq_ignore_ascii_case(b"bearer "))
}

/// Whether `text` matches `^[a-zA-Z0-9_-]+$`.
pub(super) fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

/// The tags of the ids that repeat an earlier one, in order.
pub(super) fn repeats<'a, Tag: Ord + Copy>(ids: impl Iterator<Item = (&'a str, Tag)>) -> Vec<Tag> {
    // Ids share long prefixes, so their hashes sort much faster than they do.
    let mut ids: Vec<_> = ids.map(|(id, tag)| (xxh3_64(id.as_bytes()), id, tag)).collect();
    ids.sort_unstable();
    let same = ids.array_windows().filter(|[first, second]| (first.0, first.1) == (second.0, second.1));
    let mut tags: Vec<_> = same.map(|[_, second]| second.2).collect();
    tags.sort_unstable();
    tags
}

/// Whether the tools on offer allow what `tool_choice` demands.
pub(super) fn can_obey_tool_choice(request: &Request) -> bool {
    match &request.tool_choice {
        ToolChoice::Auto | ToolChoice::None => true,
        ToolChoice::Required => !request.tools.is_empty(),
        ToolChoice::Named(name) => request.tools.iter().any(|tool| tool.name == *name),
    }
}

/// A call or result that lacks its other half.
pub(super) struct Unpaired {
    /// The index of the message at fault.
    pub at: usize,
    /// The ids concerned, with commas between them.
    pub ids: String,
    pub breach: Breach,
}

pub(super) enum Breach {
    Unanswered,
    /// A result that follows no calls at all.
    Unasked,
    UnknownId,
    AnsweredTwice,
}

/// Each call has exactly one result, in any order, among the results right after it.
pub(super) fn check_pairing(messages: &[Message]) -> Result<(), Unpaired> {
    let mut at = 0;
    for group in messages.chunk_by(|_, next| result_id(next).is_some()) {
        if let Some(id) = result_id(&group[0]) {
            return Err(Unpaired { at, ids: id.into(), breach: Breach::Unasked });
        }
        match (group[0].calls(), &group[1..]) {
            ([], []) => {}
            ([call], [result]) if result_id(result) == Some(&call.id) => {}
            (calls, results) => check_results(at, calls, results)?,
        }
        at += group.len();
    }
    Ok(())
}

fn check_results(at: usize, calls: &[PastCall], results: &[Message]) -> Result<(), Unpaired> {
    let mut answered: BTreeMap<&str, bool> = calls.iter().map(|call| (&*call.id, false)).collect();
    for (id, at) in results.iter().filter_map(result_id).zip(at + 1..) {
        let breach = match answered.insert(id, true) {
            Some(false) => continue,
            Some(true) => Breach::AnsweredTwice,
            None if calls.is_empty() => Breach::Unasked,
            None => Breach::UnknownId,
        };
        return Err(Unpaired { at, ids: id.into(), breach });
    }
    let open: Vec<&str> = calls.iter().map(|call| &*call.id).filter(|id| !answered[id]).collect();
    if open.is_empty() { Ok(()) } else { Err(Unpaired { at, ids: open.join(", "), breach: Breach::Unanswered }) }
}

pub(super) fn result_id<'a>(message: &'a Message) -> Option<&'a str> {
    if let Message::ToolResult { call_id, .. } = message { Some(call_id) } else { None }
}
