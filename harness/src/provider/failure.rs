//! Why a model call failed, decided by status, type and code. The wording decides nothing.

use std::time::{Duration, SystemTime};

use hyper::HeaderMap;
use serde_json::Value;

use crate::net::NetError;

const MESSAGE_CHARS_MAX: usize = 2000;
const QUOTA_LABELS: [&str; 7] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "enforced_spend_limit_reached",
    "billing_error",
];
const POLICY_LABELS: [&str; 3] = ["invalid_prompt", "content_policy_violation", "content_filter"];

/// A failed model call.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{kind}: {message}")]
pub struct ProviderFailure {
    /// The cause.
    pub kind: FailureKind,
    /// The HTTP status, where the provider's answer is the failure. It is 200 for a refusal or an error in a stream.
    pub status: Option<u16>,
    /// The provider's own words, where it gave any.
    pub message: String,
    /// The wait that the provider asked for.
    pub retry_after: Option<Duration>,
}

/// The cause of a [`ProviderFailure`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum FailureKind {
    /// The request is invalid or too large, and will be again.
    #[error("request rejected")]
    Rejected,
    /// The provider or the model refuses the content.
    #[error("refused by policy")]
    Policy,
    /// The key is wrong, or lacks permission.
    #[error("key not accepted")]
    BadKey,
    /// The account is out of money.
    #[error("quota exhausted")]
    Quota,
    /// Any other status that waiting cannot cure, such as a 404 or a redirect.
    #[error("wrong URL or model")]
    Misconfigured,
    /// A rate limit, an overload or a server error.
    #[error("provider unavailable")]
    Unavailable,
    /// The connection was refused, or broke.
    #[error("connection failed")]
    Connection,
    /// The reply stopped making progress.
    #[error("timed out")]
    Timeout,
    /// The reply was cut, empty or unreadable.
    #[error("bad reply")]
    BadReply,
}

impl FailureKind {
    /// Whether the same request may succeed later.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::Unavailable | Self::Connection | Self::Timeout | Self::BadReply)
    }

    /// Whether the conversation itself was turned down, so that every request that resends it may fail too.
    pub fn rejects_conversation(self) -> bool {
        matches!(self, Self::Rejected | Self::Policy)
    }

    fn of(status: u16, labels: [&str; 3]) -> Self {
        let labelled = |known: &[&str]| labels.iter().any(|label| known.contains(label));
        match status {
            _ if labelled(&QUOTA_LABELS) => Self::Quota,
            _ if labelled(&POLICY_LABELS) => Self::Policy,
            200 if labelled(&["invalid_request_error"]) => Self::Rejected,
            400 | 413 | 422 => Self::Rejected,
            401 | 403 => Self::BadKey,
            402 => Self::Quota,
            200 | 408 | 409 | 429 | 500.. => Self::Unavailable,
            _ => Self::Misconfigured,
        }
    }
}

impl ProviderFailure {
    pub(super) fn new(kind: FailureKind, status: Option<u16>, message: String) -> Self {
        Self { kind, status, message, retry_after: None }
    }

    pub(super) fn bad_reply(message: impl ToString) -> Self {
        Self::new(FailureKind::BadReply, None, message.to_string())
    }

    /// Reads the error object of either protocol. Any other body, such as a proxy's page, becomes the message.
    pub(super) fn from_body(status: u16, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = &json["error"];
        let labels = [&error["type"], &error["code"], &error["details"]["error_code"]];
        let kind = FailureKind::of(status, labels.map(|label| label.as_str().unwrap_or_default()));
        let message = error["message"].as_str().unwrap_or(body);
        Self::new(kind, Some(status), message.chars().take(MESSAGE_CHARS_MAX).collect())
    }
}

impl From<NetError> for ProviderFailure {
    fn from(error: NetError) -> Self {
        Self::new(FailureKind::Connection, None, error.to_string())
    }
}

/// The longest wait that the headers ask for. One that is invalid, or in the past, is no wait.
pub(super) fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let number = |name| Duration::try_from_secs_f64(header(name)?.parse().ok()?).ok();
    let date = header("retry-after").and_then(|text| httpdate::parse_http_date(text).ok()?.duration_since(now).ok());
    date.max(number("retry-after")).max(number("retry-after-ms").map(|wait| wait / 1000))
}
