//! Real processes on one SQLite file. Each test starts this binary again, with itself as the only test.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, io, process};

use redloop_harness::Transition::{Commit, Release, Reserve};
use redloop_harness::{CapabilityStore, NonceState, SqliteStore, StoreError};

use crate::stores::{ada, once};

const CHILD_STORE: &str = "CHILD_STORE";

fn open(path: impl AsRef<Path>) -> SqliteStore {
    SqliteStore::open(path, Duration::from_secs(60)).unwrap()
}

/// The child reports on stderr, which the test runner leaves alone.
fn start_child(test: &str, store: &Path) -> (Child, impl Iterator<Item = String> + use<>) {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([test, "--exact", "--include-ignored", "--nocapture"]).env(CHILD_STORE, store);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    (child, lines)
}

/// One write, so that a kill cannot split the line.
fn report(line: impl ToString) {
    io::stderr().write_all((line.to_string() + "\n").as_bytes()).unwrap();
}

async fn states(store: &SqliteStore) -> BTreeMap<String, NonceState> {
    store
        .grants(&ada())
        .await
        .unwrap()
        .into_iter()
        .map(|grant| (grant.capability.nonce.unwrap(), grant.state))
        .collect()
}

async fn claim_each_nonce_on_stdin(store: SqliteStore) {
    for nonce in io::stdin().lines() {
        match store.transition(&nonce.unwrap(), Reserve, &process::id().to_string()).await {
            Ok(()) => report("won"),
            Err(StoreError::InvalidTransition { .. }) => report("lost"),
            Err(error) => report(error),
        }
    }
}

#[tokio::test]
#[ignore = "starts processes; run by .ci/checks/harness"]
async fn two_processes_have_one_winner_per_nonce() {
    if let Some(path) = env::var_os(CHILD_STORE) {
        return claim_each_nonce_on_stdin(open(path)).await;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    let mut racers = [(); 2].map(|()| start_child("processes::two_processes_have_one_winner_per_nonce", &path));
    let store = open(&path);
    let mut expected = BTreeMap::new();
    for nonce in (0..300).map(|number| number.to_string()) {
        store.grant(once(&nonce)).await.unwrap();
        racers.swap(0, 1);
        for (child, _) in &mut racers {
            child.stdin.as_mut().unwrap().write_all(format!("{nonce}\n").as_bytes()).unwrap();
        }
        let mut results = racers.each_mut().map(|(child, lines)| (lines.next().unwrap(), child.id()));
        results.sort();
        assert_eq!([&results[0].0, &results[1].0], ["lost", "won"], "nonce {nonce}");
        expected.insert(nonce, NonceState::Reserved(results[1].1.to_string()));
    }
    assert_eq!(states(&store).await, expected);
    for (mut child, _) in racers {
        assert!(child.wait().unwrap().success());
    }
}

/// Each nonce takes five steps, and the state after each step differs from that after any other nearby.
fn states_after(steps: usize) -> BTreeMap<String, NonceState> {
    let reserved = |key: &str| NonceState::Reserved(key.into());
    let life = [NonceState::Free, reserved("a"), NonceState::Free, reserved("b"), NonceState::Spent("b".into())];
    (0..steps).map(|step| ((step / 5).to_string(), life[step % 5].clone())).collect()
}

async fn take_steps_until_killed(store: SqliteStore) {
    let first: usize = io::stdin().lines().next().unwrap().unwrap().parse().unwrap();
    for step in first.. {
        let nonce = (step / 5).to_string();
        match [None, Some((Reserve, "a")), Some((Release, "a")), Some((Reserve, "b")), Some((Commit, "b"))][step % 5] {
            None => store.grant(once(&nonce)).await.unwrap(),
            Some((transition, key)) => store.transition(&nonce, transition, key).await.unwrap(),
        }
        report(step + 1);
    }
}

#[tokio::test]
#[ignore = "kills 200 processes; run by .ci/checks/harness"]
async fn kills_lose_no_acknowledged_transition() {
    if let Some(path) = env::var_os(CHILD_STORE) {
        return take_steps_until_killed(open(path)).await;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store");
    let (mut steps, mut journals) = (0, 0);
    for kill in 0..200 {
        let (mut child, mut lines) = start_child("processes::kills_lose_no_acknowledged_transition", &path);
        writeln!(child.stdin.as_mut().unwrap(), "{steps}").unwrap();
        let first = lines.next().unwrap();
        tokio::time::sleep(Duration::from_millis(kill % 7)).await;
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().code(), None, "the child must die of the signal");
        let acknowledged: usize = lines.last().unwrap_or(first).parse().unwrap();
        journals += usize::from(folder.path().join("store-journal").exists());

        // The step that was under way may have landed. Nothing else may differ.
        let found = states(&open(&path)).await;
        let landed = [acknowledged, acknowledged + 1].into_iter().find(|steps| states_after(*steps) == found);
        steps = landed.unwrap_or_else(|| panic!("kill {kill}: {acknowledged} steps were acknowledged, but: {found:?}"));
    }
    println!("200 kills over {steps} transitions; {journals} struck inside a transaction");
    assert!(journals > 0, "no kill struck inside a transaction");
}
