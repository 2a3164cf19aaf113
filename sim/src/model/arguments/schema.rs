//! Reads JSON Schema keywords, and tells when a value certainly breaks them.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde_json::Value;

/// How deep a walk follows subschemas and references.
pub(super) const DEPTH_MAX: usize = 64;
/// How many subschemas one walk visits, since references can make a small schema stand for an endless one.
pub(super) const STEPS_MAX: usize = 20_000;

/// A schema has few keywords and is asked for many, so looking through them is quicker than hashing.
fn find<'s>(node: &'s Value, name: &str) -> Option<&'s Value> {
    node.as_object()?.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
}

/// Null if the schema does not have it.
pub(super) fn keyword<'s>(node: &'s Value, name: &str) -> &'s Value {
    find(node, name).unwrap_or(&Value::Null)
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// An object's members by name, whichever order serde_json was built to keep.
pub(super) fn members(value: &Value) -> BTreeMap<&str, &Value> {
    value.as_object().into_iter().flatten().map(|(name, member)| (&**name, member)).collect()
}

/// What `$ref` points at, if it is inside `root`.
pub(super) fn target<'s>(root: &'s Value, node: &Value) -> Option<&'s Value> {
    root.pointer(keyword(node, "$ref").as_str()?.strip_prefix('#')?)
}

/// The types that `node` names. If there are none, it allows all.
pub(super) fn types(node: &Value) -> impl Iterator<Item = &str> {
    let named =
        keyword(node, "type").as_str().into_iter().chain(list(keyword(node, "type")).iter().filter_map(Value::as_str));
    named.chain((*keyword(node, "nullable") == true && keyword(node, "type").is_string()).then_some("null"))
}

pub(super) fn allows_type(node: &Value, kind: &str) -> bool {
    types(node).next().is_none() || types(node).any(|named| named == kind || (named, kind) == ("number", "integer"))
}

/// The schema of an array's item. Older drafts write a tuple as a list under `items`.
pub(super) fn item(node: &Value, index: usize) -> &Value {
    let tuple =
        keyword(node, "items").as_array().map(|tuple| tuple.get(index).unwrap_or(keyword(node, "additionalItems")));
    list(keyword(node, "prefixItems")).get(index).or(tuple).unwrap_or(keyword(node, "items"))
}

pub(super) fn property<'s>(node: &'s Value, name: &str) -> &'s Value {
    let others =
        if keyword(node, "patternProperties").is_null() { keyword(node, "additionalProperties") } else { &Value::Null };
    keyword(node, "properties").get(name).unwrap_or(others)
}

/// Whether `number` is outside the bounds. Older drafts make one exclusive with a boolean.
pub(super) fn out_of_bounds(node: &Value, number: f64) -> bool {
    [("minimum", "exclusiveMinimum", -1.0), ("maximum", "exclusiveMaximum", 1.0)].into_iter().any(
        |(bound, open, sign)| {
            let excess = |key: &str| keyword(node, key).as_f64().map(|bound| (number - bound) * sign);
            excess(bound).is_some_and(|excess| excess > 0.0 || (excess == 0.0 && *keyword(node, open) == true))
                || excess(open).is_some_and(|excess| excess >= 0.0)
        },
    )
}

/// Whether `value` certainly breaks `node`. Keywords that are not understood forbid nothing.
pub(super) fn forbids(root: &Value, node: &Value, value: &Value) -> bool {
    Judge { root, steps: Cell::new(0) }.forbids(node, value, 0)
}

struct Judge<'s> {
    root: &'s Value,
    steps: Cell<usize>,
}

impl Judge<'_> {
    fn forbids(&self, node: &Value, value: &Value, depth: usize) -> bool {
        self.steps.update(|steps| steps + 1);
        if !node.is_object() || depth > DEPTH_MAX || self.steps.get() > STEPS_MAX {
            return *node == false;
        }
        let inner = |node, value| self.forbids(node, value, depth + 1);
        let same = |other: &Value| other == value || (value.is_number() && other.as_f64() == value.as_f64());
        let sized = |size: usize, least: &str, most: &str| {
            (keyword(node, least).as_u64().unwrap_or(0)..=keyword(node, most).as_u64().unwrap_or(u64::MAX))
                .contains(&(size as u64))
        };
        let (kind, breaks_own_keywords) = match value {
            Value::Null => ("null", false),
            Value::Bool(_) => ("boolean", false),
            Value::Number(number) => {
                let number = number.as_f64().unwrap_or_default();
                (if number.fract() == 0.0 { "integer" } else { "number" }, out_of_bounds(node, number))
            }
            Value::String(text) => ("string", !sized(text.chars().count(), "minLength", "maxLength")),
            Value::Array(items) => {
                let bad_item = items.iter().enumerate().any(|(index, value)| inner(item(node, index), value));
                ("array", bad_item || !sized(items.len(), "minItems", "maxItems"))
            }
            Value::Object(members) => {
                let lacks = list(keyword(node, "required"))
                    .iter()
                    .filter_map(Value::as_str)
                    .any(|name| !members.contains_key(name));
                ("object", lacks || members.iter().any(|(name, value)| inner(property(node, name), value)))
            }
        };
        let none_of =
            |key: &str| keyword(node, key).as_array().is_some_and(|all| all.iter().all(|branch| inner(branch, value)));
        breaks_own_keywords
            || !allows_type(node, kind)
            || node.get("const").is_some_and(|only| !same(only))
            || keyword(node, "enum").as_array().is_some_and(|choices| !choices.iter().any(same))
            || target(self.root, node).into_iter().chain(list(keyword(node, "allOf"))).any(|other| inner(other, value))
            || none_of("anyOf")
            || none_of("oneOf")
    }
}

/// Schemas that all apply to one value.
#[derive(Clone, Default)]
pub(super) struct Shape<'s>(pub Vec<&'s Value>);

impl<'s> Shape<'s> {
    pub(super) fn each(&self, name: &'static str) -> impl Iterator<Item = &'s Value> {
        self.0.iter().filter_map(move |node| find(node, name))
    }

    /// The tightest bounds that a pair of keywords such as `minItems` and `maxItems` set.
    pub(super) fn sizes(&self, least: &'static str, most: &'static str) -> (usize, usize) {
        let sizes = |name| self.each(name).filter_map(Value::as_f64).map(|size| size as usize);
        (sizes(least).max().unwrap_or(0), sizes(most).min().unwrap_or(usize::MAX))
    }
}
