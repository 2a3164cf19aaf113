//! Keeps the published JSON Schema equal to the format that the code reads.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::{Scenario, Selector};
use crate::fault::{FaultKind, Layer};

const PUBLISHED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/scenario.schema.json");

/// A number, which is written as a string where TOML's own would not hold it exactly.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub(super) enum NumberOrString {
    Number(f64),
    String(String),
}

impl JsonSchema for Selector {
    fn schema_name() -> Cow<'static, str> {
        "Selector".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<FaultKind>(), generator.subschema_for::<Layer>()]})
    }
}

#[test]
fn the_published_schema_is_current() {
    // Draft 7 is the newest that TOML editors all read.
    let schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<Scenario>();
    let current = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    if std::env::var_os("REDLOOP_UPDATE_SCHEMA").is_some() {
        std::fs::write(PUBLISHED, &current).unwrap();
    }
    assert!(std::fs::read_to_string(PUBLISHED).unwrap() == current, "run this test with REDLOOP_UPDATE_SCHEMA=1");
}
