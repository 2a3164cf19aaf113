//! The `redloop` command: arguments in, reports out.

mod evals;
mod import;
mod interrupt;
mod list;
mod mutate;
mod output;
mod replay;
mod run;
mod sentinel;
mod serve;
mod subject;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// A run makes thousands of small, short-lived allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: &str = "\
Examples:
  redloop run -- python agent.py   test your agent under the built-in faults
  redloop run                      test redloop's own harness
  redloop help run                 the options of one command

Exit status: 0 green, 1 red, 2 bad usage or input, 3 the lab could not do its job.";

/// A deterministic simulation and mutation-testing lab for LLM agents.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run scenarios on many seeds, and shrink what fails
    Run(run::Args),
    /// Run one seed or one saved case, and show its timeline
    Replay(replay::Args),
    /// Show the built-in scenarios, or the invariants
    List(list::Args),
    /// Stand in for the providers and tools on 127.0.0.1, and give a verdict at Ctrl-C
    Serve(serve::Args),
    /// Turn recorded provider traffic into a scenario, and say where it went wrong
    Import(import::Args),
    /// Break the source on purpose, in a copy, and demand that the tests go red
    Mutate(mutate::Args),
    /// Find and recover wedged agent sessions
    Sentinel(sentinel::Args),
    /// Turn a trace into a regression case, review it, and gate on the reviewed cases
    Evals(evals::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(redloop completions bash)")]
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let status = match Cli::parse().command {
        Command::Run(args) => run::run(args),
        Command::Replay(args) => replay::run(args),
        Command::List(args) => list::run(&args),
        Command::Serve(args) => serve::run(&args),
        Command::Import(args) => import::run(args),
        Command::Mutate(args) => mutate::run(&args),
        Command::Sentinel(args) => sentinel::run(args),
        Command::Evals(args) => evals::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "redloop", &mut script);
            output::print(String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
        }
    };
    status.unwrap_or_else(|error| {
        output::note(&error);
        error.exit_status().into()
    })
}
