//! Reports go to stdout, and everything else to stderr.

use std::fmt::Display;
use std::io::{self, Write};

use clap::ValueEnum;
use redloop_sim::LabError;
use serde::Serialize;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    #[default]
    Human,
    Json,
}

impl Format {
    pub(crate) fn print(self, report: &(impl Display + Serialize)) -> Result<(), LabError> {
        match self {
            Self::Human => print(report),
            Self::Json => {
                print(format_args!("{}\n", serde_json::to_string_pretty(report).expect("reports have string keys")))
            }
        }
    }

    pub(crate) fn print_line(self, human: &str, json: &serde_json::Value) -> Result<(), LabError> {
        match self {
            Self::Human => print(format_args!("{human}\n")),
            Self::Json => print(format_args!("{json}\n")),
        }
    }
}

/// A reader that has seen enough, as `head` has, does not change the verdict.
pub(crate) fn print(text: impl Display) -> Result<(), LabError> {
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(LabError::Unable(format!("cannot write the report: {error}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn note(text: impl Display) {
    _ = writeln!(io::stderr(), "{text}");
}
