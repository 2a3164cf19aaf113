//! What the marker at the start of a terminal line means.

/// The role of a line, and of the block that it opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Marker {
    /// A message to the agent, sent or still in the input box.
    Prompt,
    /// A command for a shell. What it prints is never the agent's own error.
    Shell,
    /// The model's text or a tool call. Some versions show errors this way too.
    Reply,
    /// A tool's result, or a note from the agent's runtime.
    Note,
    /// A warning or an error, by its marker alone.
    Alert,
    /// A spinner, or the summary of a finished turn.
    Status,
    /// An item of the task list.
    Task,
    /// An edge of a box.
    Rule,
    /// Text that starts with no marker.
    Plain,
}

const TASKS: [char; 7] = ['☐', '☒', '☑', '◻', '◼', '□', '✔'];

/// Splits a line that opens a block into its marker and its text.
///
/// Agents indent what belongs to a block, so a marker counts only near the margin: deeper ones are quoted.
/// `above` is the block that the line touches, with no blank line between.
pub(super) fn opening(line: &str, above: Option<Marker>) -> Option<(Marker, &str)> {
    let line = line.strip_prefix('│').unwrap_or(line);
    let mut chars = line.trim_start().chars();
    let indent = line.chars().take_while(|c| c.is_whitespace()).count();
    let first = chars.next()?;
    let text = chars.as_str().trim_start_matches(['\u{fe0e}', '\u{fe0f}']);
    let spaced = text.chars().next().is_none_or(char::is_whitespace);
    let text = text.trim_start();

    let at_margin = indent < 2;
    let hanging = indent < 4;
    let opens_output = at_margin || (hanging && above == Some(Marker::Prompt));
    // `N tokens > M maximum` may wrap just before its `>`.
    let comparison = above.is_some() && text.starts_with(|c: char| c.is_ascii_digit());
    let marker = match first {
        '❯' | '›' if at_margin => Marker::Prompt,
        '>' if at_margin && spaced && !comparison => Marker::Prompt,
        '!' if at_margin && spaced && above.is_none() => Marker::Shell,
        '⏺' | '●' | '•' | '✦' if opens_output => Marker::Reply,
        '■' | '⚠' | '✕' if opens_output => Marker::Alert,
        '⎿' if text.starts_with(TASKS) => Marker::Task,
        '⎿' if hanging => Marker::Note,
        '✻' | '✽' | '✶' | '✳' | '✢' | '·' | '*' if at_margin && spaced => Marker::Status,
        '─' | '━' | '═' | '╭' | '╰' if at_margin => Marker::Rule,
        _ if TASKS.contains(&first) => Marker::Task,
        _ if indent == 0 && first_word(line).ends_with('$') => Marker::Shell,
        _ => return None,
    };
    Some((marker, text))
}

pub(super) fn first_word(line: &str) -> &str {
    line.split_once(' ').map_or(line, |(word, _)| word)
}

#[cfg(test)]
mod tests {
    use super::Marker::*;
    use super::*;

    #[test]
    fn a_marker_counts_only_in_its_place() {
        for (line, above, expected) in [
            (" ❯ go", None, Some(Prompt)),
            ("  ❯ go", None, None),
            ("> 2 more", None, Some(Prompt)),
            ("> 2 maximum", Some(Note), None),
            ("> go", Some(Note), Some(Prompt)),
            ("  > go", None, None),
            (">>> go", None, None),
            ("! ls", None, Some(Shell)),
            ("! ls", Some(Note), None),
            ("  ! ls", None, None),
            ("!important", None, None),
            ("ada:~$ ls", None, Some(Shell)),
            (" ada:~$ ls", None, None),
            ("   ⏺ text", Some(Prompt), Some(Reply)),
            ("    ⏺ text", Some(Prompt), None),
            ("  ■ text", Some(Reply), None),
            ("   ⎿ text", None, Some(Note)),
            ("    ⎿ text", None, None),
            ("  ⎿ ☐ text", None, Some(Task)),
            ("     ☐ text", None, Some(Task)),
            ("* Working", None, Some(Status)),
            ("  * an item", None, None),
            ("*emphasis*", None, None),
            ("────", None, Some(Rule)),
            ("  ────", None, None),
            ("text", None, None),
        ] {
            assert_eq!(opening(line, above).map(|(marker, _)| marker), expected, "{line:?} under {above:?}");
        }
    }
}
