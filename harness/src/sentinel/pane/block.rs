//! Groups a capture's lines into blocks: a marked line, and the lines that continue it.

use super::line::{Marker, first_word, opening};

pub(super) struct Block<'a> {
    pub marker: Marker,
    /// The text after the marker, still wrapped.
    pub text: &'a str,
    /// How many non-empty lines it takes.
    pub lines: usize,
}

pub(super) fn blocks(capture: &str) -> Vec<Block<'_>> {
    let offset = |part: &str| part.as_ptr().addr() - capture.as_ptr().addr();
    let mut blocks: Vec<Block<'_>> = Vec::new();
    let mut previous = "";
    let mut first = "";
    for line in capture.lines().map(str::trim_end) {
        let touched = std::mem::replace(&mut previous, line);
        if line.is_empty() {
            continue;
        }
        let above = blocks.last().filter(|_| !touched.is_empty()).map(|block| block.marker);
        let opened = opening(line, above);
        let continues = opened.is_none() && (line.starts_with(char::is_whitespace) || wraps(first, touched, line));
        if let Some(block) = blocks.last_mut().filter(|_| continues) {
            block.text = &capture[offset(block.text)..offset(line) + line.len()];
            block.lines += 1;
        } else {
            let (marker, text) = opened.unwrap_or((Marker::Plain, line));
            blocks.push(Block { marker, text, lines: 1 });
            first = if matches!(marker, Marker::Reply | Marker::Note | Marker::Alert) { line } else { "" };
        }
    }
    blocks
}

/// Whether an unindented line is the overflow of the output that began with `first`: its first word had no room above.
fn wraps(first: &str, above: &str, line: &str) -> bool {
    /// Allows for a trimmed space and for markers that are two cells wide.
    const SLACK: usize = 3;
    let width = |text: &str| text.chars().count();
    !first.is_empty() && !above.is_empty() && width(above) + width(first_word(line)) + SLACK > width(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unindented_line_continues_output_only_if_its_first_word_had_no_room_above() {
        let sizes = |capture| blocks(capture).iter().map(|block| block.lines).collect::<Vec<_>>();
        assert_eq!(sizes("■ twelve ch.\nfive.\nfive. and more"), [3]);
        assert_eq!(sizes("■ twelve ch.\nfive.\nfour and more"), [2, 1]);
        assert_eq!(sizes("■ twelve ch.\nfive.\nas and more"), [2, 1]);
        assert_eq!(sizes("■ short\n\nan-unbroken-line"), [1, 1]);
        assert_eq!(sizes("❯ a message\nanswer"), [1, 1]);
    }
}
