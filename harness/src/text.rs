//! Passing text between models as data.

use serde::de::{DeserializeOwned, Error};

const LINE_BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

/// Marks every line, so that none can pass for a line that the host wrote.
pub(crate) fn quoted(text: &str) -> String {
    text.lines().flat_map(|line| line.split(LINE_BREAKS)).flat_map(|line| ["> ", line, "\n"]).collect()
}

/// Reads a reply that is one JSON object and nothing else, but for a code fence.
pub(crate) fn json_object<T: DeserializeOwned>(reply: &str) -> serde_json::Result<T> {
    let json = reply.trim().trim_start_matches("```json").trim_matches('`').trim();
    // serde would also read a struct from an array.
    if json.starts_with('{') { serde_json::from_str(json) } else { Err(Error::custom("it is not a JSON object")) }
}

/// Whether `text` is 1 to `bytes_max` letters, digits, `_` or `-`, which every protocol and file system accepts.
pub(crate) fn is_identifier(text: &str, bytes_max: usize) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    (1..=bytes_max).contains(&text.len()) && text.bytes().all(allowed)
}
