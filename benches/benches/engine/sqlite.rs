//! The harness's SQLite store, on the disk of the temporary folder. Each operation is synced.

use std::time::{Duration, SystemTime};

use criterion::Criterion;
use redloop_harness::{
    Capability, CapabilityStore, Conversation, ConversationStore, Principal, Scope, SqliteStore, Transition,
};
use serde_json::json;

pub(crate) fn operations(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(folder.path().join("store"), Duration::ZERO).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();

    let capability = Capability {
        holder: Principal { subject: "ada".into(), tenant: "shop".into() },
        tool: "refund".into(),
        scope: Scope::Prefix(String::new()),
        expires_at: SystemTime::UNIX_EPOCH,
        max_amount: None,
        nonce: Some("once".into()),
    };
    runtime.block_on(store.grant(capability)).unwrap();
    let mut transitions = [Transition::Reserve, Transition::Release].into_iter().cycle();
    criterion.bench_function("sqlite/one transition", |bencher| {
        bencher.iter(|| runtime.block_on(store.transition("once", transitions.next().unwrap(), "key")).unwrap());
    });

    for kilobytes in [10, 100, 1000] {
        // Two texts in turn, since SQLite does not write a page that has not changed.
        let conversations = ["a", "b"].map(|letter| {
            let messages = vec![json!({"user": letter.repeat(1000)}); kilobytes];
            serde_json::from_value::<Conversation>(json!({"version": 1, "id": "one", "messages": messages})).unwrap()
        });
        let mut conversations = conversations.iter().cycle();
        criterion.bench_function(&format!("sqlite/saving {kilobytes} KB"), |bencher| {
            bencher.iter(|| runtime.block_on(store.save(conversations.next().unwrap())).unwrap());
        });
    }
}
