//! `redloop import`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use redloop_sim::{Circumstances, Imported, LabError};

use crate::output::Format;

const EXAMPLES: &str = "\
Examples:
  redloop import incident.har                writes redloop-out/incident.toml
  redloop import cassette.yaml --succeeded   the agent said that all was well";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A HAR file, a VCR cassette, or JSON Lines of requests and responses
    recording: PathBuf,
    /// Where the scenario goes; it must not exist [default: redloop-out/NAME.toml]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The agent claimed success at the end, which a recording cannot show
    #[arg(long)]
    succeeded: bool,
    /// The agent sent every user message by itself in one run, so they are not turns of their own
    #[arg(long)]
    one_turn: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(crate) fn run(args: Args) -> Result<ExitCode, LabError> {
    let mut imported =
        Imported::read(&args.recording, Circumstances { succeeded: args.succeeded, one_turn: args.one_turn })?;
    let usual = || Path::new("redloop-out").join(args.recording.file_name().unwrap_or_default()).with_extension("toml");
    imported.save(&args.out.clone().unwrap_or_else(usual))?;
    args.format.print(&imported)?;
    Ok(u8::from(!imported.passed()).into())
}
