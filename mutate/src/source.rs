//! The user's files, read once, and changes to their text.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

const TEXT_BYTES_MAX: u64 = 64 << 20;

/// Reads text as rustc does: without a byte-order mark, and with CRLF as LF.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    let text = io::read_to_string(File::open(path)?.take(TEXT_BYTES_MAX + 1))?;
    if text.len() as u64 > TEXT_BYTES_MAX {
        return Err(io::Error::other("larger than the limit of 64 MiB"));
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// File contents by their path from the workspace root.
pub(crate) type Files = BTreeMap<String, String>;

/// The files that mutants touch, as they were when the campaign began.
pub(crate) struct Sources {
    root: PathBuf,
    pub(crate) files: Files,
}

impl Sources {
    pub(crate) fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), files: Files::new() }
    }

    pub(crate) fn load(&mut self, file: &str) -> io::Result<&str> {
        if !self.files.contains_key(file) {
            self.files.insert(file.to_owned(), read_text(&self.root.join(file))?);
        }
        Ok(&self.files[file])
    }
}

/// Text that takes the place of a range of bytes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Splice {
    pub(crate) range: Range<usize>,
    pub(crate) text: String,
}

/// The part `within` of `source`, with `splices` made. They lie inside it, in order, and do not overlap.
pub(crate) fn spliced(source: &str, within: Range<usize>, splices: &[Splice]) -> String {
    let mut result = String::new();
    let mut copied = within.start;
    for splice in splices {
        result.push_str(&source[copied..splice.range.start]);
        result.push_str(&splice.text);
        copied = splice.range.end;
    }
    result + &source[copied..within.end]
}

/// A place in a file. Both count from 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Position {
    pub(crate) line: usize,
    pub(crate) column: usize,
}

impl Position {
    pub(crate) fn of(source: &str, offset: usize) -> Self {
        let before = &source[..offset];
        Self {
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|c| *c != '\n').count() + 1,
        }
    }

    pub(crate) fn offset_in(self, source: &str) -> Option<usize> {
        let line_start: usize = source.split_inclusive('\n').take(self.line.checked_sub(1)?).map(str::len).sum();
        let mut columns = source[line_start..].char_indices().map(|(at, _)| line_start + at).chain([source.len()]);
        columns.nth(self.column.checked_sub(1)?)
    }
}

/// From `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub(crate) start: Position,
    pub(crate) end: Position,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_and_offsets_agree_on_every_character() {
        let source = "fn é() {\n\n    \"𝄞\" + 1\n}";
        for offset in source.char_indices().map(|(at, _)| at).chain([source.len()]) {
            assert_eq!(Position::of(source, offset).offset_in(source), Some(offset));
        }
        assert_eq!(Position::of(source, source.find('+').unwrap()), Position { line: 3, column: 9 });
    }
}
