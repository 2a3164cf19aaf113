//! Turns recorded provider traffic into a candidate scenario, and judges the recording itself.
//!
//! ```text
//! file → entries → exchanges → scenario
//!                            → trace → findings
//! ```

mod completion;
mod evidence;
mod exchange;
mod items;
mod position;
mod recording;
mod response;
mod script;
mod secrets;
#[cfg(test)]
mod tests;

use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde::Serialize;

use self::recording::BYTES_MAX;
use crate::invariants::{Finding, Severity, counted};
use crate::lab::{Judge, LabError};
use crate::report::describe_findings;
use crate::scenario::{InputError, Scenario};
use crate::trace::{Counts, printable};

const HEADER: &str = "# What happened is not what should have happened. Add an [expect] table, and put your name in\n\
                      # `reviewed_by`: until then, this scenario can be replayed but gates nothing.\n";

/// What a recording cannot show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Circumstances {
    /// The agent claimed success at the end.
    pub succeeded: bool,
    /// The agent sent every user message by itself, in one run.
    pub one_turn: bool,
}

/// A recording, judged and written down. It prints for people, and serialises for programs.
#[derive(Debug, Serialize)]
pub struct Imported {
    verdict: &'static str,
    /// The file that the candidate was saved as.
    scenario: Option<PathBuf>,
    violations: Vec<Found>,
    advice: Vec<Found>,
    counts: Counts,
    faults: Vec<String>,
    notes: Vec<String>,
    #[serde(skip)]
    candidate: Scenario,
}

#[derive(Debug, Serialize)]
struct Found {
    /// The entry of the recording that shows it, from 1.
    entry: usize,
    #[serde(flatten)]
    finding: Finding,
}

impl Imported {
    /// Reads a HAR file, a VCR cassette or JSON Lines.
    pub fn read(path: &Path, circumstances: Circumstances) -> Result<Self, InputError> {
        let refuse = |cause| InputError::new(format_args!("cannot import {}: {cause}", path.display()));
        let mut bytes = Vec::new();
        let read = fs::File::open(path).and_then(|file| file.take(BYTES_MAX as u64 + 1).read_to_end(&mut bytes));
        if read.map_err(|error| refuse(error.to_string()))? > BYTES_MAX {
            return Err(refuse(format!("it is larger than {} MiB", BYTES_MAX >> 20)));
        }
        // A file that is cut inside a character is then refused for being cut.
        Self::parse(&String::from_utf8_lossy(&bytes), circumstances).map_err(refuse)
    }

    fn parse(text: &str, Circumstances { succeeded, one_turn }: Circumstances) -> Result<Self, String> {
        let entries = recording::entries(text)?;
        let exchanges = exchange::read(&entries, one_turn)?;
        if exchanges.is_empty() {
            return Err(format!(
                "none of its {} is a POST to /chat/completions, /v1/responses or /v1/messages",
                counted(entries.len(), "request")
            ));
        }
        let mut notes = Vec::new();
        let scenario = script::scenario(&exchanges, &mut notes);
        let about = "Imported from a recording.".into();
        let candidate = Scenario { about, candidate: true, reviewed_by: Some(String::new()), ..scenario };
        let (trace, entry_of_event) = evidence::trace(&exchanges, candidate.call_cap(), succeeded);
        let run = Judge::default().examine(&candidate, trace);
        let mut found = Vec::from_iter(
            run.findings.into_iter().map(|finding| Found { entry: entry_of_event[finding.event], finding }),
        );
        found.sort_by_key(|found| found.finding.event);
        let (violations, advice): (Vec<_>, _) =
            found.into_iter().partition(|it| it.finding.severity == Severity::Violation);
        if !succeeded && exchanges.last().is_some_and(|last| !exchange::completes(&last.response)) {
            notes.push("the last call failed; if the agent claimed success all the same, add --succeeded".into());
        }
        if exchanges.iter().any(|exchange| exchange.wait.is_some() && exchange.times.is_none()) {
            notes.push("the recording has no times, so it does not show whether Retry-After was respected".into());
        }
        Ok(Self {
            verdict: if violations.is_empty() { "pass" } else { "fail" },
            scenario: None,
            violations,
            advice,
            counts: run.trace.counts(),
            faults: candidate.faults.iter().map(ToString::to_string).collect(),
            notes,
            candidate,
        })
    }

    /// Saves the candidate. A file that is there may have been reviewed, so it is never replaced.
    pub fn save(&mut self, path: &Path) -> Result<(), LabError> {
        let text = format!("{HEADER}{}", self.candidate.to_toml());
        let write = || {
            let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
            fs::create_dir_all(folder).map_err(std::io::Error::other)?;
            let mut file = fs::File::create_new(path)?;
            file.write_all(text.as_bytes()).inspect_err(|_| _ = fs::remove_file(path))
        };
        if text.len() as u64 > crate::scenario::MOST_BYTES {
            return Err(InputError::new("the scenario would be too large to read; import a shorter recording").into());
        }
        Scenario::parse("", "the imported scenario", &text)?;
        write().map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                InputError::new(format_args!("{} exists; remove it, or choose another --out", path.display())).into()
            }
            _ => LabError::Unable(format!("cannot write {}: {error}", path.display())),
        })?;
        self.scenario = Some(path.to_owned());
        Ok(())
    }

    /// Whether the recording breaks no invariant.
    pub fn passed(&self) -> bool {
        self.violations.is_empty()
    }
}

impl fmt::Display for Imported {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        const FAULTS_SHOWN: usize = 6;
        match self.violations.first() {
            Some(first) => writeln!(out, "red: it first goes wrong at entry {}, in {}", first.entry, self.counts)?,
            None => writeln!(out, "green: {}", self.counts)?,
        }
        write!(out, "{}", describe_findings(&Vec::from_iter(self.violations.iter().map(|found| &found.finding))))?;
        for Found { entry, finding } in &self.advice {
            writeln!(out, "  advice {} at entry {entry}: {}", finding.invariant, finding.message)?;
        }
        self.faults.iter().take(FAULTS_SHOWN).try_for_each(|fault| writeln!(out, "  fault: {fault}"))?;
        if self.faults.len() > FAULTS_SHOWN {
            writeln!(out, "  and {} more", self.faults.len() - FAULTS_SHOWN)?;
        }
        self.notes.iter().try_for_each(|note| writeln!(out, "  note: {note}"))?;
        let Some(path) = self.scenario.as_ref().map(|path| path.display().to_string()) else { return Ok(()) };
        let quoted = printable(&shlex::try_quote(&path).unwrap_or_default());
        writeln!(out, "saved a candidate; to see it happen again:\n  redloop replay {quoted} -- COMMAND")
    }
}
