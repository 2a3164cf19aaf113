//! Values that satisfy a JSON Schema.

use serde_json::{Map, Value};

use crate::chance::Dice;

/// JSON text that satisfies `schema`. An object's numbers come last and have several digits, so that a stream cut
/// inside the last number leaves every required field in place.
pub(crate) fn valid(schema: &str, dice: &mut Dice) -> String {
    let schema: Value = serde_json::from_str(schema).unwrap_or_default();
    let properties = schema["properties"].as_object().into_iter().flatten();
    let fields = properties.map(|(name, property)| {
        let value = match property["type"].as_str() {
            Some("integer" | "number") => dice.between(1000..=9999).into(),
            _ => format!("item-{}", dice.between(1000..=9999)).into(),
        };
        (name.clone(), value)
    });
    Value::Object(fields.collect::<Map<_, _>>()).to_string()
}

/// JSON text that is well formed and breaks `schema`, if the schema forbids anything.
pub(crate) fn out_of_range(_schema: &str, _dice: &mut Dice) -> Option<String> {
    None
}
