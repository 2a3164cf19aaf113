//! Keeps a recording's credentials out of whatever is made from it.
//!
//! No header is ever copied. But a user, a model or an error message can repeat a key in plain text.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::recording::Entry;

const REDACTED: &str = "[redacted]";
/// Shorter values are words such as `Bearer` or `true`.
const LENGTH_MIN: usize = 8;
const SECRET_NAMES: [&str; 8] = ["auth", "key", "cookie", "token", "secret", "session", "sig", "password"];

pub(super) struct Secrets(AhoCorasick);

impl Secrets {
    /// Those in the headers and URLs of all `entries`, whichever host they were for.
    pub(super) fn of(entries: &[Entry]) -> Result<Self, String> {
        let mut secrets = BTreeSet::new();
        for entry in entries {
            let query = entry.url().and_then(|url| url.split_once('?')).unwrap_or_default().1;
            let parameters = query.split('&').filter_map(|pair| pair.split_once('='));
            let named = (parameters.map(|(name, value)| (name.to_ascii_lowercase(), value)))
                .chain(entry.headers("request"))
                .chain(entry.headers("response"));
            for (name, value) in named.filter(|(name, _)| is_secret(name)) {
                let pairs = value.split(';').take(if name == "set-cookie" { 1 } else { usize::MAX });
                let values =
                    pairs.map(|pair| pair.split_once('=').filter(|_| name.contains("cookie")).map_or(pair, |it| it.1));
                secrets
                    .extend(values.flat_map(|value| value.split([' ', '"'])).filter(|word| word.len() >= LENGTH_MIN));
            }
        }
        let mut builder = AhoCorasick::builder();
        let automaton = builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::NoncontiguousNFA));
        automaton.build(secrets).map(Self).map_err(|_| "it has too many credentials to hide".into())
    }

    pub(super) fn redact(&self, text: &str) -> String {
        let mut known = String::with_capacity(text.len());
        self.0.replace_all_with(text, &mut known, |_, _, out| {
            out.push_str(REDACTED);
            true
        });
        without_provider_keys(&known)
    }
}

/// Headers about rate limits count tokens, and hold none. HTTP/2 calls the host `:authority`.
fn is_secret(name: &str) -> bool {
    SECRET_NAMES.iter().any(|part| name.contains(part)) && !name.contains("ratelimit") && !name.starts_with(':')
}

/// Recorders often filter the headers alone, so keys are also known by their shape.
fn without_provider_keys(text: &str) -> String {
    let is_in_key = |letter: char| letter.is_ascii_alphanumeric() || "_-*".contains(letter);
    let (mut clean, mut copied) = (String::with_capacity(text.len()), 0);
    for (at, _) in text.match_indices("sk-") {
        let before = &text[..at];
        // In JSON text, a line starts after the letter of its escape.
        let starts_word =
            !before.ends_with(char::is_alphanumeric) || before.ends_with("\\n") || before.ends_with("\\t");
        if at < copied || !starts_word {
            continue;
        }
        let length = text[at..].find(|letter| !is_in_key(letter)).unwrap_or(text.len() - at);
        if length >= 2 * LENGTH_MIN {
            clean.extend([&text[copied..at], REDACTED]);
            copied = at + length;
        }
    }
    clean + &text[copied..]
}
