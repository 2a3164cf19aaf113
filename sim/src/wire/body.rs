//! Reads request bodies in one pass, borrowing every string that has no escapes.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};

/// Parses a body, or says what is wrong with it.
pub(super) fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, String> {
    let text = str::from_utf8(body).map_err(|error| error.to_string())?;
    check_surrogates(text)?;
    serde_json::from_str(text).map_err(|error| error.to_string())
}

/// serde_json checks only the strings that it decodes, but the real APIs refuse half a character in any field.
fn check_surrogates(text: &str) -> Result<(), String> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut checked = 0;
    for at in memchr::memmem::find_iter(text.as_bytes(), b"\\u") {
        if at < checked || !matches!(text.as_bytes().get(at + 2), Some(b'd' | b'D')) {
            continue;
        }
        if text[..at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
            continue;
        }
        let missing = match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => {
                checked = at + 12;
                continue;
            }
            (Some(0xD800..=0xDBFF), _) => "low",
            (Some(0xDC00..=0xDFFF), _) => "high",
            _ => continue,
        };
        let before = &text[..at];
        let line = before.split('\n').count();
        let column = before.chars().rev().take_while(|&letter| letter != '\n').count() + 1;
        let offset = before.chars().count();
        return Err(format!("no {missing} surrogate in string: line {line} column {column} (char {offset})"));
    }
    Ok(())
}

/// A string that stays borrowed inside an `Option`, which a bare `Cow` does not.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A field that holds either a string or a list.
pub(super) enum Content<'a, Part> {
    Text(Cow<'a, str>),
    Parts(Vec<Part>),
}

// An untagged enum would buffer and copy the whole value first.
impl<'de: 'a, 'a, Part: Deserialize<'de>> Deserialize<'de> for Content<'a, Part> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<Part>(PhantomData<Part>);

        impl<'de, Part: Deserialize<'de>> Visitor<'de> for Either<Part> {
            type Value = Content<'de, Part>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string or an array of objects")
            }

            fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
                Ok(Content::Text(text.into()))
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(Content::Text(text.to_owned().into()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
                let mut parts = Vec::with_capacity(2);
                while let Some(part) = items.next_element()? {
                    parts.push(part);
                }
                Ok(Content::Parts(parts))
            }
        }

        deserializer.deserialize_any(Either(PhantomData))
    }
}

/// Adds one part of a message to its text, on a line of its own.
pub(super) fn append<'a>(text: &mut Cow<'a, str>, part: Cow<'a, str>) {
    if text.is_empty() {
        *text = part;
    } else if !part.is_empty() {
        text.to_mut().extend(["\n", &part]);
    }
}
