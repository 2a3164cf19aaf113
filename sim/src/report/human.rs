//! A sweep's report for people: each failure on one screen, and the verdict last.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use super::timeline::Timeline;
use super::{Failure, Report, ScenarioReport};
use crate::invariants::{Finding, counted};
use crate::trace::{Trace, printable};

const TIMELINE_ROWS: usize = 18;

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.scenarios.iter().map(|scenario| scenario.name.chars().count()).max().unwrap_or(0).min(60);
        for scenario in &self.scenarios {
            writeln!(out, "{:<5} {:<width$}  {}", scenario.label(), printable(&scenario.name), scenario.summary())?;
        }
        if self.exit_status() == 0 {
            self.write_blind_spots(out)?;
        }
        self.write_remarks(out, "advice", |scenario| &scenario.advice)?;
        self.write_remarks(out, "accepted", |scenario| &scenario.accepted)?;
        // Many scenarios often meet one bug, and its first timeline shows it.
        let mut shown = Vec::new();
        for scenario in &self.scenarios {
            for group in scenario.failure_groups() {
                let is_new = group.iter().any(|failure| !shown.contains(&failure.finding.invariant));
                shown.extend(group.iter().map(|failure| failure.finding.invariant));
                write!(out, "\n{}", scenario.describe(&group, is_new))?;
            }
            scenario.error.iter().try_for_each(|error| writeln!(out, "\n{error}"))?;
        }
        if self.runs > 0 && !self.scenarios.iter().any(|scenario| scenario.tools_observed) {
            writeln!(
                out,
                "\nnote: no tool of the agent was observed, so tool faults and repeated effects were not tested."
            )?;
            writeln!(out, "  Wrap its tools with redloop's helper, or give it those at $REDLOOP_URL/mcp.")?;
        }
        let verdict = match self.exit_status() {
            0 => "green",
            _ if self.failed > 0 => "red",
            2 => "stale",
            3 => "interrupted",
            _ => "red, since nothing was evaluated",
        };
        let (runs, scenarios) = (counted(self.runs, "run"), counted(self.scenarios.len(), "scenario"));
        let (failed, seconds, digest) = (self.failed, self.took.as_secs_f64(), &self.digest);
        writeln!(out, "\n{verdict}: {failed} of {runs} failed, in {scenarios} and {seconds:.1} s; digest {digest}")
    }
}

impl Report {
    fn write_blind_spots(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST: usize = 3;
        for (noun, verb, names) in
            [("invariant", "exercised", &self.never_exercised), ("mark", "reached", &self.never_reached)]
        {
            let more = if names.len() > MOST { ", …" } else { "" };
            if !names.is_empty() {
                writeln!(
                    out,
                    "{:<5} {} never {verb}: {}{more}",
                    "",
                    counted(names.len(), noun),
                    names[..names.len().min(MOST)].join(", ")
                )?;
            }
        }
        Ok(())
    }

    fn write_remarks(
        &self,
        out: &mut fmt::Formatter<'_>,
        label: &str,
        of: fn(&ScenarioReport) -> &Vec<Failure>,
    ) -> fmt::Result {
        let mut remarks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for scenario in &self.scenarios {
            for remark in of(scenario) {
                let note = remark.reason.as_deref().unwrap_or(remark.finding.advice);
                remarks.entry((remark.finding.invariant, note)).or_default().push(&*scenario.name);
            }
        }
        remarks.into_iter().try_for_each(|((invariant, note), names)| {
            writeln!(out, "\n{label}: {invariant}, in {}\n  {}", printable(&names.join(", ")), printable(note))
        })
    }
}

impl ScenarioReport {
    fn label(&self) -> &'static str {
        match self {
            _ if self.failed > 0 => "FAIL",
            _ if self.error.is_some() => "STALE",
            _ if self.reached => "ok",
            _ => "--",
        }
    }

    fn summary(&self) -> String {
        if self.awaits_review {
            return "a candidate, which gates nothing until it has `reviewed_by` and an `[expect]`".into();
        }
        let mut summary = counted(self.runs, "run");
        if self.failed > 0 {
            let invariants: Vec<_> = self.failures.iter().map(|failure| failure.finding.invariant).collect();
            summary = format!("{} of {summary}: {}", self.failed, invariants.join(", "));
        }
        if !self.not_observed.is_empty() {
            summary = format!("{summary}; not observed: {}", self.not_observed.join("; "));
        }
        summary
    }

    /// The failures, with those together that one run shows.
    fn failure_groups(&self) -> Vec<Vec<&Failure>> {
        let mut groups: Vec<Vec<&Failure>> = Vec::new();
        for failure in &self.failures {
            let is_same_run =
                |other: &Failure| other.seed == failure.seed && other.trace.digest() == failure.trace.digest();
            match groups.iter_mut().find(|group| is_same_run(group[0])) {
                Some(group) => group.push(failure),
                None => groups.push(vec![failure]),
            }
        }
        groups
    }

    /// Every failure in full.
    pub(crate) fn describe_failures(&self) -> String {
        self.failure_groups().iter().map(|group| self.describe(group, true)).collect::<Vec<_>>().join("\n")
    }

    fn describe(&self, group: &[&Failure], in_full: bool) -> String {
        let first = group[0];
        let flaky = if first.flaky { " (flaky: it did not happen again when it was replayed)" } else { "" };
        let mut text = format!("FAIL {}, seed {}{flaky}\n", printable(&self.name), first.seed);
        let findings: Vec<_> = group.iter().map(|failure| &failure.finding).collect();
        if in_full {
            let marked = findings.iter().map(|finding| finding.event);
            let timeline = Timeline::new(&first.trace.events, marked.collect()).within(TIMELINE_ROWS);
            _ = write!(text, "{}{}{timeline}", describe_findings(&findings), describe_faults(&first.trace));
        } else {
            findings.iter().for_each(|finding| _ = writeln!(text, "  {}: {}", finding.invariant, finding.message));
        }
        text + &format!("  replay: {}\n", printable(&first.replay))
    }
}

/// The first in full, since the others tend to follow from it.
pub(crate) fn describe_findings(findings: &[&Finding]) -> String {
    let Some((Finding { invariant, expected, actual, advice, .. }, others)) = findings.split_first() else {
        return String::new();
    };
    let others: String =
        others.iter().map(|other| format!("  also {}: {}\n", other.invariant, other.message)).collect();
    format!("  {invariant}\n    expected  {expected}\n    actual    {actual}\n    advice    {advice}\n{others}")
}

pub(super) fn describe_faults(trace: &Trace) -> String {
    const MOST: usize = 6;
    let (count, faults) = (trace.faults().count(), trace.faults().take(MOST).map(ToString::to_string));
    match faults.collect::<Vec<_>>().join("; ") {
        _ if count == 0 => "  faults: none\n".into(),
        faults if count > MOST => format!("  faults: {faults}; and {} more\n", count - MOST),
        faults => format!("  faults: {faults}\n"),
    }
}
