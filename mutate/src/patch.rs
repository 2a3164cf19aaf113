//! Finds the text of an edit, however rustfmt has laid it out.
//!
//! Laying code out again changes white space, and adds or drops the comma before a closing bracket.

use std::ops::Range;

use crate::source::{Position, Splice};

/// Text without its layout, and where each of its bytes came from.
struct Squeezed {
    text: String,
    origins: Vec<usize>,
}

impl Squeezed {
    fn new(original: &str, keep_trailing_commas: bool) -> Self {
        let mut squeezed = Self { text: String::new(), origins: Vec::new() };
        for (at, c) in original.char_indices().filter(|(_, c)| !c.is_whitespace()) {
            let ends_a_list = || matches!(original[at + 1..].trim_start().chars().next(), Some(')' | ']' | '}' | '>'));
            if keep_trailing_commas || c != ',' || !ends_a_list() {
                squeezed.text.push(c);
                squeezed.origins.extend(at..at + c.len_utf8());
            }
        }
        squeezed
    }

    /// Unlike `match_indices`, this sees occurrences that overlap.
    fn occurrences(&self, needle: &str) -> Vec<usize> {
        let mut found: Vec<usize> = Vec::new();
        let mut from = 0;
        while let Some(at) = self.text[from..].find(needle).filter(|_| found.len() < OCCURRENCES_LISTED_MAX) {
            found.push(from + at);
            from = self.text.ceil_char_boundary(from + at + 1);
        }
        found
    }
}

const OCCURRENCES_LISTED_MAX: usize = 8;

/// The smallest splice that turns the one occurrence of `find` into `replace`, or why there is none.
///
/// `find` holds more than white space.
pub(crate) fn locate(source: &str, find: &str, replace: &str) -> Result<Splice, String> {
    let without_comma = |text| str::trim_end(text).strip_suffix(',').filter(|rest| !rest.trim().is_empty());
    // A comma that ends both texts is only context, and the source may have lost it.
    let (short_find, short_replace) = without_comma(find).zip(without_comma(replace)).unwrap_or((find, replace));
    for (find, replace, keep_commas) in
        [(find, replace, true), (find, replace, false), (short_find, short_replace, false)]
    {
        let (haystack, needle) = (Squeezed::new(source, keep_commas), Squeezed::new(find, keep_commas));
        match haystack.occurrences(&needle.text)[..] {
            [] => {}
            [at] => {
                let in_source = &haystack.origins[at..at + needle.origins.len()];
                return Ok(narrowed(find, replace, &needle.origins, in_source));
            }
            ref several => {
                let lines: Vec<_> =
                    several.iter().map(|at| Position::of(source, haystack.origins[*at]).line.to_string()).collect();
                return Err(format!("the find text occurs more than once (lines {})", lines.join(", ")));
            }
        }
    }
    Err("the find text does not occur".to_owned())
}

/// Leaves out what `find` and `replace` begin and end with, so that context neither widens the change nor loses its
/// layout. `in_find[i]` and `in_source[i]` are the offsets of the same byte.
fn narrowed(find: &str, replace: &str, in_find: &[usize], in_source: &[usize]) -> Splice {
    let prefix = common_bytes(find.chars(), replace.chars());
    let suffix = common_bytes(find[prefix..].chars().rev(), replace[prefix..].chars().rev());
    let first_changed = in_find.partition_point(|at| *at < prefix);
    let first_kept = in_find.partition_point(|at| *at < find.len() - suffix);

    let (start, text_start) = match first_changed.checked_sub(1) {
        Some(last_kept) => (in_source[last_kept] + 1, in_find[last_kept] + 1),
        None => (in_source[0], prefix.min(in_find[0])),
    };
    let (end, text_end) = match in_source.get(first_kept) {
        Some(at) => (*at, replace.len() - (find.len() - in_find[first_kept])),
        None => (in_source[first_kept - 1] + 1, replace.len()),
    };
    Splice { range: Range { start, end }, text: replace[text_start..text_end].to_owned() }
}

fn common_bytes(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::source::spliced;

    fn edited(source: &str, find: &str, replace: &str) -> Result<String, String> {
        locate(source, find, replace).map(|splice| spliced(source, 0..source.len(), &[splice]))
    }

    #[test]
    fn wrapping_a_call_keeps_it_findable() {
        let wrapped = "let x = refund(\n    order,\n    amount,\n)\n.await;";
        let expected = "let x = refund(\n    order,\n    amount,\n)\n.now();";
        assert_eq!(edited(wrapped, "refund(order, amount).await", "refund(order, amount).now()").unwrap(), expected);
    }

    #[test]
    fn joining_lines_keeps_them_findable() {
        assert_eq!(edited("S { a: 1, b: 2 }", "b: 2,\n", "b: 3,\n").unwrap(), "S { a: 1, b: 3 }");
        assert_eq!(edited("f(a, b)", "f(\n  a,\n  b,\n)", "f(\n  b,\n  a,\n)").unwrap(), "f(\n  b,\n  a,\n)");
    }

    #[test]
    fn context_is_no_part_of_the_change() {
        let source = "fn f() -> u8 {\n    1\n}";
        let splice = locate(source, "fn f() -> u8 { 1 }", "fn f() -> u8 { 2 }").unwrap();
        assert_eq!((source[splice.range].trim(), splice.text.trim()), ("1", "2"));
    }

    #[test]
    fn text_must_occur_exactly_once() {
        assert_eq!(
            edited("a;\nb;\n  a ;", "a;", "c;").unwrap_err(),
            "the find text occurs more than once (lines 1, 3)"
        );
        assert_eq!(edited("a;a;a;", "a;a;", "").unwrap_err(), "the find text occurs more than once (lines 1, 1)");
        assert_eq!(edited("a;", "b;", "c;").unwrap_err(), "the find text does not occur");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Default::default() })]

        #[test]
        fn an_edit_is_a_plain_replacement_but_for_layout(find in "[ \n]{0,2}[aé,)][aé ,)\n]{0,5}", replace in "[aé ,)\n]{0,6}") {
            let squeeze = |text: &str| Squeezed::new(text, true).text;
            let result = edited(&format!("x {} y", find.replace(' ', "\n  ")), &find, &replace).unwrap();
            prop_assert_eq!(squeeze(&result), squeeze(&format!("x{replace}y")));
        }
    }
}
