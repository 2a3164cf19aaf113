use proptest::prelude::*;
use serde_json::json;

use super::*;

fn sample(schema: &Value, seed: u64) -> Value {
    serde_json::from_str(&valid(&schema.to_string(), &mut Dice::new(seed, "arguments"))).expect("it is JSON")
}

/// An object whose one required member, `x`, follows `schema`.
fn holding(schema: Value) -> Value {
    json!({"type": "object", "properties": {"x": schema}, "required": ["x"]})
}

#[track_caller]
fn assert_always(schema: Value, holds: impl Fn(&Value) -> bool) {
    let schema = holding(schema);
    for seed in 0..20 {
        let value = sample(&schema, seed);
        assert!(value.get("x").is_some_and(&holds), "{value} for {schema}");
    }
}

#[test]
fn a_schema_with_one_solution_gets_it() {
    for (schema, only) in [
        (json!({"const": null}), json!(null)),
        (json!({"type": "string", "enum": [1, "é", null]}), json!("é")),
        (json!({"type": "integer", "exclusiveMinimum": 4, "exclusiveMaximum": 6}), json!(5)),
        (json!({"type": "integer", "minimum": 4, "exclusiveMinimum": true, "maximum": 5}), json!(5)),
        (json!({"type": "integer", "minimum": -30, "maximum": -20, "multipleOf": 12}), json!(-24)),
        (json!({"type": "number", "minimum": 0.25, "maximum": 0.35, "multipleOf": 0.1}), json!(0.3)),
        (json!({"allOf": [{"type": "number", "minimum": 6.5}, {"type": "integer", "maximum": 7}]}), json!(7)),
        (json!({"anyOf": [{"type": "null"}, {"const": 1}, false]}), json!(1)),
        (json!({"oneOf": [{"enum": [1, 2]}, {"const": 1}]}), json!(2)),
        (json!({"type": ["null", "string"], "maxLength": 0}), json!("")),
        (json!({"type": "string", "nullable": true, "minLength": 2, "maxLength": 1}), json!(null)),
        (json!({"type": "array", "prefixItems": [{"const": 1}, {"const": 2}], "items": false}), json!([1, 2])),
        (json!({"type": "array", "items": [{"const": 1}], "minItems": 1}), json!([1])),
        (
            json!({"propertyNames": {"const": "k"}, "additionalProperties": {"const": 1}, "type": "object"}),
            json!({"k": 1}),
        ),
        (json!({"type": "string", "pattern": "^(ab)+\\.$", "minLength": 7, "maxLength": 8}), json!("ababab.")),
        (json!({"type": "string", "pattern": "^(?!a)b$", "examples": ["b"]}), json!("b")),
    ] {
        assert_always(schema, |value| *value == only);
    }
}

#[test]
fn strings_have_their_pattern_format_and_length() {
    let outline =
        |value: &Value| value.as_str().unwrap_or_default().replace(|letter: char| letter.is_ascii_digit(), "0");
    assert_always(json!({"type": "string", "pattern": "^ORD-\\d{6}$"}), |value| outline(value) == "ORD-000000");
    assert_always(json!({"type": "string", "format": "date-time"}), |value| outline(value) == "0000-00-00T00:00:00Z");
    for length in [1, 3, 40] {
        let schema = json!({"type": "string", "minLength": length, "maxLength": length});
        assert_always(schema, |value| outline(value).chars().count() == length);
    }
}

#[test]
fn free_text_has_characters_of_every_width() {
    let text = String::from_iter((0..40).map(|seed| sample(&json!({"type": "string"}), seed).to_string()));
    assert_eq!(Vec::from_iter(std::collections::BTreeSet::from_iter(text.chars().map(char::len_utf8))), [1, 2, 3, 4]);
}

#[test]
fn unique_items_differ() {
    let schema = json!({"type": "array", "items": {"type": "boolean"}, "minItems": 2, "uniqueItems": true});
    assert_always(schema, |value| *value == json!([true, false]) || *value == json!([false, true]));
}

#[test]
fn the_last_number_comes_last_and_has_several_digits() {
    for amount in [json!({"type": "integer"}), json!({"anyOf": [{"type": "null"}, {"type": "number", "maximum": 99}]})]
    {
        let properties = json!({"amount": amount, "note": {"type": "string"}, "stars": {"enum": [1, 2]}});
        let schema = json!({"properties": properties, "required": ["note", "stars"]}).to_string();
        for seed in 0..20 {
            let text = valid(&schema, &mut Dice::new(seed, "arguments"));
            let digits = text.rsplit_once("\"amount\":").and_then(|(_, rest)| rest.strip_suffix('}'));
            assert!(digits.and_then(|digits| digits.parse::<u32>().ok()).is_some_and(|amount| amount >= 10), "{text}");
        }
    }
}

#[test]
fn recursion_ends() {
    let node = json!({"$ref": "#/$defs/node"});
    let tree = json!({"type": "object", "properties": {"left": node, "all": {"type": "array", "items": node}}, "required": ["all"]});
    let chain = holding(json!({"anyOf": [node, {"type": "null"}]}));
    for seed in 0..20 {
        let value = sample(&json!({"$ref": "#/$defs/node", "$defs": {"node": tree}}), seed);
        assert_eq!(value["all"][0], json!({"all": []}));
        assert_eq!(sample(&json!({"$ref": "#/$defs/node", "$defs": {"node": chain}}), seed), json!({"x": {"x": null}}));
    }
}

#[test]
fn a_definition_may_be_needed_at_many_levels() {
    let level = |inner| json!({"allOf": [{"$ref": "#/$defs/base"}, holding(inner)]});
    let mut schema = level(level(level(json!({"const": 1}))));
    schema["$defs"] = json!({"base": {"type": "object"}});
    assert_eq!(sample(&schema, 0), json!({"x": {"x": {"x": 1}}}));
}

#[test]
fn a_schema_that_is_empty_endless_or_too_large_gets_an_empty_object() {
    for schema in [
        json!({}),
        json!({"$ref": "#"}),
        holding(json!({"$ref": "#"})),
        holding(json!({"type": "array", "minItems": 1_000_000_000})),
        holding(json!({"type": "string", "minLength": 1_000_000_000})),
    ] {
        assert_eq!(sample(&schema, 0), json!({}), "{schema}");
    }
}

#[test]
fn a_breach_is_of_a_bound_if_there_is_one() {
    for (schema, expected) in [
        (holding(json!({"type": "integer", "maximum": 5000})), Some(r#"{"x":5001}"#)),
        (holding(json!({"anyOf": [{"type": "number", "exclusiveMinimum": 0}, {"type": "null"}]})), Some(r#"{"x":-1}"#)),
        (holding(holding(json!({"enum": ["a", "b"]}))), Some(r#"{"x":{"x":"unlisted"}}"#)),
        (holding(json!({"type": "string", "maxLength": 2})), Some(r#"{"x":"xxx"}"#)),
        (holding(json!({"type": "array", "minItems": 1})), Some(r#"{"x":[]}"#)),
        (holding(json!({"type": "integer"})), Some(r#"{"x":"many"}"#)),
        (holding(json!({})), Some("{}")),
        (json!({"type": "object", "additionalProperties": false}), Some(r#"{"unexpected":true}"#)),
        (json!({"type": "object"}), None),
    ] {
        assert_eq!(out_of_range(&schema.to_string(), &mut Dice::new(0, "arguments")).as_deref(), expected, "{schema}");
    }
}

/// Schemas that have a solution.
fn schemas() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        (prop::sample::select(&["integer", "number"][..]), -20_000..20_000, 0..3000)
            .prop_map(|(kind, least, span)| json!({"type": kind, "minimum": least, "maximum": least + span})),
        (0..20, 0..5)
            .prop_map(|(least, span)| json!({"type": "string", "minLength": least, "maxLength": least + span})),
        Just(json!({"enum": ["a", 7, null]})),
        Just(json!({"type": ["boolean", "null"]})),
    ];
    leaf.prop_recursive(4, 24, 3, |inner| {
        prop_oneof![
            (inner.clone(), 0..4).prop_map(|(items, least)| json!({"type": "array", "items": items, "minItems": least})),
            (inner.clone(), inner.clone()).prop_map(|(one, other)| json!({"anyOf": [one, other]})),
            (inner.clone(), inner).prop_map(|(one, other)| {
                json!({"type": "object", "properties": {"a/b": one, "é": other}, "required": ["a/b"], "additionalProperties": false})
            }),
        ]
    })
}

proptest! {
    #![proptest_config(crate::seeded_proptest())]

    #[test]
    fn a_valid_value_is_never_forbidden_and_a_breach_always_is(schema in schemas().prop_map(holding), seed: u64) {
        prop_assert!(!schema::forbids(&schema, &schema, &sample(&schema, seed)));
        let breach = out_of_range(&schema.to_string(), &mut Dice::new(seed, "arguments")).expect("`x` is required");
        let breach: Value = serde_json::from_str(&breach).expect("it is JSON");
        prop_assert!(breach.is_object() && schema::forbids(&schema, &schema, &breach));
    }
}
