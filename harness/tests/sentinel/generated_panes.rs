//! Draws known conversations in many styles, and checks that the style never changes the verdict.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use redloop_harness::sentinel::{Classifier, Observation};

use crate::panes::{POLICY, THINKING};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Turn {
    Answer,
    Quote,
    Grep,
    Overload,
    Offline,
    Policy,
    Thinking,
    Unknown,
}

#[derive(Clone, Debug)]
struct Style {
    width: usize,
    inside_words: bool,
    hanging: bool,
    prompt: &'static str,
    error: &'static str,
    colour: bool,
    newline: &'static str,
    tasks: usize,
    footer: usize,
}

impl Style {
    fn block(&self, marker: &str, text: &str, hanging: bool) -> String {
        let indent = if hanging { " ".repeat(marker.chars().count()) } else { String::new() };
        let mut lines = vec![marker.to_owned()];
        let pieces: Vec<_> = if self.inside_words {
            text.split_inclusive(|_| true).collect()
        } else {
            text.split_inclusive(' ').collect()
        };
        for piece in pieces {
            if lines.last().unwrap().chars().count() + piece.trim_end().chars().count() > self.width {
                lines.push(indent.clone());
            }
            lines.last_mut().unwrap().push_str(piece);
        }
        let paint = |line| if self.colour { format!("\x1b[1;38;5;211m{line}\x1b[0m\n") } else { format!("{line}\n") };
        lines.into_iter().map(paint).collect()
    }

    fn draw(&self, turns: &[Turn]) -> String {
        let error = |text| self.block(self.error, text, self.hanging);
        let mut pane = String::new();
        for turn in turns {
            pane += &self.block(self.prompt, "please carry on with the port of the config loader", true);
            pane += &match turn {
                Turn::Answer => self.block("⏺ ", "Ported it, and all of the tests pass.", true),
                Turn::Quote => self.block("⏺ ", "The log says", true) + &self.block("  ", THINKING, true),
                Turn::Grep => self.block("⏺ ", "Bash(grep Error log)", true) + &self.block("  ⎿  ", THINKING, true),
                Turn::Overload => error("API Error: 529 The mill is resting for a little while"),
                Turn::Offline => error("API Error: The request could not be sent: connection refused"),
                Turn::Policy => error(POLICY),
                Turn::Thinking => error(THINKING),
                Turn::Unknown => error("API Error: prompt is too long: 210000 tokens > 200000 maximum"),
            };
            pane += "\n✻ Worked for 2s\n\n";
        }
        let rule = "─".repeat(self.width);
        pane += &"  ☐ Port a module\n".repeat(self.tasks);
        pane += &format!("{rule}\n{}\n{rule}\n{}", self.prompt, "  a line of the footer\n".repeat(self.footer));
        pane.replace('\n', self.newline)
    }
}

prop_compose! {
    fn style()(
        width in 24..200usize,
        (inside_words, hanging, colour) in any::<(bool, bool, bool)>(),
        prompt in select(vec!["❯ ", "> ", "› ", "❯\u{a0}"]),
        error in select(vec!["  ⎿  ", "  ⎿ \u{a0}", "⏺ ", "● ", "■ ", "⚠️ ", "  ⚠️ "]),
        newline in select(vec!["\n", "\r\n", "   \n"]),
        tasks in 0..20usize,
        footer in 0..20usize,
    ) -> Style {
        Style { width, inside_words, hanging, prompt, error, colour, newline, tasks, footer }
    }
}

fn turns() -> impl Strategy<Value = Vec<Turn>> {
    use Turn::*;
    prop::collection::vec(
        select(vec![Answer, Quote, Grep, Overload, Offline, Policy, Policy, Thinking, Unknown, Unknown]),
        0..8,
    )
}

fn expected(turns: &[Turn]) -> Option<&'static str> {
    let rejected = |turn: &&Turn| matches!(turn, Turn::Policy | Turn::Thinking | Turn::Unknown);
    let run: Vec<_> = turns.iter().rev().take_while(rejected).copied().collect();
    let named = (0..run.len()).find_map(|at| match run[at..] {
        [Turn::Thinking, ..] => Some("thinking-block-400"),
        [Turn::Policy, Turn::Policy, ..] => Some("aup-rejection"),
        _ => None,
    });
    named.or((run.len() > 2).then_some("repeated-failure"))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_verdict_does_not_depend_on_how_the_pane_is_drawn(style in style(), turns in turns()) {
        let pane = style.draw(&turns);
        let reading = Classifier::default().classify(&Observation::Pane(pane.clone()));
        prop_assert_eq!(reading.wedge.as_ref().map(|wedge| wedge.kind.as_str()), expected(&turns), "\n{}", pane);
        prop_assert!(!reading.busy);
    }

    #[test]
    fn a_pane_without_words_is_read_and_is_no_family(pane in "[❯>›!⏺■⚠⎿✻─│☐$…:)4é \u{a0}\u{fe0f}\x1b\\[\r\n]{0,80}") {
        let wedge = Classifier::default().classify(&Observation::Pane(pane)).wedge;
        prop_assert!(wedge.is_none_or(|wedge| wedge.kind == "repeated-failure" && wedge.failures >= 3));
    }
}
