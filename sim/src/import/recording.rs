//! Reads the HTTP exchanges of a HAR file, a VCR cassette or JSON Lines. It knows no provider.
//!
//! A recording holds keys, so no error here quotes it.

use std::io::Read;

use base64::Engine;
use chrono::{DateTime, FixedOffset, TimeDelta};
use serde_json::Value;

/// The largest recording, and the most that its bodies may unpack to.
pub(super) const BYTES_MAX: usize = 256 << 20;

/// One request and its response, as the recorder spelled them.
pub(super) struct Entry {
    /// Its place in the file, from 1.
    pub number: usize,
    value: Value,
}

pub(super) fn entries(text: &str) -> Result<Vec<Entry>, String> {
    let text = text.trim_start_matches('\u{feff}');
    let mut documents = if text.trim_start().starts_with(['{', '[']) { json(text)? } else { vec![yaml(text)?] };
    let lists = ["/log/entries", "/interactions", "/http_interactions", ""];
    if let [only] = &mut documents[..]
        && let Some(list) = lists.iter().find_map(|list| only.pointer_mut(list)?.as_array_mut().map(std::mem::take))
    {
        documents = list;
    }
    let entries = Vec::from_iter(documents.into_iter().zip(1..).map(|(value, number)| Entry { number, value }));
    match entries.iter().find(|entry| entry.url().is_none()) {
        None => Ok(entries),
        Some(Entry { number: 1, value }) if value.get("request").is_none() => {
            Err("it is not a HAR file, a VCR cassette or JSON Lines: entry 1 has no `request`".into())
        }
        Some(entry) => Err(format!("entry {} has no request with a URL", entry.number)),
    }
}

fn json(text: &str) -> Result<Vec<Value>, String> {
    serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>().map_err(|error| {
        let read: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let begun = text[..text.floor_char_boundary(read + error.column())].matches("\"request\"").count();
        broken(begun, if error.is_eof() { "the file is cut short".into() } else { format!("invalid JSON: {error}") })
    })
}

fn yaml(text: &str) -> Result<Value, String> {
    let budget =
        serde_saphyr::budget! { max_events: BYTES_MAX, max_nodes: BYTES_MAX, max_total_scalar_bytes: BYTES_MAX };
    let options = serde_saphyr::options! { budget: budget, ignore_binary_tag_for_string: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line() as usize);
        let opens_entry = |line: &&str| line.trim_start_matches([' ', '-']).starts_with("request:");
        let begun = text.lines().take(line).filter(opens_entry).count();
        broken(begun, format!("the YAML is cut short or invalid at line {line}"))
    })
}

fn broken(entries_begun: usize, cause: String) -> String {
    match entries_begun {
        0 => format!("it is not a HAR file, a VCR cassette or JSON Lines: {cause}"),
        number => format!("entry {number}: {cause}"),
    }
}

impl Entry {
    /// What the first of `pointers` leads to. Each recorder has its own names.
    fn find(&self, pointers: &[&str]) -> Option<&Value> {
        pointers.iter().find_map(|pointer| self.value.pointer(pointer).filter(|value| !value.is_null()))
    }

    pub(super) fn url(&self) -> Option<&str> {
        self.find(&["/request/url", "/request/uri", "/request/path"])?.as_str()
    }

    pub(super) fn is_post(&self) -> bool {
        self.value["request"]["method"].as_str().is_none_or(|method| method.eq_ignore_ascii_case("post"))
    }

    /// It is 0 where no response came.
    pub(super) fn status(&self) -> Result<u16, String> {
        let status =
            self.find(&["/response/status/code", "/response/status", "/response/status_code", "/response/code"]);
        let status = status
            .and_then(Value::as_i64)
            .ok_or("it has no response status that is a number; the file may be cut short")?;
        Ok(status.try_into().unwrap_or(0))
    }

    /// When the request was sent, and when its response ended.
    pub(super) fn times(&self) -> Option<(DateTime<FixedOffset>, DateTime<FixedOffset>)> {
        let start = DateTime::parse_from_rfc3339(self.find(&["/startedDateTime", "/started_at"])?.as_str()?).ok()?;
        let took = self.find(&["/time", "/duration_ms"]).and_then(Value::as_f64).unwrap_or(0.0).max(0.0);
        Some((start, start.checked_add_signed(TimeDelta::try_milliseconds(took as i64)?)?))
    }

    /// The headers of the `request` or the `response`, with their names in lower case.
    pub(super) fn headers(&self, side: &str) -> Vec<(String, &str)> {
        let pairs: Vec<(&str, &Value)> = match &self.value[side]["headers"] {
            Value::Array(list) => list.iter().filter_map(|it| Some((it["name"].as_str()?, &it["value"]))).collect(),
            Value::Object(map) => map.iter().map(|(name, value)| (&**name, value)).collect(),
            _ => Vec::new(),
        };
        let spread = pairs.into_iter().flat_map(|(name, value)| {
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            values.iter().filter_map(move |value| Some((name.to_ascii_lowercase(), value.as_str()?)))
        });
        spread.collect()
    }

    /// The body of the `request` or the `response`. What it unpacks to is taken from `room`.
    pub(super) fn body(&self, side: &str, room: &mut usize) -> Result<Vec<u8>, String> {
        let holder = ["parsed_body", "body", "postData", "content"].iter().find_map(|key| self.value[side].get(key));
        let body =
            holder.and_then(|holder| match ["string", "base64_string", "text"].map(|key| holder[key].as_str()) {
                [Some(text), ..] | [_, Some(text), _] | [.., Some(text)] => Some(text.as_bytes().to_vec()),
                _ if holder.is_null() || holder.get("mimeType").is_some() => None,
                _ => Some(holder.as_str().map_or_else(|| holder.to_string(), String::from).into_bytes()),
            });
        let body = body.ok_or_else(|| format!("its {side} body was not recorded"))?;
        // Neither JSON nor an event stream is ever valid base64, so the formats' own markers are not needed.
        let packed = Vec::from_iter(body.iter().copied().filter(|byte| !byte.is_ascii_whitespace()));
        let body = base64::prelude::BASE64_STANDARD.decode(packed).unwrap_or(body);
        if !body.starts_with(&[0x1f, 0x8b]) {
            return Ok(body);
        }
        let mut unpacked = Vec::new();
        // A connection that broke leaves half an archive, and what came before the break is what the agent saw.
        _ = flate2::read::GzDecoder::new(&body[..]).take(*room as u64 + 1).read_to_end(&mut unpacked);
        *room = room.checked_sub(unpacked.len()).ok_or(format!("bodies unpack to over {} MiB", BYTES_MAX >> 20))?;
        Ok(unpacked)
    }
}
