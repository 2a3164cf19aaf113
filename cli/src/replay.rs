//! `redloop replay`.

use std::path::PathBuf;
use std::process::ExitCode;

use redloop_mutate::Replay;
use redloop_sim::LabError;

use crate::mutate;
use crate::output::Format;
use crate::subject::SubjectArgs;

const EXAMPLES: &str = "\
Examples:
  redloop replay redloop-out/CASE.toml -- python agent.py   a saved case, on your agent
  redloop replay mixed --seed 17 --html timeline.html       one seed, as a page
  redloop replay tool-budget --mutant NAME                  on a broken copy of the source";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A built-in name, a scenario file or a saved case
    scenario: String,
    /// The seed [default: the case's own, or 0]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Replay in a copy of this workspace, with a mutant that `redloop mutate` knows
    #[arg(long, value_name = "NAME", conflicts_with_all = ["command", "accept"])]
    mutant: Option<String>,
    /// Also write the timeline as a self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    subject: SubjectArgs,
}

pub(crate) fn run(args: Args) -> Result<ExitCode, LabError> {
    if let Some(mutant) = &args.mutant {
        let json = args.format == Format::Json;
        return mutate::replay(Replay {
            mutant,
            scenario: &args.scenario,
            seed: args.seed,
            json,
            html: args.html.as_deref(),
        });
    }
    let scenario = redloop_scenarios::catalogue().one(&args.scenario)?;
    let replay = args.subject.lab()?.replay(&scenario, args.seed)?;
    args.format.print(&replay)?;
    args.html.map(|path| replay.write_html(&path)).transpose()?;
    Ok(u8::from(!replay.passed()).into())
}
