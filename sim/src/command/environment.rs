//! What a command finds in its environment: the world's address, and none of the user's keys.

use std::ffi::{OsStr, OsString};

const DUMMY_KEY: &str = "sk-redloop-dummy";

/// Each framework's own switch for telemetry, tracing and update checks.
const TELEMETRY_OFF: [(&str, &str); 11] = [
    ("OPENAI_AGENTS_DISABLE_TRACING", "1"),
    ("LANGSMITH_TRACING", "false"),
    ("LANGSMITH_TRACING_V2", "false"),
    ("LANGCHAIN_TRACING", "false"),
    ("LANGCHAIN_TRACING_V2", "false"),
    ("PYDANTIC_AI_NO_VERSION_CHECK", "1"),
    ("FASTMCP_CHECK_FOR_UPDATES", "off"),
    ("AZURE_TELEMETRY_DISABLED", "true"),
    ("ANTHROPIC_OPEN_TELEMETRY", "false"),
    ("OTEL_SDK_DISABLED", "true"),
    ("DO_NOT_TRACK", "1"),
];

/// The variables to set over the inherited ones.
pub(super) fn overrides(url: &str) -> Vec<(OsString, OsString)> {
    let v1 = format!("{url}/v1");
    let no_proxy = std::env::var("no_proxy").or_else(|_| std::env::var("NO_PROXY"));
    let no_proxy = no_proxy.map_or_else(|_| "127.0.0.1".into(), |hosts| format!("127.0.0.1,{hosts}"));
    let ours = [
        ("REDLOOP_URL", url),
        ("OPENAI_BASE_URL", &v1),
        ("ANTHROPIC_BASE_URL", url),
        // LangChain and LiteLLM prefer these two, so a user's own would win.
        ("OPENAI_API_BASE", &v1),
        ("ANTHROPIC_API_URL", url),
        ("OPENAI_API_KEY", DUMMY_KEY),
        ("ANTHROPIC_API_KEY", DUMMY_KEY),
        ("NO_PROXY", &no_proxy),
        ("no_proxy", &no_proxy),
    ];
    // Replaced and not removed, since an agent may refuse to start without a key that it never uses.
    let keys =
        std::env::vars_os().filter(|(name, value)| is_key(name, value)).map(|(name, _)| (name, DUMMY_KEY.into()));
    keys.chain(ours.into_iter().chain(TELEMETRY_OFF).map(|(name, value)| (name.into(), value.into()))).collect()
}

/// A word of the command as a report may show it: `NAME=KEY`, `--api-key=KEY` and a bare key lose their key.
pub(super) fn without_key(word: &str) -> String {
    let (name, value) = word.split_at(word.find('=').map_or(0, |sign| sign + 1));
    let is_named_key = is_key(name.replace(['-', '='], "_").as_ref(), value.as_ref());
    let is_known_key = || std::env::vars_os().any(|(name, known)| known == value && is_key(&name, &known));
    if is_named_key || is_known_key() { format!("{name}{DUMMY_KEY}") } else { word.to_owned() }
}

fn is_key(name: &OsStr, value: &OsStr) -> bool {
    let name = name.to_string_lossy().to_uppercase();
    let is_secret = |word: &str| matches!(word, "KEY" | "KEYS" | "APIKEY" | "TOKEN" | "SECRET");
    let is_place = |word: &str| matches!(word, "FILE" | "PATH" | "DIR" | "URL" | "URI" | "ENDPOINT");
    let is_place = name.trim_end_matches('_').rsplit('_').next().is_some_and(is_place);
    !value.is_empty()
        && (value.as_encoded_bytes().starts_with(b"sk-")
            || (name.split('_').any(is_secret) && !is_place && is_long(value)))
}

/// A limit or a switch, such as `TOKEN_LIMIT=4096`, is not a key.
fn is_long(value: &OsStr) -> bool {
    value.len() > 7
}
