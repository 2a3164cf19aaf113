//! Draws a session as a terminal agent would, at a seeded width and in a seeded style.

use std::collections::VecDeque;
use std::num::NonZeroUsize;

use crate::chance::Dice;

const NOTE: &str = "  ⎿  ";

pub(super) struct Pane {
    width: usize,
    wraps_inside_words: bool,
    /// The overflow of an error is indented, as a program does it. Otherwise the terminal has wrapped it.
    hangs: bool,
    prompt: &'static str,
    bullet: &'static str,
    error: &'static str,
    colour: &'static str,
    newline: &'static str,
    scrollback: usize,
    /// The lines of the latest turns, which a screenful stretches to hold: three that failed, and one that is running.
    /// `None` if the scenario has fixed the scrollback.
    held_turns: Option<[usize; 4]>,
    /// The task list, the input box and the footer.
    bottom: String,
    lines: VecDeque<String>,
    is_working: bool,
}

impl Pane {
    pub(super) fn new(dice: &mut Dice, scrollback: Option<NonZeroUsize>) -> Self {
        let width = dice.between(32..=200) as usize;
        let (prompt, newline) = (*dice.pick(&["❯ ", "> ", "› "]), *dice.pick(&["\n", "\r\n"]));
        let rule = "─".repeat(width - 2);
        let input_box = match dice.below(3) {
            0 => format!("╭{rule}╮\n│ {prompt}{} │\n╰{rule}╯\n", " ".repeat(width - 6)),
            1 => format!("{rule}\n{prompt}\n{rule}\n"),
            _ => format!("{prompt}\n\n"),
        };
        let task = *dice.pick(&["  ☐ Port a module\n", "  ⎿  ☒ Port a module\n"]);
        let bottom =
            task.repeat(*dice.pick(&[0, 3, 14])) + &input_box + &"  ? for shortcuts\n".repeat(*dice.pick(&[1, 12]));
        Self {
            width,
            wraps_inside_words: dice.one_in(2),
            hangs: !dice.one_in(3),
            prompt,
            bullet: dice.pick::<&str>(&["⏺ ", "● "]),
            error: dice.pick::<&str>(&[NOTE, NOTE, "⏺ ", "● ", "■ ", "⚠️ ", "  ⚠️ "]),
            colour: dice.pick::<&str>(&["", "", "\x1b[38;5;211m"]),
            newline,
            scrollback: scrollback.map_or(*dice.pick(&[2400 / width + 16, 2000]), NonZeroUsize::get),
            held_turns: scrollback.is_none().then_some([0; 4]),
            bottom: bottom.replace('\n', newline),
            lines: VecDeque::new(),
            is_working: false,
        }
    }

    pub(super) fn capture(&self) -> String {
        let spinner = if self.is_working { "\n✻ Thinking… (esc to interrupt)\n\n" } else { "" };
        self.lines.iter().map(String::as_str).chain([spinner, &self.bottom]).collect()
    }

    pub(super) fn clear(&mut self) {
        self.lines.clear();
        self.is_working = false;
    }

    pub(super) fn message(&mut self, text: &str) {
        self.held_turns = self.held_turns.map(|[_, a, b, c]| [a, b, c, 0]);
        self.block(self.prompt, text, true);
        self.is_working = true;
    }

    pub(super) fn reply(&mut self, text: &str) {
        self.line("");
        self.block(self.bullet, text, true);
    }

    pub(super) fn note(&mut self, text: &str) {
        self.block(NOTE, text, true);
    }

    pub(super) fn error(&mut self, text: &str, after_tools: bool) {
        // An indented alert belongs to the block above it, unless that is the message.
        let marker = if after_tools && self.error != NOTE { self.error.trim_start() } else { self.error };
        self.block(marker, &format!("API Error: {text}"), self.hangs);
    }

    pub(super) fn end_turn(&mut self) {
        self.print("\n✻ Worked for 2s");
        self.is_working = false;
    }

    pub(super) fn print(&mut self, text: &str) {
        text.lines().chain([""]).for_each(|line| self.line(line));
    }

    fn block(&mut self, marker: &str, text: &str, hangs: bool) {
        let indent = if hangs { marker.chars().count() } else { 0 };
        let (mut line, mut used) = (marker.to_owned(), marker.chars().count());
        let inside_words = self.wraps_inside_words;
        for piece in text.split_inclusive(|c: char| inside_words || c.is_whitespace()) {
            if used + piece.trim_end().chars().count() > self.width {
                self.line(&std::mem::replace(&mut line, " ".repeat(indent)));
                used = indent;
            }
            line += piece.trim_end_matches('\n');
            used += piece.chars().count();
            if piece.ends_with('\n') {
                self.line(&std::mem::replace(&mut line, " ".repeat(indent)));
                used = indent;
            }
        }
        self.line(&line);
    }

    fn line(&mut self, text: &str) {
        let reset = if self.colour.is_empty() { "" } else { "\x1b[0m" };
        self.lines.push_back([self.colour, text, reset, self.newline].concat());
        self.held_turns = self.held_turns.map(|[a, b, c, latest]| [a, b, c, latest + 1]);
        let kept = self.scrollback.max(self.held_turns.iter().flatten().sum());
        self.lines.drain(..self.lines.len().saturating_sub(kept));
    }
}
