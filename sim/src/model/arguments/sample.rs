//! Builds a value by walking a schema.

use std::ptr;

use serde_json::{Map, Value};

use super::schema::{self, DEPTH_MAX, STEPS_MAX, Shape, keyword, list};
use super::{numbers, strings};
use crate::chance::Dice;

/// After this many steps, nothing optional is added.
const GENEROUS_STEPS_MAX: usize = 200;
/// How often a value is drawn again because it repeats an item, or fits two branches of a `oneOf`.
const REDRAWS_MAX: usize = 16;

pub(super) fn of(root: &Value, dice: &mut Dice) -> Option<Value> {
    // A schema may need one definition at many levels without being recursive, hence the second try.
    [(2, 0), (8, GENEROUS_STEPS_MAX)].into_iter().find_map(|(nesting_max, steps)| {
        Sampler { root, dice, entered: Vec::new(), nesting_max, steps, depth: 0 }.value("", vec![root])
    })
}

fn sorted<'s>(names: impl Iterator<Item = &'s str>) -> Vec<&'s str> {
    let mut names = Vec::from_iter(names);
    names.sort_unstable();
    names.dedup();
    names
}

struct Sampler<'s, 'd> {
    root: &'s Value,
    dice: &'d mut Dice,
    /// The targets of the references on the way here.
    entered: Vec<&'s Value>,
    /// How often one of them may be inside itself.
    nesting_max: usize,
    steps: usize,
    depth: usize,
}

/// The branches of an `anyOf` or `oneOf`, and whether only one may fit.
type Choice<'s> = (&'s [Value], bool);

impl<'s> Sampler<'s, '_> {
    /// A value for the property `name`, which satisfies all of `schemas`.
    fn value(&mut self, name: &str, schemas: Vec<&'s Value>) -> Option<Value> {
        self.narrow(name, Shape::default(), schemas, Vec::new())
    }

    fn narrow(
        &mut self,
        name: &str,
        mut shape: Shape<'s>,
        more: Vec<&'s Value>,
        mut choices: Vec<Choice<'s>>,
    ) -> Option<Value> {
        self.steps += 1;
        if self.steps > STEPS_MAX || self.depth > DEPTH_MAX {
            return None;
        }
        let entered = self.entered.len();
        self.depth += 1;
        let value = self.flatten(&mut shape, more, &mut choices).and_then(|()| match choices.pop() {
            Some(choice) => self.choose(name, &shape, choice, &choices),
            None => self.concrete(name, &shape),
        });
        self.depth -= 1;
        self.entered.truncate(entered);
        value
    }

    /// Adds `pending` to `shape`, with all that they refer to or include.
    fn flatten(
        &mut self,
        shape: &mut Shape<'s>,
        mut pending: Vec<&'s Value>,
        choices: &mut Vec<Choice<'s>>,
    ) -> Option<()> {
        let is_in = |shape: &Shape, node| shape.0.iter().any(|known| ptr::eq(*known, node));
        while let Some(node) = pending.pop() {
            if *node == false {
                return None;
            }
            if !node.is_object() || is_in(shape, node) {
                continue;
            }
            shape.0.push(node);
            if let Some(target) = schema::target(self.root, node).filter(|target| !is_in(shape, *target)) {
                if self.entered.iter().filter(|entered| ptr::eq(**entered, target)).count() >= self.nesting_max {
                    return None;
                }
                self.entered.push(target);
                pending.push(target);
            }
            pending.extend(list(keyword(node, "allOf")));
            let own = [(list(keyword(node, "anyOf")), false), (list(keyword(node, "oneOf")), true)];
            choices.extend(own.into_iter().filter(|(branches, _)| !branches.is_empty()));
        }
        Some(())
    }

    fn choose(
        &mut self,
        name: &str,
        shape: &Shape<'s>,
        (branches, only): Choice<'s>,
        rest: &[Choice<'s>],
    ) -> Option<Value> {
        let mut order = Vec::from_iter(branches);
        order.rotate_left(self.dice.below(branches.len()));
        // Null tests nothing, so it is the last resort. A string beside a number is mostly a decimal in quotes.
        let has_number = branches.iter().any(|branch| *keyword(branch, "type") == "number");
        order.sort_by_key(|branch| {
            (*keyword(branch, "type") == "null", has_number && *keyword(branch, "type") == "string")
        });
        let mut ambiguous = None;
        for branch in order.iter().cycle().take(branches.len().max(if only { REDRAWS_MAX } else { 0 })) {
            let Some(value) = self.narrow(name, shape.clone(), vec![branch], rest.to_vec()) else { continue };
            if !only || branches.iter().filter(|branch| !schema::forbids(self.root, branch, &value)).count() <= 1 {
                return Some(value);
            }
            ambiguous = Some(value);
        }
        ambiguous
    }

    fn concrete(&mut self, name: &str, shape: &Shape<'s>) -> Option<Value> {
        let listed =
            shape.each("const").next().map(std::slice::from_ref).or_else(|| shape.each("enum").next().map(list));
        if let Some(listed) = listed {
            let fits = |value: &&Value| !shape.0.iter().any(|node| schema::forbids(self.root, node, value));
            let fitting = Vec::from_iter(listed.iter().filter(fits));
            return (!fitting.is_empty()).then(|| (*self.dice.pick(&fitting)).clone());
        }
        let mut kinds = Vec::from_iter(shape.0.iter().flat_map(|node| schema::types(node)));
        if kinds.is_empty() {
            kinds.push(self.implied_type(shape));
        }
        kinds.retain(|kind| shape.0.iter().all(|node| schema::allows_type(node, kind)));
        kinds.sort_by_key(|kind| *kind == "null");
        kinds.into_iter().find_map(|kind| match kind {
            "object" => self.object(shape),
            "array" => self.array(name, shape),
            "integer" | "number" => numbers::within(shape, kind == "integer", self.dice),
            "boolean" => Some(self.dice.one_in(2).into()),
            "null" => Some(Value::Null),
            _ => strings::within(shape, name, self.dice).map(Value::from),
        })
    }

    fn implied_type(&self, shape: &Shape) -> &'static str {
        let hints = [("properties", "object"), ("items", "array"), ("minimum", "number"), ("maximum", "number")];
        let hinted = hints.into_iter().find(|(hint, _)| shape.each(hint).next().is_some());
        hinted.map_or(if self.depth == 1 { "object" } else { "string" }, |(_, kind)| kind)
    }

    fn object(&mut self, shape: &Shape<'s>) -> Option<Value> {
        let required = sorted(shape.each("required").flat_map(list).filter_map(Value::as_str));
        let declared = shape.each("properties").filter_map(Value::as_object).flat_map(Map::keys);
        let declared = sorted(declared.map(String::as_str));
        let (least, most) = shape.sizes("minProperties", "maxProperties");
        let mut members = Map::new();
        for name in &required {
            members.insert((*name).into(), self.member(shape, name)?);
        }
        for name in declared.iter().filter(|name| required.binary_search(name).is_err()) {
            let needed = members.len() < least;
            if members.len() < most
                && (needed || self.steps < GENEROUS_STEPS_MAX)
                && let Some(value) = self.member(shape, name)
                && (needed || value.is_number() || !self.dice.one_in(3))
            {
                members.insert((*name).into(), value);
            }
        }
        let is_map = declared.is_empty() && shape.each("additionalProperties").any(Value::is_object);
        for _ in 0..least.max(usize::from(is_map && most > 0)).saturating_sub(members.len()) {
            let keys = Shape(shape.each("propertyNames").collect());
            let key = if keys.0.is_empty() { format!("key{}", members.len()) } else { self.key(keys)? };
            let Some(value) = self.member(shape, &key) else { break };
            members.insert(key, value);
        }
        (members.len() >= least).then_some(members.into())
    }

    fn key(&mut self, keys: Shape<'s>) -> Option<String> {
        self.value("key", keys.0)?.as_str().map(String::from)
    }

    fn member(&mut self, shape: &Shape<'s>, name: &str) -> Option<Value> {
        self.value(name, shape.0.iter().map(|node| schema::property(node, name)).collect())
    }

    fn array(&mut self, name: &str, shape: &Shape<'s>) -> Option<Value> {
        let (least, most) = shape.sizes("minItems", "maxItems");
        let tuple =
            shape.each("prefixItems").chain(shape.each("items")).filter_map(Value::as_array).map(Vec::len).max();
        let usual = if self.steps < GENEROUS_STEPS_MAX { 1 + self.dice.below(2) } else { 0 };
        let unique = shape.each("uniqueItems").any(|unique| *unique == true);
        let mut items = Vec::new();
        for index in 0..tuple.unwrap_or(usual).max(least).min(most) {
            let draw = || self.value(name, shape.0.iter().map(|node| schema::item(node, index)).collect());
            let mut draws = std::iter::from_fn(draw).take(REDRAWS_MAX * REDRAWS_MAX);
            let Some(item) = draws.find(|item| !unique || !items.contains(item)) else { break };
            items.push(item);
        }
        (items.len() >= least).then_some(items.into())
    }
}
