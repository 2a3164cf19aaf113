//! The report for a terminal.

use std::fmt::{self, Display, Formatter};

use super::{Entry, KillKind, Outcome, Report};
use crate::select::Population;

const INDENT: &str = "            ";

/// Tests and diffs may hold escape sequences, which must not reach the terminal.
fn write_indented(f: &mut Formatter, text: &str) -> fmt::Result {
    text.lines().try_for_each(|line| writeln!(f, "{INDENT}{}", printable(line)))
}

fn printable(line: &str) -> String {
    line.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}

impl Entry {
    /// The outcome and the name on one line, in capitals if it fails the campaign.
    pub fn headline(&self) -> String {
        let outcome = format!("{:>10}", self.outcome);
        format!("{}  {}", if self.red { outcome.to_uppercase() } else { outcome }, printable(&self.name))
    }
}

impl Display for Entry {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}", self.headline())?;
        write_indented(f, &self.explanation())?;
        if let Some(kill) = &self.killed_by {
            let gist = kill.message.lines().find(|line| !line.starts_with("thread '"));
            write_indented(f, gist.unwrap_or_default())?;
        }
        if let Some(why) = self.built_alone.as_ref().filter(|_| self.guarantee.is_some()) {
            write_indented(f, &format!("built alone: {why}"))?;
        }
        write_indented(f, self.replay.as_deref().unwrap_or_default())?;
        if self.red && self.outcome == Outcome::Survived {
            let changed_lines = self.diff.lines().skip(2).filter(|line| line.starts_with(['+', '-']));
            changed_lines.take(12).try_for_each(|line| write_indented(f, line))?;
        }
        Ok(())
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        // Generated mutants come by the thousand; the other formats list them all.
        let is_listed = |entry: &&Entry| {
            self.scope.population == Population::Named || entry.red || entry.outcome == Outcome::TimedOut
        };
        // What needs attention goes last, beside the summary.
        for red in [false, true] {
            self.mutants
                .iter()
                .filter(is_listed)
                .filter(|entry| entry.red == red)
                .try_for_each(|entry| entry.fmt(f))?;
        }
        writeln!(f, "\n{}", self.summary())
    }
}

impl Report {
    pub(super) fn summary(&self) -> String {
        let counts = Outcome::ALL.into_iter().filter(|outcome| *outcome == Outcome::Killed || self.count(*outcome) > 0);
        let counts: Vec<_> = counts.map(|outcome| format!("{} {outcome}", self.count(outcome))).collect();
        let shard =
            self.scope.shard.map(|shard| format!(" in shard {}/{}", shard.index, shard.count)).unwrap_or_default();
        let mut lines = vec![format!("{}{shard}: {}", counted(self.mutants.len(), "mutant"), counts.join(", "))];

        let kills = || self.mutants.iter().filter_map(|entry| entry.killed_by.as_ref());
        let in_scenarios = kills().filter(|kill| kill.scenario.is_some()).count();
        if let Some(search) = &self.scope.search {
            let share = in_scenarios as f64 * 100.0 / self.mutants.len().max(1) as f64;
            lines.push(format!("`{}*` found {share:.1}% within {} seeds", printable(&search.prefix), search.seeds));
            let mut faults: Vec<_> = kills().filter_map(|kill| kill.faults).collect();
            faults.sort_unstable();
            let slowest = kills().filter_map(|kill| kill.shrink_seconds).reduce(f64::max);
            if let Some((median, slowest)) = faults.get(faults.len() / 2).zip(slowest) {
                lines.push(format!(
                    "the median case has {}; the slowest took {slowest:.2} s to shrink",
                    counted(*median, "fault")
                ));
            }
        } else if in_scenarios > 0 {
            let [invariant, panic, test] = [KillKind::Invariant, KillKind::Panic, KillKind::Test]
                .map(|kind| kills().filter(|kill| kill.kind == kind).count());
            let share = in_scenarios as f64 * 100.0 / kills().count() as f64;
            lines.push(format!("{invariant} by an invariant, {panic} by a panic, {test} by a plain test; scenarios made {share:.1}% of the kills"));
        }
        lines.extend(self.problems.iter().map(|problem| format!("problem: {}", printable(problem))));
        let verdict = if self.green { "green" } else { "RED" };
        lines.push(format!("{verdict}, after {} and {:.1} s", counted(self.builds, "build"), self.seconds));
        lines.join("\n")
    }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
