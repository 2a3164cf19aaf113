//! Reads a terminal capture as turns. It knows how agents lay out a screen, and leaves their words to the classifier.

mod block;
mod line;

use block::Block;
use line::Marker;

use super::wording;

/// An error is over once this many lines of other output follow it.
const TAIL_LINES: usize = 10;

/// The turns that a capture shows.
pub(super) struct Pane<'a> {
    /// Oldest first, without those that have yet to print anything.
    pub turns: Vec<Turn<'a>>,
    /// Messages after the last turn: sent and not answered, or left in the input box.
    pub waiting: Vec<&'a str>,
    pub busy: bool,
}

pub(super) struct Turn<'a> {
    /// Empty when the prompt has scrolled out.
    pub message: &'a str,
    pub error: Option<Error<'a>>,
    /// The last thing that the turn said.
    pub answer: &'a str,
}

/// Text in the place where the agent's runtime reports a failed turn.
#[derive(Clone, Copy)]
pub(super) struct Error<'a> {
    pub text: &'a str,
    /// Its label or marker says that it is an error. Otherwise only its words can.
    pub declared: bool,
    /// It could also be a reply that opens with an error and goes on to explain it.
    pub doubtful: bool,
}

pub(super) fn read(capture: &str) -> Pane<'_> {
    let blocks = block::blocks(capture);
    let (output, draft) = split_input_box(&blocks);
    let mut turns: Vec<_> = output.chunk_by(|_, next| !is_prompt(next)).collect();
    let silent = turns.iter().rev().take_while(|turn| !turn.iter().any(is_output)).count();
    let sent = turns.split_off(turns.len() - silent);
    let mut waiting: Vec<_> = sent.iter().map(|turn| message(turn)).filter(|text| !text.is_empty()).collect();
    let busy = !waiting.is_empty() || turns.last().is_some_and(|turn| turn.iter().any(is_spinner));
    waiting.extend(draft.filter(|text| !text.is_empty()));
    Pane { turns: turns.into_iter().map(turn).collect(), waiting, busy }
}

/// Cuts off the input box and the footer under it, and returns what was typed there.
fn split_input_box<'b, 'a>(blocks: &'b [Block<'a>]) -> (&'b [Block<'a>], Option<&'a str>) {
    let Some(at) = blocks.iter().rposition(is_prompt) else { return (blocks, None) };
    let (above, input) = blocks.split_at(at);
    let is_rule = |block: &Block<'_>| block.marker == Marker::Rule;
    let text = input[0].text.trim_end_matches('│').trim_end();
    let boxed = above.last().is_some_and(is_rule) && input.iter().any(is_rule);
    // Without a box, the input line is empty or has a hint under it. A message that was sent has neither.
    let bare = text.is_empty() || (input.len() == 1 && has_paragraphs(text));
    if boxed || bare { (above, boxed.then_some(text)) } else { (blocks, None) }
}

fn turn<'a>(blocks: &[Block<'a>]) -> Turn<'a> {
    let message = message(blocks);
    // A slash command prints notes of its own, and a turn that has replied may be followed by any warning.
    let mut label_needed = message.starts_with('/');
    let mut error: Option<Error<'a>> = None;
    let mut labelled = false;
    let mut quoting = false;
    let mut in_result = false;
    let mut lines_after = 0;
    let mut answer = "";
    for block in blocks {
        let label = wording::is_labelled(block.text);
        let quoted = block.marker == Marker::Note && (quoting || std::mem::take(&mut in_result));
        let reports = match block.marker {
            Marker::Reply => {
                (error, labelled, label_needed, answer) = (None, false, true, block.text);
                // The note under a call such as `Bash(grep …)` is its result. Notes under a colon are quotations.
                in_result = !label && block.text.ends_with(')');
                quoting = !is_call(block.text) && block.text.lines().any(|line| line.trim_end().ends_with([':', '`']));
                label
            }
            Marker::Note | Marker::Alert => !quoted && (label || !(labelled || label_needed)),
            _ => false,
        };
        if reports {
            let doubtful = block.marker == Marker::Reply && has_paragraphs(block.text);
            error = Some(Error { text: block.text, declared: label || block.marker == Marker::Alert, doubtful });
            (labelled, lines_after) = (label, 0);
        } else if !matches!(block.marker, Marker::Task | Marker::Rule) {
            lines_after += block.lines;
        }
    }
    let live = blocks[0].marker != Marker::Shell && lines_after < TAIL_LINES;
    Turn { message, error: error.filter(|_| live), answer }
}

fn message<'a>(turn: &[Block<'a>]) -> &'a str {
    if is_prompt(&turn[0]) { turn[0].text } else { "" }
}

fn is_prompt(block: &Block<'_>) -> bool {
    matches!(block.marker, Marker::Prompt | Marker::Shell)
}

fn is_output(block: &Block<'_>) -> bool {
    matches!(block.marker, Marker::Shell | Marker::Reply | Marker::Note | Marker::Alert | Marker::Plain)
}

/// A call's arguments may wrap just after a colon, which introduces no quotation.
fn is_call(text: &str) -> bool {
    text.ends_with(')') && text.split_once('(').is_some_and(|(name, _)| !name.contains(' '))
}

fn is_spinner(block: &Block<'_>) -> bool {
    block.marker == Marker::Status && block.text.lines().next().is_some_and(|line| line.contains('…'))
}

fn has_paragraphs(text: &str) -> bool {
    text.lines().any(|line| line.trim().is_empty())
}
