//! `redloop sentinel`: finds wedged terminal sessions, and cures them.

mod classify;
mod watch;

use std::path::PathBuf;
use std::process::ExitCode;

use redloop_harness::sentinel::{NotesPatch, patch_notes};
use redloop_sim::{InputError, LabError};
use serde_json::json;

use crate::output::Format;

const EXAMPLES: &str = "\
Examples:
  tmux capture-pane -p -J | redloop sentinel classify -   is this pane wedged?
  redloop sentinel watch sentinel.toml                    keep watching";

/// Find wedged terminal sessions, and respawn them.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    /// How to print the report
    #[arg(long, global = true, value_enum, default_value = "human")]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Say whether a terminal capture shows a wedged session
    Classify {
        /// The capture, as from `tmux capture-pane -p -J`; `-` reads stdin
        file: PathBuf,
        /// A config file, for its signature families
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
    },
    /// Watch tmux sessions. Kills nothing unless the config says `recovery = "live"`
    Watch {
        /// The sessions to watch, and how to start each
        #[arg(default_value = "sentinel.toml")]
        config: PathBuf,
    },
    /// Append a section on wedges to an agent's instructions, once
    PatchNotes {
        /// The instructions, such as CLAUDE.md
        file: PathBuf,
    },
}

pub(crate) fn run(args: Args) -> Result<ExitCode, LabError> {
    match args.command {
        Command::Classify { file, config } => classify::run(&file, config.as_deref(), args.format),
        Command::Watch { config } => watch::run(&config, args.format),
        Command::PatchNotes { file } => {
            let appended = patch_notes(&file).map_err(InputError::new)? == NotesPatch::Appended;
            let verb = if appended { "now has" } else { "already has" };
            let said = format!("{} {verb} the section on wedges", file.display());
            args.format.print_line(&said, &json!({ "appended": appended }))
        }
    }?;
    Ok(ExitCode::SUCCESS)
}
