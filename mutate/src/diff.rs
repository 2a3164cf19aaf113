//! Which lines a unified diff touches.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;

use crate::error::{AtPath, Result};
use crate::source::read_text;

/// By file, the lines of the new text that were added, or that stand beside a removal.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Touched(BTreeMap<String, BTreeSet<usize>>);

/// What a diff says about the new text of one file.
#[derive(Debug, Default)]
struct NewText<'a> {
    touched: BTreeSet<usize>,
    lines: Vec<(usize, &'a str)>,
}

impl Touched {
    /// Reads a diff that leads to the source under `root`. One that leads elsewhere would select the wrong lines.
    pub(crate) fn read(path: &Path, root: &Path) -> Result<Self> {
        // A diff may hold files in any encoding; only those that mutants touch have to be UTF-8.
        let bytes = std::fs::read(path).input(path)?;
        let text = String::from_utf8_lossy(&bytes);
        let mut touched = Self::default();
        for (file, new) in parse(text.trim_start_matches('\u{feff}')).input(path)? {
            if file.ends_with(".rs") {
                let absent = |error| format!("{file}: {error}; the diff's paths must start at the workspace root");
                let source = read_text(&root.join(&file)).map_err(absent).input(path)?;
                let actual: Vec<_> = source.lines().collect();
                let differs = |(number, line): &&(usize, &str)| {
                    actual.get(number.wrapping_sub(1))
                        != Some(&line.trim_start_matches('\u{feff}').trim_end_matches('\r'))
                };
                if let Some((number, _)) = new.lines.iter().find(differs) {
                    return Err(format!("{file}:{number} is not as this diff leaves it; make the diff again"))
                        .input(path);
                }
            }
            touched.0.insert(file, new.touched);
        }
        Ok(touched)
    }

    pub(crate) fn file(&self, file: &str) -> bool {
        self.0.contains_key(file)
    }

    pub(crate) fn lines(&self, file: &str, lines: RangeInclusive<usize>) -> bool {
        self.0.get(file).is_some_and(|touched| touched.range(lines).next().is_some())
    }
}

fn parse(diff: &str) -> Result<BTreeMap<String, NewText<'_>>, String> {
    let mut files = BTreeMap::<String, NewText>::new();
    let mut file = None;
    let mut has_header = false;
    let mut lines = (1..).zip(diff.lines()).peekable();
    while let Some((number, line)) = lines.next() {
        if let Some(name) = line.strip_prefix("+++ ") {
            if !lines.peek().is_some_and(|(_, next)| next.starts_with("@@")) {
                return Err(format!("line {number}: no hunk follows this file's header"));
            }
            file = Some(file_name(name));
        } else if line.starts_with("@@") {
            let (file, hunk) =
                file.clone().zip(Hunk::parse(line)).ok_or(format!("line {number}: not a valid hunk header"))?;
            hunk.read(&mut lines, files.entry(file).or_default())
                .ok_or(format!("line {number}: the hunk does not have the lines that its header counts"))?;
        } else if file.is_some() && line.starts_with(['+', '-']) && !line.starts_with("--") {
            return Err(format!("line {number}: a changed line outside any hunk"));
        }
        // Git writes no hunk for a rename, a change of mode or a binary file.
        has_header |= line.starts_with("diff --git ");
    }
    if files.is_empty() && !has_header && !diff.trim().is_empty() {
        return Err("not a unified diff in UTF-8, such as `git diff --no-color` writes".to_owned());
    }
    Ok(files)
}

fn file_name(header: &str) -> String {
    let name = header.split('\t').next().unwrap_or(header).trim_matches('"');
    // With `diff.mnemonicPrefix`, git writes `w/` or `i/` for `b/`.
    ["b/", "w/", "i/"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name).to_owned()
}

struct Hunk {
    old_count: usize,
    new_start: usize,
    new_count: usize,
}

impl Hunk {
    fn parse(header: &str) -> Option<Self> {
        let (old, new) = header.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
        let numbers = |side: &str| {
            let (start, count) = side.split_once(',').unwrap_or((side, "1"));
            Some((start.parse::<u32>().ok()? as usize, count.parse::<u32>().ok()? as usize))
        };
        let ((_, old_count), (new_start, new_count)) = (numbers(old)?, numbers(new)?);
        // An empty side gives the line before it.
        Some(Self { old_count, new_start: new_start + usize::from(new_count == 0), new_count })
    }

    fn read<'a>(mut self, lines: &mut impl Iterator<Item = (usize, &'a str)>, new: &mut NewText<'a>) -> Option<()> {
        let mut at = self.new_start;
        while self.old_count + self.new_count > 0 {
            // Editors strip the space that marks an empty line of context.
            let (marker, text) = lines.next()?.1.split_at_checked(1).unwrap_or((" ", ""));
            match marker {
                "\\" => continue,
                "-" => new.touched.extend([at.saturating_sub(1), at]),
                "+" => new.touched.extend([at]),
                " " => {}
                _ => return None,
            }
            if marker != "+" {
                self.old_count = self.old_count.checked_sub(1)?;
            }
            if marker != "-" {
                self.new_count = self.new_count.checked_sub(1)?;
                new.lines.push((at, text));
                at += 1;
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const DIFF: &str = "--- a/f.rs\n+++ b/f.rs\n@@ -1,2 +1,3 @@ fn f\n a\n+b\n\n@@ -9 +9,0 @@\n-c\n";

    #[test]
    fn additions_and_the_neighbours_of_removals_are_touched() {
        for diff in [DIFF.to_owned(), DIFF.replace('\n', "\r\n")] {
            assert_eq!(parse(&diff).unwrap()["f.rs"].touched, BTreeSet::from([2, 9, 10]));
        }
    }

    #[test]
    fn a_malformed_diff_is_refused_with_its_place() {
        assert!(parse("hello").unwrap_err().starts_with("not a unified diff"));
        assert!(parse("+++ b/f.rs\n").unwrap_err().starts_with("line 1: no hunk"));
        assert!(parse(&DIFF.replace("-9", "-x")).unwrap_err().starts_with("line 7: not a valid hunk"));
        assert!(parse(&DIFF.replace("-c\n", "")).unwrap_err().starts_with("line 7: the hunk does not"));
        assert!(parse(&format!("{DIFF}+d\n")).unwrap_err().starts_with("line 9: a changed line"));
    }

    #[test]
    fn a_diff_of_other_source_is_refused() {
        let root = tempfile::tempdir().unwrap();
        let diff = root.path().join("change.diff");
        std::fs::write(&diff, DIFF).unwrap();
        std::fs::write(root.path().join("f.rs"), "a\nx\n\n").unwrap();
        let error = Touched::read(&diff, root.path()).unwrap_err().to_string();
        assert!(error.ends_with("f.rs:2 is not as this diff leaves it; make the diff again"), "{error}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_lines_read_are_those_of_the_new_text(old in "([-+@a]{0,3}\n){0,12}", new in "([-+@a]{0,3}\n){0,12}a?", context in 0..3usize) {
            let diff = similar::TextDiff::from_lines(&old, &new).unified_diff().context_radius(context).header("a/f", "b/f").to_string();
            let files = parse(&diff).unwrap();
            prop_assert_eq!(files.is_empty(), old == new);
            for (number, line) in files.values().flat_map(|file| &file.lines) {
                prop_assert_eq!(new.lines().nth(number - 1), Some(*line));
            }
        }
    }
}
