//! Changes a valid value in one place, so that its schema forbids it.

use serde_json::{Value, json};

use super::numbers::spelled;
use super::schema::{self, list, members};
use crate::chance::Dice;

/// How many places, and how many of a schema's bounds, are tried.
const TRIED_MAX: usize = 64;
/// The longest string or list that is built to pass a bound.
const SIZE_MAX: f64 = 10_000.0;

/// Prefers a value of the right type that is out of range, then one of the wrong type, then a missing member.
pub(super) fn of(root: &Value, valid: Value, dice: &mut Dice) -> Option<Value> {
    let mut places = Vec::new();
    find_places(&valid, "", &mut places);
    if !valid.is_object() {
        places.push(String::new());
    }
    let first = dice.below(places.len().max(1));
    places.rotate_left(first);
    places.truncate(TRIED_MAX);
    let mut bounds = Vec::new();
    find_bounds(root, &mut bounds);
    bounds.truncate(TRIED_MAX);

    let valid = &valid;
    let replace = |replacements: &dyn Fn(&Value) -> Vec<Value>| {
        places.iter().find_map(|place| {
            replacements(valid.pointer(place)?).into_iter().find_map(|replacement| {
                let mut changed = valid.clone();
                *changed.pointer_mut(place)? = replacement;
                schema::forbids(root, root, &changed).then_some(changed)
            })
        })
    };
    let member_changed = || {
        let all = valid.as_object()?;
        let without = |name| Value::from_iter(all.clone().into_iter().filter(|(other, _)| other != name));
        let extended = Value::from_iter(all.clone().into_iter().chain([("unexpected".into(), json!(true))]));
        let shortened = members(valid).into_keys().take(TRIED_MAX).map(without);
        shortened.chain([extended]).find(|changed| schema::forbids(root, root, changed))
    };
    replace(&|value| beyond(value, &bounds))
        .or_else(|| replace(&|_| vec![json!("many"), json!(1250)]))
        .or_else(member_changed)
}

/// The JSON pointer of everything inside `value`.
fn find_places(value: &Value, place: &str, places: &mut Vec<String>) {
    let named = members(value).into_iter().map(|(name, member)| (name.replace('~', "~0").replace('/', "~1"), member));
    for (step, inner) in named.chain(list(value).iter().enumerate().map(|(index, item)| (index.to_string(), item))) {
        let place = format!("{place}/{step}");
        find_places(inner, &place, places);
        places.push(place);
    }
}

fn find_bounds<'s>(node: &'s Value, bounds: &mut Vec<(&'s str, f64)>) {
    for (keyword, value) in members(node) {
        bounds.extend(value.as_f64().map(|bound| (keyword, bound)));
        find_bounds(value, bounds);
    }
    list(node).iter().for_each(|item| find_bounds(item, bounds));
}

/// Values of the same type as `value`, each just past one of `bounds` or unlikely to be in an enum.
fn beyond(value: &Value, bounds: &[(&str, f64)]) -> Vec<Value> {
    let past = bounds.iter().filter_map(|&(keyword, bound)| match (keyword, value) {
        ("maximum" | "exclusiveMaximum", Value::Number(_)) => Some(spelled(bound.floor() + 1.0)),
        ("minimum" | "exclusiveMinimum", Value::Number(_)) => Some(spelled(bound.ceil() - 1.0)),
        ("maxLength", Value::String(_)) if bound < SIZE_MAX => Some("x".repeat(bound as usize + 1).into()),
        ("maxItems", Value::Array(items)) if bound < SIZE_MAX => {
            Some(items.iter().cycle().take(bound as usize + 1).cloned().collect())
        }
        ("minLength", Value::String(_)) => Some(json!("")),
        ("minItems", Value::Array(_)) => Some(json!([])),
        _ => None,
    });
    let unlisted = match value {
        Value::String(_) => Some(json!("unlisted")),
        Value::Number(_) => Some(json!(987_654)),
        _ => None,
    };
    past.chain(unlisted).collect()
}
