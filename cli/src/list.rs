//! `redloop list`.

use std::fmt;
use std::process::ExitCode;

use redloop_sim::{Catalogue, Invariant, LabError};
use serde::Serialize;

use crate::output::Format;

const EXAMPLES: &str = "\
Examples:
  redloop list                the scenarios
  redloop list --invariants   the rules that each run is judged by";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Show the invariants instead
    #[arg(long)]
    invariants: bool,
    /// The form of the list
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum List {
    Scenarios(Vec<Entry>),
    Invariants(Vec<Entry>),
}

#[derive(Serialize)]
struct Entry {
    name: String,
    about: String,
    /// `redloop run -- COMMAND` runs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    any_agent: Option<bool>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, LabError> {
    let list = if args.invariants {
        let entries = Invariant::built_in().into_iter().map(|it| Entry {
            name: it.name.into(),
            about: it.advice.into(),
            any_agent: None,
        });
        List::Invariants(entries.collect())
    } else {
        let for_any_agent = Catalogue::for_any_agent();
        let entries = redloop_scenarios::catalogue().all()?.into_iter().map(|scenario| Entry {
            any_agent: Some(for_any_agent.names().any(|name| name == scenario.name)),
            name: scenario.name,
            about: scenario.about,
        });
        List::Scenarios(entries.collect())
    };
    args.format.print(&list)?;
    Ok(ExitCode::SUCCESS)
}

impl fmt::Display for List {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Scenarios(entries) | Self::Invariants(entries)) = self;
        let width = entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
        entries.iter().try_for_each(|Entry { name, about, .. }| writeln!(out, "{name:<width$}  {about}"))
    }
}
