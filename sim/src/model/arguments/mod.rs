//! Values that satisfy a JSON Schema, and values that break one.

mod breach;
mod numbers;
mod sample;
mod schema;
mod strings;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::Value;

use crate::chance::Dice;
use crate::wire::out::Out;

const PARSED_MAX: usize = 64;

/// JSON text that satisfies `schema`. An object's numbers come last and have several digits, so that a stream cut
/// inside the last number leaves every required field in place. It is `{}` if no value is found.
pub(crate) fn valid(schema: &str, dice: &mut Dice) -> String {
    thread_local! {
        /// Every request offers its schemas again.
        static PARSED: RefCell<BTreeMap<String, Value>> = RefCell::default();
    }
    let value = PARSED.with_borrow_mut(|parsed| {
        if !parsed.contains_key(schema) {
            if parsed.len() >= PARSED_MAX {
                parsed.clear();
            }
            parsed.insert(schema.to_owned(), serde_json::from_str(schema).unwrap_or_default());
        }
        sample::of(&parsed[schema], dice)
    });
    value.map_or_else(|| "{}".into(), |value| spell(&value).0)
}

/// JSON text that is well formed and breaks `schema`, if the schema forbids anything. It differs from a valid value in
/// one place, and an object stays an object.
pub(crate) fn out_of_range(schema: &str, dice: &mut Dice) -> Option<String> {
    let schema: Value = serde_json::from_str(schema).ok()?;
    let value = sample::of(&schema, dice)?;
    breach::of(&schema, value, dice).map(|value| spell(&value).0)
}

/// How well the last number in some JSON text lends itself to a cut.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LastNumber {
    Absent,
    OneDigit,
    Nested,
    SeveralDigits,
}

fn spell(value: &Value) -> (String, LastNumber) {
    match value {
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().map(|(key, member)| (Some(key), spell(member))).collect();
            members.sort_unstable_by_key(|(key, (_, last))| (*last, *key));
            enclose(["{", "}"], members)
        }
        Value::Array(items) => enclose(["[", "]"], items.iter().map(|item| (None, spell(item)))),
        scalar => {
            let text = serde_json::to_string(scalar).expect("a value can be written");
            let last = match text.trim_start_matches('-').len() {
                _ if !scalar.is_number() => LastNumber::Absent,
                1 => LastNumber::OneDigit,
                _ => LastNumber::SeveralDigits,
            };
            (text, last)
        }
    }
}

fn enclose<'a>(
    brackets: [&str; 2],
    items: impl IntoIterator<Item = (Option<&'a String>, (String, LastNumber))>,
) -> (String, LastNumber) {
    let (mut out, mut last) = (Out::with_capacity(64), LastNumber::Absent);
    out.separated(brackets, items, |out, (key, (text, own))| {
        if let Some(key) = key {
            out.value(key);
            out.raw(":");
        }
        out.raw(&text);
        last = if own == LastNumber::Absent { last } else { own.min(LastNumber::Nested) };
    });
    (out.into_text(), last)
}
