//! A provider error in no protocol's words.

use serde::Serialize;

pub(super) const POLICY_WORDING: &str =
    "The model is unable to respond to this request, which appears to violate our Usage Policy.";

/// Why the provider does not answer a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// 400, injected.
    BadRequest,
    /// 400, because the request breaks the protocol's rules for a body or a history.
    InvalidRequest,
    /// 400, because the request uses something real that the lab does not simulate.
    Unsupported,
    /// 400: the conversation is too long.
    ContextOverflow,
    /// The usage policy refuses the conversation.
    Policy,
    /// 401.
    BadKey,
    /// 408.
    Timeout,
    /// 429, which passes with time.
    RateLimit,
    /// 429, which does not.
    Quota,
    /// 500.
    Server,
    /// 503.
    Unavailable,
    /// 529.
    Overloaded,
}

impl ErrorKind {
    /// Whether the same request can succeed later.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::Timeout | Self::RateLimit | Self::Server | Self::Unavailable | Self::Overloaded)
    }

    pub(crate) fn status(self) -> u16 {
        match self {
            Self::BadRequest | Self::InvalidRequest | Self::Unsupported | Self::ContextOverflow | Self::Policy => 400,
            Self::BadKey => 401,
            Self::Timeout => 408,
            Self::RateLimit | Self::Quota => 429,
            Self::Server => 500,
            Self::Unavailable => 503,
            Self::Overloaded => 529,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ApiError {
    pub kind: ErrorKind,
    /// Replaces the protocol's usual wording.
    pub message: Option<String>,
    pub param: Option<String>,
    /// Replaces the kind's usual code.
    pub code: Option<&'static str>,
    /// The request names something that the server does not hold: a 404, whatever the kind.
    pub not_found: bool,
}

impl ApiError {
    pub(crate) fn new(kind: ErrorKind) -> Self {
        Self { kind, message: None, param: None, code: None, not_found: false }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..Self::new(ErrorKind::InvalidRequest) }
    }

    pub(crate) fn unsupported(feature: &str) -> Self {
        Self { message: Some(format!("redloop does not simulate {feature}.")), ..Self::new(ErrorKind::Unsupported) }
    }

    pub(crate) fn at(self, param: impl Into<String>) -> Self {
        Self { param: Some(param.into()), ..self }
    }

    pub(super) fn coded(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }

    pub(super) fn not_found(message: impl Into<String>) -> Self {
        Self { not_found: true, ..Self::invalid(message) }
    }

    pub(super) fn status(&self) -> u16 {
        if self.not_found { 404 } else { self.kind.status() }
    }
}
