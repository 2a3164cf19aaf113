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
    let enclose = |open: &str, items: Vec<(String, LastNumber)>, close: &str| {
        let last = items.iter().map(|(_, last)| *last).rfind(|last| *last != LastNumber::Absent);
        let texts: Vec<_> = items.into_iter().map(|(text, _)| text).collect();
        ([open, &texts.join(","), close].concat(), last.map_or(LastNumber::Absent, |last| last.min(LastNumber::Nested)))
    };
    match value {
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().map(|(key, member)| (key, spell(member))).collect();
            members.sort_by_key(|(key, (_, last))| (*last, *key));
            let member =
                |(key, (text, last)): (&String, (String, _))| (format!("{}:{text}", Value::from(&**key)), last);
            enclose("{", members.into_iter().map(member).collect(), "}")
        }
        Value::Array(items) => enclose("[", items.iter().map(spell).collect(), "]"),
        Value::Number(number) => {
            let text = number.to_string();
            let several = text.trim_start_matches('-').len() > 1;
            (text, if several { LastNumber::SeveralDigits } else { LastNumber::OneDigit })
        }
        other => (other.to_string(), LastNumber::Absent),
    }
}
