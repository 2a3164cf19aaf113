//! Makes up the rest of a reply that was cut, such that the lab's own cut leaves what the recording shows.

use serde::de::IgnoredAny;

use crate::fault::Cut;
use crate::wire::Reply;

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Completes `reply`, and returns where it was cut, if the lab has a name for that spot.
pub(super) fn complete(reply: &mut Reply) -> Option<Cut> {
    match reply.calls.last_mut() {
        None if reply.text.is_empty() => Some(Cut::Start),
        None => {
            reply.text += &".".repeat(reply.text.len());
            Some(Cut::InText)
        }
        Some(call) if is_json(&call.arguments) => Some(Cut::AfterArguments),
        Some(call) => {
            let (arguments, cut) = complete_json(&call.arguments).unwrap_or(("{}".into(), None));
            call.arguments = arguments;
            cut
        }
    }
}

/// JSON text that starts like `part`, unless that cannot be. The lab cuts a value in its middle, so one that is open
/// is doubled.
pub(super) fn complete_json(part: &str) -> Option<(String, Option<Cut>)> {
    let (mut closers, mut string_start, mut escaped) = (String::new(), None, false);
    // The longest start that is whole but for its closers.
    let mut settled = (0, 0);
    for (at, letter) in part.char_indices() {
        match letter {
            _ if std::mem::take(&mut escaped) => {}
            '\\' => escaped = true,
            '"' => string_start = string_start.xor(Some(at + 1)),
            _ if string_start.is_some() => {}
            '{' | '[' => {
                closers.push(if letter == '{' { '}' } else { ']' });
                settled = (at + 1, closers.len());
            }
            '}' | ']' => {
                closers.pop();
                settled = (at + 1, closers.len());
            }
            ',' => settled = (at, closers.len()),
            _ => {}
        }
    }
    let closed = |start: &str, rest: &str, depth: usize| {
        Some([start, rest, &String::from_iter(closers[..depth].chars().rev())].concat()).filter(|text| is_json(text))
    };
    let digits = part.bytes().rev().take_while(u8::is_ascii_digit).count();
    let (rest, cut) = match string_start {
        // `b` and `0` go on from a backslash, and from half of a `\u` escape.
        Some(start) => (format!("b{}\"", "0".repeat((part.len() - start).saturating_sub(1))), Some(Cut::InString)),
        None if digits > 0 => (format!("5{}", "0".repeat(digits - 1)), Some(Cut::InNumber)),
        None => (String::new(), None),
    };
    let in_a_value = closed(part, &rest, closers.len()).map(|text| (text, cut));
    in_a_value.or_else(|| Some((closed(&part[..settled.0], "", settled.1)?, None)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::cut::cut_reply;
    use crate::wire::Call;

    #[test]
    fn the_lab_cuts_a_completed_call_where_the_recording_was_cut() {
        for part in [r#"{"to":"a","amount":12"#, r#"{"lines":[{"n":7"#, r#"{"amount":10,"to":"Zü\"ri"#] {
            let call = Call { id: String::new(), name: String::new(), arguments: part.into(), intent: 0 };
            let mut reply = Reply { calls: vec![call], ..Reply::default() };
            let cut = complete(&mut reply);
            assert!(cut.is_some() && is_json(&reply.calls[0].arguments), "{part}");
            assert_eq!(cut_reply(&reply, cut).expect("it has the spot").calls[0].arguments, part);
        }
    }

    #[test]
    fn a_cut_between_values_keeps_the_whole_ones() {
        for part in [r#"{"to":"a","amo"#, r#"{"to":"a","amount":"#, r#"{"to":"a","ok":tr"#, r#"{"to":"a""#] {
            assert_eq!(complete_json(part), Some((r#"{"to":"a"}"#.into(), None)), "{part}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_proptest())]

        #[test]
        fn any_start_of_an_object_can_be_completed(text in "[a\"\\\\{,\u{1}🙂]{0,6}", number: f32, end: prop::sample::Index) {
            let whole = serde_json::json!({"a": [text, {"b": number}, []], text: true, "c": -120}).to_string();
            let part = &whole[..whole.ceil_char_boundary(1 + end.index(whole.len()))];
            prop_assert!(complete_json(part).is_some_and(|(text, _)| is_json(&text)), "{}", part);
        }

        #[test]
        fn any_text_is_completed_to_json_or_not_at_all(part in r#"[{}\[\]":,\\ 1🙂]{0,12}"#) {
            prop_assert!(complete_json(&part).is_none_or(|(text, _)| is_json(&text)));
        }
    }
}
