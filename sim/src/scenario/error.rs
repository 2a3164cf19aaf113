//! Errors in users' files, shown at their line.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// Bad input, ready to print.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InputError(String);

impl InputError {
    /// An error with no line to point at.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(format!("error: {message}"))
    }

    pub(crate) fn at(origin: &str, text: &str, span: Range<usize>, message: &str) -> Self {
        let (title, help) = with_suggestion(message);
        let snippet = Snippet::source(text).path(origin).annotation(AnnotationKind::Primary.span(span));
        let report =
            Level::ERROR.primary_title(title).element(snippet).elements(help.map(|help| Level::HELP.message(help)));
        Self(Renderer::plain().render(&[report]))
    }

    pub(crate) fn from_toml(origin: &str, text: &str, error: &toml::de::Error) -> Self {
        Self::at(origin, text, error.span().unwrap_or_default(), error.message())
    }
}

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into a title and the likeliest of those names.
fn with_suggestion(message: &str) -> (&str, Option<String>) {
    let Some((title, expected)) = message.split_once(", expected").filter(|_| message.starts_with("unknown")) else {
        return (message, None);
    };
    let typo = title.split('`').nth(1).unwrap_or_default();
    let help = closest(typo, expected.split('`').skip(1).step_by(2))
        .map_or_else(|| format!("expected{expected}"), |name| format!("did you mean `{name}`?"));
    (title, Some(help))
}

/// The name that `typo` was most likely meant to be.
pub(crate) fn closest<'a>(typo: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typo: String = typo.chars().take(100).flat_map(char::to_lowercase).collect();
    let scored = names.into_iter().map(|name| (strsim::jaro_winkler(&typo, name), name));
    scored.filter(|(score, _)| *score > 0.8).max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, name)| name)
}
