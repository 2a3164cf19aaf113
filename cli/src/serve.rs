//! `redloop serve`.

use std::process::ExitCode;

use redloop_sim::{LabError, StandIn};

use crate::interrupt;
use crate::output::{self, Format};
use crate::subject::AcceptArgs;

const EXAMPLES: &str = "\
Examples:
  redloop serve                           a strict provider with no faults
  redloop serve any-cut-number --port 0   one that cuts a stream, on a free port";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A built-in name or a scenario file. With none, there are no faults
    scenario: Option<String>,
    /// The seed [default: the case's own, or 0]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "P", default_value_t = 7733)]
    port: u16,
    /// The form of the verdict, which follows the URL on stdout
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    accept: AcceptArgs,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, LabError> {
    let scenario =
        args.scenario.as_ref().map(|name| redloop_scenarios::catalogue().one(name)).transpose()?.unwrap_or_default();
    let (seed, accepted, stop) = (args.seed.or(scenario.seed).unwrap_or(0), args.accept.read()?, interrupt::token()?);
    let served = interrupt::runtime()?.block_on(async {
        let stand_in = StandIn::bind(scenario, seed, args.port).await?;
        let url = stand_in.url();
        output::print(format_args!("{url}\n"))?;
        output::note(format_args!(
            "Set OPENAI_BASE_URL={url}/v1 or ANTHROPIC_BASE_URL={url}. Ctrl-C gives the verdict."
        ));
        Ok::<_, LabError>(stand_in.serve(accepted, stop).await)
    })?;
    args.format.print(&served)?;
    Ok(u8::from(!served.passed()).into())
}
