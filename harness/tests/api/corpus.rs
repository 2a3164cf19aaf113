use std::collections::BTreeMap;
use std::fs;

use redloop_harness::evals::{Case, Check, Corpus, Gate, Verdict};
use redloop_harness::{CancellationToken, Conversation, Judge, Protocol};
use serde_json::json;
use tempfile::TempDir;

use crate::server::{Server, says};

const REVIEWED: &str = "version = 1\nprompt = \"\"\"\nTwo\nlines\"\"\"\nreviewed_by = \"ada\"\n";

fn corpus() -> (TempDir, Corpus) {
    let folder = tempfile::tempdir().unwrap();
    let corpus = Corpus(folder.path().join("evals"));
    (folder, corpus)
}

fn read(file: &str, text: &str) -> Result<BTreeMap<String, Case>, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(file), text).unwrap();
    Corpus(folder.path().to_owned()).cases().map_err(|error| error.to_string())
}

async fn extracted() -> Case {
    let server = Server::answering([says("Hello"), says("Lyon")]);
    let mut conversation = Conversation::new("c");
    for message in ["Hi", "The capital of France?"] {
        let _ = server.agent(Protocol::Chat).send(&mut conversation, message, &CancellationToken::new()).await;
    }
    Case::candidate(conversation.exchanges()).unwrap()
}

fn paris() -> Check {
    Check::Contains { text: "Paris".into() }
}

#[tokio::test(start_paused = true)]
async fn a_candidate_is_stored_beside_the_corpus_with_no_check() {
    let (_folder, corpus) = corpus();
    assert_eq!(corpus.propose("capital", &extracted().await), Ok(corpus.0.join("candidates/capital.toml")));
    let stored = &corpus.candidates().unwrap()["capital"];
    assert_eq!((&*stored.prompt, &*stored.observed), ("The capital of France?", "Lyon"));
    assert_eq!((&stored.check, &*stored.reviewed_by), (&None, ""));
    assert_eq!(corpus.cases(), Ok(BTreeMap::new()));
}

#[tokio::test(start_paused = true)]
async fn a_reviewed_case_is_run_with_what_came_before() {
    let (_folder, corpus) = corpus();
    corpus.propose("capital", &extracted().await).unwrap();
    assert_eq!(corpus.review("capital", "ada", paris()), Ok(corpus.0.join("capital.toml")));
    assert_eq!(corpus.candidates(), Ok(BTreeMap::new()));

    let server = Server::answering([says("It is Paris")]);
    let gate = Gate { agent: server.agent(Protocol::Chat), judge: Judge(server.agent(Protocol::Chat)) };
    let report = gate.run("run", &corpus.cases().unwrap(), &CancellationToken::new()).await;
    assert_eq!((report.is_green(), report.count(Verdict::Passed)), (true, 1));
    let sent = [("user", "Hi"), ("assistant", "Hello"), ("user", "The capital of France?")];
    let sent = sent.map(|(role, content)| json!({"role": role, "content": content}));
    assert_eq!(server.requests()[0].body()["messages"], json!(sent));
}

#[tokio::test(start_paused = true)]
async fn a_refused_review_or_proposal_loses_nothing() {
    let (_folder, corpus) = corpus();
    let candidate = extracted().await;
    corpus.propose("capital", &candidate).unwrap();
    corpus.review("capital", "ada", paris()).unwrap();
    corpus.propose("capital", &candidate).unwrap();
    corpus.propose("other", &candidate).unwrap();
    let before = (corpus.cases(), corpus.candidates());

    assert!(corpus.propose("capital", &candidate).is_err());
    assert!(corpus.propose("../outside", &candidate).is_err());
    assert!(corpus.review("capital", "bob", paris()).is_err());
    assert!(corpus.review("other", " ", paris()).is_err());
    assert!(corpus.review("other", "bob", Check::Contains { text: String::new() }).is_err());
    assert_eq!((corpus.cases(), corpus.candidates()), before);
}

#[test]
fn a_case_that_cannot_fail_or_be_read_is_refused() {
    let table = [
        ("", "has no [check]"),
        ("check = { tier = 'contains', text = ' ' }", "`text` is blank"),
        ("check = { tier = 'overlap', reference = '...', min = 0.5 }", "has no words"),
        ("check = { tier = 'overlap', reference = 'a', min = 0.0 }", "above 0"),
        ("check = { tier = 'overlap', reference = 'a', min = nan }", "above 0"),
        ("check = { tier = 'judge', rubric = '', min = 4 }", "`rubric` is blank"),
        ("check = { tier = 'judge', rubric = 'Kind', min = 1 }", "2 to 5"),
        ("check = { tier = 'judge', rubric = 'Kind', min = 6 }", "1 to 5"),
        ("earlier = [{ user = ' ', assistant = '' }]", "a message is blank"),
        ("reviewer = 'ada'", "line 6"),
    ];
    for (rest, cause) in table {
        let error = read("case.toml", &format!("{REVIEWED}{rest}")).unwrap_err();
        assert!(error.contains("case.toml") && error.contains(cause), "{rest}: {error}");
    }
    assert!(read("case.toml", "colour = 1\nversion = 2").unwrap_err().contains("format version 2"));
}

#[test]
fn a_judged_case_needs_no_more_than_a_rubric_and_a_score() {
    assert!(read("case.toml", &format!("{REVIEWED}check = {{ tier = 'judge', rubric = 'Kind', min = 2 }}")).is_ok());
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let clean = format!("{REVIEWED}[check]\ntier = 'overlap'\nreference = 'a'\nmin = 1\n");
    let cases = read("case.toml", &clean).unwrap();
    assert_eq!(cases.len(), 1);
    assert_eq!(read("case.TOML", &format!("\u{feff}{}", clean.replace('\n', "\r\n"))), Ok(cases));
    assert_eq!(read("README.md", "Notes"), Ok(BTreeMap::new()));
}

#[test]
fn a_corpus_that_was_never_written_to_is_empty() {
    let corpus = Corpus(tempfile::tempdir().unwrap().path().join("evals"));
    assert_eq!((corpus.cases().unwrap().len(), corpus.candidates().unwrap().len()), (0, 0));
}

#[test]
fn a_file_is_no_corpus() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(Corpus(file.path().to_owned()).cases().unwrap_err().path, file.path());
}
