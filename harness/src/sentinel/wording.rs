//! What the words of an error say about its cause. Everything here reads text that was [`squeeze`]d.

/// Statuses that blame the request. Any other is about the service or the account.
const REJECTING_STATUSES: [u16; 3] = [400, 413, 422];

/// What sets a status apart from an index, a count or an id.
const BEFORE_STATUS: &[&str] = &["(", "code", "error", "got", "http", "response", "returned", "status", "with"];

/// Trouble with keys or money. Providers report some of it as a 400.
const ACCOUNT: &[&str] = &["apikey", "billing", "credit", "quota", "spend", "usagelimit"];

/// Trouble that a new conversation would not cure, for errors that show no status.
const ELSEWHERE: &[&str] = &[
    "abort",
    "authenticat",
    "badgateway",
    "busy",
    "cancel",
    "capacity",
    "certificate",
    "connect",
    "dailylimit",
    "demand",
    "econn",
    "enotfound",
    "fetchfailed",
    "highload",
    "hityour",
    "hook",
    "hourlimit",
    "internal",
    "interrupt",
    "login",
    "monthlylimit",
    "network",
    "oauth",
    "overload",
    "ratelimit",
    "resets",
    "retrying",
    "sendingrequest",
    "servererror",
    "sessionlimit",
    "socket",
    "streamended",
    "streamerror",
    "temporar",
    "terminated",
    "timedout",
    "timeout",
    "toomanyrequests",
    "tryagainin",
    "tryagainlater",
    "unauthorized",
    "unavailable",
    "unreachable",
    "weeklylimit",
];

/// Words by which a note with no label admits to being a failure.
const FAILURE: &[&str] = &["blocked", "error", "exceed", "flagged", "invalid", "refus", "reject", "toolong", "violat"];

/// Keeps only lower-cased letters, digits and `(`, which may introduce a status.
///
/// A pane may wrap anywhere, even inside a word, so spaces carry no information.
pub(super) fn squeeze(text: &str) -> String {
    let mut squeezed = text.to_lowercase();
    squeezed.retain(|c| c.is_alphanumeric() || c == '(');
    squeezed
}

/// Whether raw text starts with the label that runtimes give to a failed request.
pub(super) fn is_labelled(text: &str) -> bool {
    let mut letters = text.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'[');
    b"apierror".iter().all(|wanted| letters.next().is_some_and(|byte| byte.eq_ignore_ascii_case(wanted)))
        && matches!(letters.next(), Some(b':' | b'('))
}

/// The HTTP status, which is an error's first number if it shows one at all.
fn status(error: &str) -> Option<u16> {
    let (before, number) = error.split_at(error.find(|c: char| c.is_ascii_digit())?);
    let after = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let status = number[..number.len() - after.len()].parse().ok()?;
    let is_introduced = before.is_empty() || BEFORE_STATUS.iter().any(|word| before.ends_with(word));
    (is_introduced && (400..600).contains(&status)).then_some(status)
}

/// Whether the error has a status that clears the request of blame.
pub(super) fn status_excuses(error: &str) -> bool {
    status(error).is_some_and(|status| !REJECTING_STATUSES.contains(&status))
}

/// Whether the error's words blame something other than the request.
pub(super) fn words_excuse(error: &str) -> bool {
    blames_account(error) || (status(error).is_none() && mentions(error, ELSEWHERE))
}

pub(super) fn blames_account(error: &str) -> bool {
    mentions(error, ACCOUNT)
}

pub(super) fn admits_failure(note: &str) -> bool {
    mentions(note, FAILURE)
}

fn mentions(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}
