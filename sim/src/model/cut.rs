//! Cuts a reply at a spot chosen by its structure.

use std::ops::Range;

use crate::fault::Cut;
use crate::wire::Reply;

/// What is left of `reply`, or `None` if it has no such spot. With no spot named, the first that it has is taken.
pub(crate) fn cut_reply(reply: &Reply, cut: Option<Cut>) -> Option<Reply> {
    let Some(cut) = cut else { return Cut::ALL.into_iter().find_map(|cut| cut_reply(reply, Some(cut))) };
    let mut left = reply.clone();
    match (cut, left.calls.last_mut()) {
        (Cut::Start, _) => left = Reply { thinking: None, text: String::new(), calls: Vec::new(), ..left },
        (Cut::InText, None) => left.text.truncate(middle(&reply.text, 0..reply.text.len())?),
        (Cut::InString | Cut::InNumber, Some(call)) => {
            let mut values = values(&call.arguments, cut).into_iter().rev();
            call.arguments.truncate(values.find_map(|value| middle(&call.arguments, value))?);
        }
        (Cut::AfterArguments, Some(_)) => {}
        _ => return None,
    }
    Some(left)
}

/// A character boundary that leaves something of `span` on each side.
fn middle(text: &str, span: Range<usize>) -> Option<usize> {
    Some(text.ceil_char_boundary(span.start + span.len() / 2))
        .filter(|middle| span.start < *middle && *middle < span.end)
}

/// The contents of the string values, or the leading digits of the numbers, in JSON text.
fn values(json: &str, cut: Cut) -> Vec<Range<usize>> {
    let bytes = json.as_bytes();
    let run =
        |from: usize, belongs: fn(&u8) -> bool| from + bytes[from..].iter().take_while(|byte| belongs(byte)).count();
    let (mut spans, mut at) = (Vec::new(), 0);
    while at < bytes.len() {
        let start = at;
        if bytes[at] == b'"' {
            at += 1;
            while at < bytes.len() && bytes[at] != b'"' {
                at += if bytes[at] == b'\\' { 2 } else { 1 };
            }
            let is_value = json.get(at + 1..).is_some_and(|rest| !rest.trim_start().starts_with(':'));
            spans.extend((cut == Cut::InString && is_value).then_some(start + 1..at));
        } else if bytes[at].is_ascii_digit() {
            spans.extend((cut == Cut::InNumber).then(|| start..run(start, u8::is_ascii_digit)));
            at = run(start, |byte| b"0123456789.eE+-".contains(byte)) - 1;
        }
        at += 1;
    }
    spans
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::wire::Call;

    fn left_of(arguments: &str, cut: Cut) -> Option<String> {
        let call = Call { id: String::new(), name: String::new(), arguments: arguments.into(), intent: 0 };
        Some(cut_reply(&Reply { calls: vec![call], ..Reply::default() }, Some(cut))?.calls.pop()?.arguments)
    }

    #[test]
    fn a_cut_lands_in_a_value_of_its_own_type() {
        let arguments = r#"{"order":"A-\"4711","amount":1250.75,"n":3}"#;
        assert_eq!(left_of(arguments, Cut::InNumber).unwrap(), r#"{"order":"A-\"4711","amount":12"#);
        assert_eq!(left_of(arguments, Cut::InString).unwrap(), r#"{"order":"A-\""#);
        assert_eq!(left_of(arguments, Cut::AfterArguments).unwrap(), arguments);
        assert_eq!(left_of(arguments, Cut::InText), None);
        assert_eq!(left_of(r#"{"order":"4711"}"#, Cut::InNumber), None);
        assert_eq!(left_of(r#"{"amount" : 1250}"#, Cut::InString), None);
    }

    proptest! {
        #![proptest_config(crate::seeded_proptest())]

        #[test]
        fn what_is_left_of_any_arguments_is_a_shorter_prefix(arguments in r#"[{}":,\\ 0-9.e🙂é]{0,30}"#, number: bool) {
            if let Some(left) = left_of(&arguments, if number { Cut::InNumber } else { Cut::InString }) {
                prop_assert!(arguments.starts_with(&left) && left.len() < arguments.len());
            }
        }
    }
}
