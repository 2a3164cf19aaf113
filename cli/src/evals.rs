//! `redloop evals`: extract a candidate, list candidates, record a review, run the gate.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use clap::Subcommand;
use redloop_harness::evals::{Case, Check, Corpus, Exchange, Gate, Report, Verdict};
use redloop_harness::{
    Agent, CancellationToken, Conversation, ConversationStore, Endpoint, Judge, Model, Protocol, Score, SqliteStore,
    SystemClock, TcpConnector,
};
use redloop_sim::trace::printable;
use redloop_sim::{InputError, LabError};
use serde_json::{Value, json};

use crate::output::Format;

const EXAMPLES: &str = "\
Examples:
  redloop evals extract trace.json --name late-refund
  redloop evals review late-refund --by YOUR_NAME --contains refunded
  redloop evals run --url https://api.openai.com --model MODEL";

const KEY_VARIABLE: &str = "REDLOOP_API_KEY";

/// Regression evals: turn a trace into a candidate, review it, and gate on the reviewed cases
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    /// The folder of cases
    #[arg(long, global = true, value_name = "DIR", default_value = "evals")]
    corpus: PathBuf,
    /// The form of the report
    #[arg(long, global = true, value_enum, default_value = "human")]
    format: Format,
}

#[derive(Subcommand)]
enum Command {
    /// Store the last turn of a trace as a candidate
    Extract {
        /// The output of `redloop replay --format json`, a conversation as JSON, or a SQLite store
        trace: PathBuf,
        /// The candidate's name
        #[arg(long)]
        name: String,
        /// The conversation to take, when TRACE is a SQLite store
        #[arg(long, value_name = "ID")]
        conversation: Option<String>,
    },
    /// List the candidates that wait for a review
    List,
    /// Give a candidate a check, and move it into the corpus
    Review(Review),
    /// Run the reviewed cases against an endpoint, with the key in REDLOOP_API_KEY
    Run(Target),
}

#[derive(clap::Args)]
struct Review {
    /// The candidate
    name: String,
    /// Who vouches for the check
    #[arg(long, value_name = "REVIEWER")]
    by: String,
    #[command(flatten)]
    tier: Tier,
    /// The least overlap that passes, above 0 and at most 1
    #[arg(long, default_value_t = 0.5, conflicts_with_all = ["contains", "judge"])]
    min_overlap: f64,
    /// The least score that passes, 2 to 5
    #[arg(long, default_value_t = 4, conflicts_with_all = ["contains", "overlap"])]
    min_score: u8,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Tier {
    /// The answer must have this text
    #[arg(long, value_name = "TEXT")]
    contains: Option<String>,
    /// The answer must share its words with this one
    #[arg(long, value_name = "REFERENCE")]
    overlap: Option<String>,
    /// A judge must score the answer well against this
    #[arg(long, value_name = "RUBRIC")]
    judge: Option<String>,
}

#[derive(clap::Args)]
struct Target {
    /// The provider's root, such as https://api.openai.com
    #[arg(long)]
    url: String,
    /// The model under test
    #[arg(long)]
    model: String,
    /// The provider's API
    #[arg(long, default_value = "chat", value_parser = ["chat", "messages"])]
    protocol: String,
    /// A file with the system prompt under test
    #[arg(long, value_name = "FILE")]
    system: Option<PathBuf>,
    /// The judge, at the same provider [default: the model under test]
    #[arg(long)]
    judge_model: Option<String>,
}

type Fallible<T> = Result<T, Box<dyn Error>>;

struct Output {
    lines: Vec<String>,
    json: Value,
    green: bool,
}

/// Runs `redloop evals`.
#[tokio::main(flavor = "current_thread")]
pub(crate) async fn run(args: Args) -> Result<ExitCode, LabError> {
    let corpus = Corpus(args.corpus);
    let output = match args.command {
        Command::Extract { trace, name, conversation } => extract(&corpus, &trace, &name, conversation).await,
        Command::List => list(&corpus),
        Command::Review(request) => review(&corpus, request),
        Command::Run(target) => gate(&corpus, &target).await,
    };
    let output = output.map_err(InputError::new)?;
    let text = Vec::from_iter(output.lines.iter().map(|line| printable(line))).join("\n");
    args.format.print_line(&text, &output.json)?;
    Ok(u8::from(!output.green).into())
}

fn read_text(path: &Path) -> Fallible<String> {
    Ok(fs::read_to_string(path)?.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

fn written(path: &Path) -> Output {
    Output { lines: vec![path.display().to_string()], json: json!({ "path": path.to_string_lossy() }), green: true }
}

async fn extract(corpus: &Corpus, trace: &Path, name: &str, conversation: Option<String>) -> Fallible<Output> {
    let exchanges = match conversation {
        Some(id) => stored_exchanges(trace, &id).await,
        None => recorded_exchanges(trace),
    };
    let candidate = exchanges.and_then(|exchanges| Ok(Case::candidate(exchanges).ok_or("it has no user message")?));
    Ok(written(&corpus.propose(name, &candidate.map_err(|error| format!("{}: {error}", trace.display()))?)?))
}

async fn stored_exchanges(store: &Path, id: &str) -> Fallible<Vec<Exchange>> {
    // Opening would make a store of a missing or empty file.
    if fs::metadata(store)?.len() == 0 {
        return Err("the file is empty".into());
    }
    let stored = SqliteStore::open(store, Duration::from_secs(5))?.load(id).await?;
    Ok(stored.ok_or_else(|| format!("it has no conversation {id:?}"))?.exchanges())
}

fn recorded_exchanges(trace: &Path) -> Fallible<Vec<Exchange>> {
    let text = read_text(trace).map_err(|error| format!("{error} (a SQLite store needs --conversation)"))?;
    match serde_json::from_str::<Value>(&text)?["events"].as_array() {
        Some(events) => Ok(replayed_exchanges(events)),
        None => Ok(serde_json::from_str::<Conversation>(&text)?.exchanges()),
    }
}

/// The conversation in which the user spoke last.
fn replayed_exchanges(events: &[Value]) -> Vec<Exchange> {
    let messages = Vec::from_iter(events.iter().filter_map(|event| Some((event, event["input"]["message"].as_str()?))));
    let agree = |one: &Value, other: &Value, key| one["session"] == other["session"] && one[key] == other[key];
    let exchange = |(input, user): &(&Value, &str)| {
        let end = events.iter().find(|event| event["event"] == "turn-ended" && agree(event, input, "turn"));
        let answer = end.filter(|end| end["status"] == "success" || end["status"] == "partial");
        Exchange {
            user: (*user).to_owned(),
            assistant: answer.and_then(|end| end["text"].as_str()).unwrap_or_default().to_owned(),
        }
    };
    let Some((last, _)) = messages.last() else { return Vec::new() };
    messages.iter().filter(|(input, _)| agree(input, last, "conversation")).map(exchange).collect()
}

fn list(corpus: &Corpus) -> Fallible<Output> {
    let candidates = corpus.candidates()?;
    let mut lines = Vec::new();
    for (name, case) in &candidates {
        lines.extend([
            name.clone(),
            format!("  prompt:   {:.100}", case.prompt),
            format!("  observed: {:.100}", case.observed),
        ]);
    }
    lines.push(format!("{} waiting for review in {}", candidates.len(), corpus.0.display()));
    Ok(Output { lines, json: json!({ "candidates": candidates }), green: true })
}

fn review(corpus: &Corpus, review: Review) -> Fallible<Output> {
    let check = match review.tier {
        Tier { contains: Some(text), .. } => Check::Contains { text },
        Tier { overlap: Some(reference), .. } => Check::Overlap { reference, min: review.min_overlap },
        Tier { judge, .. } => {
            Check::Judge { rubric: judge.unwrap_or_default(), min: Score::try_from(review.min_score)? }
        }
    };
    Ok(written(&corpus.review(&review.name, &review.by, check)?))
}

async fn gate(corpus: &Corpus, target: &Target) -> Fallible<Output> {
    let cases = corpus.cases()?;
    let key = env::var(KEY_VARIABLE).ok().filter(|key| !key.is_empty());
    // The SDKs' base URLs end in /v1, so people paste that.
    let endpoint = Endpoint::new(target.url.trim_end_matches('/').trim_end_matches("/v1"), Arc::new(TcpConnector))?;
    let protocol = if target.protocol == "messages" { Protocol::Messages } else { Protocol::Chat };
    let agent = |name: &str| -> Fallible<Agent> {
        let model = Model::new(endpoint.clone(), protocol, name, key.as_deref().unwrap_or("none"))?;
        Ok(Agent::new(model, Arc::new(SystemClock)))
    };
    let system =
        target.system.as_ref().map(|path| read_text(path).map_err(|error| format!("{}: {error}", path.display())));
    let gate = Gate {
        agent: Agent { system: system.transpose()?, ..agent(&target.model)? },
        judge: Judge(agent(target.judge_model.as_ref().unwrap_or(&target.model))?),
    };
    let mut report = gate.run("evals", &cases, &CancellationToken::new()).await;
    if let Some(key) = &key {
        // Some providers repeat a key that they refuse.
        report.0.iter_mut().for_each(|result| result.detail = result.detail.replace(key, KEY_VARIABLE));
    }
    Ok(gate_output(corpus, &report))
}

fn gate_output(corpus: &Corpus, report: &Report) -> Output {
    let [passed, failed, indeterminate, unreviewed] =
        [Verdict::Passed, Verdict::Failed, Verdict::Indeterminate, Verdict::Unreviewed]
            .map(|verdict| report.count(verdict));
    let mut lines = Vec::from_iter(report.0.iter().map(|result| match result.verdict {
        Verdict::Passed => format!("{:<14} {}", "passed", result.name),
        verdict => format!("{:<14} {}: {:.300}", format!("{verdict:?}").to_lowercase(), result.name, result.detail),
    }));
    let green = report.is_green();
    let colour = if green { "green" } else { "red" };
    lines.push(format!(
        "{colour}: {passed} passed, {failed} failed, {indeterminate} indeterminate, {unreviewed} unreviewed"
    ));
    if report.0.len() == unreviewed {
        lines.push(format!("nothing was evaluated: {} has no reviewed case", corpus.0.display()));
    }
    let json = json!({
        "verdict": if green { "pass" } else { "fail" },
        "passed": passed, "failed": failed, "indeterminate": indeterminate, "unreviewed": unreviewed,
        "cases": report.0,
    });
    Output { lines, json, green }
}
