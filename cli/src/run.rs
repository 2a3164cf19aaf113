//! `redloop run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use redloop_sim::scenario::parse_duration;
use redloop_sim::{Catalogue, InputError, LabError, Merged, Seeds, Shard, Sweep};

use crate::output::{self, Format};
use crate::subject::SubjectArgs;

const EXAMPLES: &str = "\
Examples:
  redloop run -- python agent.py            test your agent under the built-in faults
  redloop run scenarios/ -- node agent.js   test it in your own scenarios and saved cases
  redloop run tool-budget --seeds 10000     test redloop's harness
  redloop run --for 10m --shard 1/4         one share of a long hunt";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Built-in names, files or folders. With none, every built-in scenario that suits the agent
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// How many seeds of each scenario [default: 200, or 2 for a COMMAND]
    #[arg(long, value_name = "N")]
    seeds: Option<u64>,
    /// Run new seeds for this long
    #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration, conflicts_with = "seeds")]
    duration: Option<Duration>,
    /// The first seed
    #[arg(long, value_name = "S", default_value_t = 0)]
    from: u64,
    /// Run only every Nth seed, from the Kth
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// How many runs at once [default: one for each core, or four for a COMMAND]
    #[arg(long, short, value_name = "J")]
    jobs: Option<NonZeroUsize>,
    /// Where shrunk cases are written
    #[arg(long, value_name = "DIR", default_value = "redloop-out")]
    out: PathBuf,
    /// Run nothing, and join the JSON reports of a sweep's shards. It is red if one is missing
    #[arg(long, value_name = "REPORT", num_args = 1.., conflicts_with_all = ["scenarios", "seeds", "duration", "from", "shard", "command"])]
    merge: Vec<PathBuf>,
    /// With --merge, be red also if an invariant was never exercised or a mark never reached
    #[arg(long, requires = "merge")]
    require_coverage: bool,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: RunFormat,
    #[command(flatten)]
    subject: SubjectArgs,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum RunFormat {
    #[default]
    Human,
    Json,
    Junit,
}

pub(crate) fn run(args: Args) -> Result<ExitCode, LabError> {
    if !args.merge.is_empty() {
        return merge(&args);
    }
    let is_command = args.subject.is_command();
    let scenarios = match &args.scenarios[..] {
        [] if is_command => Catalogue::for_any_agent().all(),
        [] => redloop_scenarios::catalogue().all(),
        named => redloop_scenarios::catalogue().select(named),
    }?;
    let count = args.seeds.unwrap_or(if is_command { 2 } else { 200 });
    let sweep = Sweep {
        seeds: args.duration.map_or(Seeds::Count(count), Seeds::For),
        from: args.from,
        shard: args.shard.unwrap_or_default(),
        jobs: args.jobs,
        out: Some(args.out),
        ..Sweep::of(count)
    };
    let lab = args.subject.lab()?;
    let (bar, failures) = (progress_bar(lab.planned_runs(&scenarios, &sweep)), AtomicU64::new(0));
    let report = lab.sweep(&scenarios, &sweep, &|failed| {
        bar.inc(1);
        if failed {
            bar.set_message(format!("{} failed", failures.fetch_add(1, Ordering::Relaxed) + 1));
        }
    });
    bar.finish_and_clear();
    let report = report?;
    match args.format {
        RunFormat::Human => Format::Human.print(&report),
        RunFormat::Json => Format::Json.print(&report),
        RunFormat::Junit => output::print(report.junit()),
    }?;
    Ok(report.exit_status().into())
}

fn merge(args: &Args) -> Result<ExitCode, LabError> {
    let whole = Merged::read(&args.merge)?;
    match args.format {
        RunFormat::Human => Format::Human.print(&whole),
        RunFormat::Json => Format::Json.print(&whole),
        RunFormat::Junit => {
            Err(InputError::new("--merge writes human or json; each shard can write its own junit").into())
        }
    }?;
    Ok(u8::from(!whole.passed() || (args.require_coverage && !whole.is_thorough())).into())
}

/// It draws on stderr, and only if that is a terminal.
fn progress_bar(runs: Option<u64>) -> ProgressBar {
    let (bar, template) = match runs {
        Some(runs) => (ProgressBar::new(runs), "{spinner} {bar:30} {human_pos}/{human_len} runs, {elapsed}  {msg}"),
        None => (ProgressBar::no_length(), "{spinner} {human_pos} runs, {elapsed}  {msg}"),
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the template is ours"));
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
