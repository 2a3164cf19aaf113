//! How scenario files spell plain values.

use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Well inside the range of tokio's timers.
const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The name that files and reports give to a unit variant.
pub(crate) fn name_of(variant: &impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| Some(name.as_str()?.to_owned())).unwrap_or_default()
}

/// Reads a duration such as `100ms`, `45s` or `1h 30m`, of at most 30 days.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text.trim()) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err("a duration is at most 30 days".into()),
        Err(error) => Err(format!("{error}; a duration reads like `100ms`, `45s` or `1h 30m`")),
    }
}

pub(crate) mod optional_duration {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(duration: &Option<Duration>, out: S) -> Result<S::Ok, S::Error> {
        duration.map(|duration| humantime::format_duration(duration).to_string()).serialize(out)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
        parse_duration(&String::deserialize(input)?).map(Some).map_err(D::Error::custom)
    }
}

/// Any u64. TOML integers end at 2^63 - 1, so larger seeds are strings.
pub(crate) mod optional_seed {
    use super::*;

    pub(crate) fn serialize<S: Serializer>(seed: &Option<u64>, out: S) -> Result<S::Ok, S::Error> {
        match seed {
            Some(seed) if i64::try_from(*seed).is_err() => out.collect_str(seed),
            seed => seed.serialize(out),
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
        let seed = match toml::Value::deserialize(input)? {
            toml::Value::Integer(seed) => u64::try_from(seed).ok(),
            toml::Value::String(seed) => seed.parse().ok(),
            _ => None,
        };
        seed.map(Some).ok_or_else(|| D::Error::custom("a seed is a whole number from 0 to 2^64 - 1"))
    }
}
