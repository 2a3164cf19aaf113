//! Compares the arguments that ran with those that the model meant.
//!
//! Frameworks fill in defaults, drop nulls and reformat dates, so only a difference that loses information counts.

use serde_json::Value;

use crate::scenario::names_tool;
use crate::trace::ToolStarted;
use crate::wire::Call;

impl ToolStarted {
    /// Whether it is for the tool that `call` names.
    pub fn is_for(&self, call: &Call) -> bool {
        names_tool(&call.name, &self.tool)
    }

    /// Whether it is `call`, with the arguments that the model meant.
    pub fn carries_out(&self, call: &Call) -> bool {
        self.is_for(call)
            && serde_json::from_str(&call.arguments)
                .is_ok_and(|meant| agree(&meant, unwrapped(&meant, &self.arguments), true))
    }
}

/// A framework may offer the fields of a tool's only parameter as the tool's own, and put them back under its name.
pub(super) fn unwrapped<'a>(meant: &Value, ran: &'a Value) -> &'a Value {
    let only = ran.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.iter().next());
    only.filter(|(name, inner)| inner.is_object() && meant.get(name).is_none()).map_or(ran, |(_, inner)| inner)
}

/// With `whole`, a field that is missing from `ran` is a difference too.
pub(super) fn agree(meant: &Value, ran: &Value, whole: bool) -> bool {
    match (meant, ran) {
        (Value::Object(meant), Value::Object(ran)) => meant.iter().all(|(name, meant)| match ran.get(name) {
            Some(ran) => agree(meant, ran, whole),
            None => meant.is_null() || !whole,
        }),
        (Value::Array(meant), Value::Array(ran)) => {
            meant.len() == ran.len() && meant.iter().zip(ran).all(|(meant, ran)| agree(meant, ran, whole))
        }
        (Value::Null, _) => true,
        (Value::String(meant), Value::String(ran)) if meant == ran => true,
        _ => match (number(meant), number(ran), meant.as_str(), ran.as_str()) {
            (Some(meant), Some(ran), ..) => meant == ran,
            (.., Some(meant), Some(ran)) => is_reformatted(meant, ran),
            _ => meant == ran,
        },
    }
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

/// Whether `ran` is another spelling of `meant`, such as of a date, an id or a URL: it has all its letters and digits.
fn is_reformatted(meant: &str, ran: &str) -> bool {
    let is_date = meant.as_bytes().get(4) == Some(&b'-') && meant.starts_with(|first: char| first.is_ascii_digit());
    let essence = |text: &str| -> String {
        let kept = text
            .chars()
            .filter(|letter| if is_date { letter.is_ascii_digit() } else { !letter.is_ascii_punctuation() });
        kept.flat_map(char::to_lowercase).collect()
    };
    let (meant, ran) = (essence(meant), essence(ran));
    if is_date { ran.starts_with(&meant) } else { ran == meant }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_frameworks_do_to_arguments_is_no_difference() {
        let meant = json!({"amount": 1250, "at": "2027-01-02T03:04:05Z", "url": "https://A.example", "note": null});
        let ran =
            json!({"amount": "1250.0", "at": "2027-01-02 03:04:05+00:00", "url": "https://a.example/", "dry": false});
        assert!(agree(&meant, &ran, true));
    }

    #[test]
    fn only_a_parameter_that_the_model_did_not_name_is_unwrapped() {
        let (flat, nested) = (json!({"amount": 5}), json!({"refund": {"amount": 5}}));
        assert_eq!(unwrapped(&flat, &nested), &flat);
        assert_eq!(unwrapped(&nested, &nested), &nested);
    }

    #[test]
    fn lost_information_is_a_difference() {
        let meant = json!({"order": "Grüße-4711", "amount": 1250, "items": [1, 2]});
        for (field, value) in [
            ("amount", json!(12)),
            ("order", json!("Grüße-47")),
            ("order", json!("Gr��ße-4711")),
            ("items", json!([1])),
        ] {
            let mut ran = meant.clone();
            ran[field] = value;
            assert!(!agree(&meant, &ran, false), "{ran}");
        }
        assert!(!agree(&meant, &json!({"amount": 1250}), true));
        assert!(agree(&meant, &json!({"amount": 1250}), false));
    }
}
