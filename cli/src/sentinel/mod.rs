//! `redloop sentinel`: finds wedged terminal sessions, and cures them.

mod classify;
mod watch;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use redloop_harness::sentinel::{NotesPatch, patch_notes};
use serde_json::json;

/// Find wedged terminal sessions, and respawn them.
#[derive(clap::Args)]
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

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

enum Failure {
    Input(io::Error),
    Machine(io::Error),
}

pub(crate) fn run(args: Args) -> ExitCode {
    let done = match args.command {
        Command::Classify { file, config } => classify::run(&file, config.as_deref(), args.format),
        Command::Watch { config } => watch::run(&config, args.format),
        Command::PatchNotes { file } => patch_notes(&file).map_err(Failure::Input).map(|patch| {
            let appended = patch == NotesPatch::Appended;
            let verb = if appended { "now has" } else { "already has" };
            args.format
                .print(&format!("{} {verb} the section on wedges", file.display()), &json!({ "appended": appended }));
        }),
    };
    let (error, status) = match done {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Input(error)) => (error, 2),
        Err(Failure::Machine(error)) => (error, 3),
    };
    eprintln!("error: {error}");
    ExitCode::from(status)
}

impl Format {
    fn print(self, human: &str, json: &serde_json::Value) {
        // A reader that has gone must not stop a respawn halfway.
        let _ = match self {
            Self::Human => writeln!(io::stdout(), "{human}"),
            Self::Json => writeln!(io::stdout(), "{json}"),
        };
    }
}
