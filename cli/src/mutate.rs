//! `redloop mutate`, and `redloop replay --mutant`.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use redloop_mutate::{
    Entry, Error, Interrupt, Options, Population, Progress, Project, Replay, Report, Search, Selection, Shard,
};
use redloop_sim::LabError;

use crate::interrupt;
use crate::output::{Format, note, print};

const EXAMPLES: &str = "\
Examples:
  redloop mutate                                 every mutant of mutants.toml
  redloop mutate --show NAME                     how one of them is caught
  redloop mutate --generated --in-diff pr.diff   generated mutants on changed lines";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Run the mutants of mutants.toml (the default); with names, only those, or those that start so
    #[arg(long, value_name = "NAME", num_args = 0.., group = "what")]
    named: Option<Vec<String>>,
    /// Run the mutants that cargo-mutants lists; with prefixes, such as a folder or a file, only those
    #[arg(long, value_name = "PREFIX", num_args = 0.., group = "what")]
    generated: Option<Vec<String>>,
    /// Show one mutant's diff, and the timeline of the failure that kills it
    #[arg(long, value_name = "NAME", group = "what", conflicts_with_all = ["in_diff", "shard", "format", "html"])]
    show: Option<String>,
    /// Join the JSON reports of a campaign's shards; a missing shard is red
    #[arg(long, value_name = "REPORT", num_args = 1.., group = "what", conflicts_with_all = ["in_diff", "shard", "rebuild"])]
    merge: Vec<PathBuf>,
    /// Judge by the scenarios whose names start so, on any invariant, in place of each mutant's own
    #[arg(long, value_name = "PREFIX", conflicts_with_all = ["generated", "show", "merge"])]
    search: Option<String>,
    /// The most seeds of each scenario that the search tries
    #[arg(long, value_name = "N", default_value = "10000", requires = "search")]
    seeds: NonZeroU64,
    /// Only the mutants that this unified diff touches
    #[arg(long, value_name = "FILE")]
    in_diff: Option<PathBuf>,
    /// Pass if the diff touches no mutant that compiles
    #[arg(long, requires = "in_diff")]
    allow_empty: bool,
    /// Only part K of N, counting from 1
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Build each mutant alone, and weave none: slow, for checking verdicts
    #[arg(long)]
    rebuild: bool,
    /// Mutants to judge at once [default: one for each core]
    #[arg(long, short, value_name = "J")]
    jobs: Option<NonZeroUsize>,
    /// Where cases go [default: target/redloop-mutate]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The report on stdout
    #[arg(long, value_enum, default_value = "human")]
    format: CampaignFormat,
    /// Also write a page that shows each mutant in its source
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum CampaignFormat {
    Human,
    Json,
    Junit,
    Stryker,
}

/// Why there is no report.
enum Failure {
    Campaign(Error),
    Lab(LabError),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Campaign(error)
    }
}

impl From<LabError> for Failure {
    fn from(error: LabError) -> Self {
        Self::Lab(error)
    }
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, LabError> {
    exit_code(match &args.show {
        Some(name) => show(args, name),
        None => report(args),
    })
}

/// Runs `redloop replay SCENARIO --mutant NAME`.
pub(crate) fn replay(replay: Replay) -> Result<ExitCode, LabError> {
    let interrupt = on_signals()?;
    exit_code(project().and_then(|project| print_replay(&project, replay, &interrupt)))
}

fn exit_code(result: Result<u8, Failure>) -> Result<ExitCode, LabError> {
    match result {
        Ok(status) => Ok(status.into()),
        Err(Failure::Lab(error)) => Err(error),
        Err(Failure::Campaign(error)) => {
            note(format_args!("error: {error}"));
            Ok(error.exit_status().into())
        }
    }
}

fn project() -> Result<Project, Failure> {
    Ok(Project::find(Path::new("."))?)
}

fn on_signals() -> Result<Interrupt, LabError> {
    interrupt::token().map(|token| Interrupt::when(move || token.is_cancelled()))
}

fn options(args: &Args) -> Result<Options, LabError> {
    Ok(Options {
        // The replay that follows `--show` needs the mutant built alone, and this way finds it built.
        rebuild: args.rebuild || args.show.is_some(),
        jobs: args.jobs.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN),
        out: args.out.clone(),
        allow_empty: args.allow_empty,
        interrupt: on_signals()?,
    })
}

fn report(args: &Args) -> Result<u8, Failure> {
    let report = if args.merge.is_empty() {
        let selection = Selection {
            population: if args.generated.is_some() { Population::Generated } else { Population::Named },
            names: args.generated.clone().or(args.named.clone()).unwrap_or_default(),
            in_diff: args.in_diff.clone(),
            shard: args.shard,
            search: args.search.clone().map(|prefix| Search { prefix, seeds: args.seeds }),
        };
        project()?.campaign(&selection, &options(args)?, &Bar::new())?
    } else {
        Report::merge(&args.merge)?
    };
    match args.format {
        CampaignFormat::Human => Format::Human.print(&report),
        CampaignFormat::Json => Format::Json.print(&report),
        CampaignFormat::Junit => print(report.junit()?),
        CampaignFormat::Stryker => print(report.stryker(&project()?)),
    }?;
    if let Some(path) = &args.html {
        std::fs::write(path, report.html(&project()?)?)
            .map_err(|error| Error::Input(format!("{}: {error}", path.display())))?;
    }
    Ok(u8::from(!report.is_green()))
}

fn show(args: &Args, name: &str) -> Result<u8, Failure> {
    let (project, options) = (project()?, options(args)?);
    let report = project.campaign(&project.only(name)?, &options, &Bar::new())?;
    for entry in &report.mutants {
        print(entry)?;
        match entry.killed_by.as_ref().and_then(|kill| kill.replay_arguments()) {
            Some((scenario, seed)) => {
                print_replay(
                    &project,
                    Replay { mutant: name, scenario, seed, json: false, html: None },
                    &options.interrupt,
                )?;
            }
            None => print(&entry.diff)?,
        }
    }
    Ok(u8::from(!report.is_green()))
}

fn print_replay(project: &Project, replay: Replay, interrupt: &Interrupt) -> Result<u8, Failure> {
    let replayed = project.replay(replay, &Bar::new(), interrupt)?;
    if !replay.json {
        print(format_args!("{}\n", replayed.diff))?;
    }
    print(replayed.stdout)?;
    replayed.stderr.lines().for_each(note);
    Ok(replayed.status)
}

/// A progress bar on a terminal, and plain lines in a log.
struct Bar(ProgressBar);

impl Bar {
    fn new() -> Self {
        let bar = ProgressBar::new_spinner();
        bar.enable_steady_tick(Duration::from_millis(200));
        Self(bar)
    }
}

impl Progress for Bar {
    fn begin(&self, mutants: usize) {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {bar:30} {pos}/{len} {wide_msg}");
        self.0.set_style(style.expect("the template is valid"));
        self.0.set_length(mutants as u64);
    }

    fn step(&self, doing: &str) {
        if self.0.is_hidden() {
            note(format_args!("[{:6.1} s] {doing}", self.0.elapsed().as_secs_f64()));
        }
        self.0.set_message(doing.to_owned());
    }

    fn judged(&self, entry: &Entry) {
        self.0.inc(1);
        if entry.red {
            self.0.suspend(|| note(entry.headline()));
        }
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
