//! One contract, held against both stores.

use std::time::{Duration, SystemTime};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use redloop_harness::Transition::{Commit, Release, Reserve};
use redloop_harness::{
    Capability, CapabilityStore, Conversation, ConversationStore, Grant, MemoryStore, NonceState, Principal, Scope,
    SqliteStore, StoreError,
};
use serde_json::{from_value, json, to_value};

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

pub(crate) fn ada() -> Principal {
    Principal { subject: "ada".into(), tenant: "shop".into() }
}

pub(crate) fn once(nonce: &str) -> Capability {
    Capability {
        holder: ada(),
        tool: "refund".into(),
        scope: Scope::Prefix("order-".into()),
        expires_at: SystemTime::UNIX_EPOCH + Duration::new(1_800_000_000, 7),
        max_amount: Some("1234567890123456789.01".parse().unwrap()),
        nonce: Some(nonce.into()),
    }
}

async fn grants_belong_to_their_holder(store: &impl CapabilityStore) {
    let reusable = Capability { nonce: None, ..once("") };
    let other_subject = Capability { holder: Principal { subject: "bob".into(), ..ada() }, ..once("bob") };
    let other_tenant = Capability { holder: Principal { tenant: "bank".into(), ..ada() }, ..once("bank") };
    for capability in [once("n"), other_subject, reusable.clone(), other_tenant, reusable.clone()] {
        store.grant(capability).await.unwrap();
    }
    let free = [once("n"), reusable.clone(), reusable].map(|capability| Grant { capability, state: NonceState::Free });
    assert_eq!(store.grants(&ada()).await.unwrap(), free);
}

async fn a_nonce_is_spent_once(store: &impl CapabilityStore) {
    let refused = async |transition, key, state: &NonceState| {
        let refusal = StoreError::InvalidTransition { transition, state: state.clone() };
        assert_eq!(store.transition("n", transition, key).await, Err(refusal));
        assert_eq!(&store.grants(&ada()).await.unwrap()[0].state, state);
    };
    refused(Commit, "a", &NonceState::Free).await;
    refused(Release, "a", &NonceState::Free).await;
    store.transition("n", Reserve, "a").await.unwrap();
    for transition in [Reserve, Commit, Release] {
        refused(transition, "b", &NonceState::Reserved("a".into())).await;
        assert_eq!(store.transition("x", transition, "a").await, Err(StoreError::UnknownNonce("x".into())));
    }
    store.transition("n", Release, "a").await.unwrap();
    store.transition("n", Reserve, "b").await.unwrap();
    store.transition("n", Commit, "b").await.unwrap();
    assert_eq!(store.grant(once("n")).await, Err(StoreError::DuplicateNonce("n".into())));
    for transition in [Reserve, Commit, Release] {
        refused(transition, "b", &NonceState::Spent("b".into())).await;
    }
}

async fn the_last_save_is_loaded(store: &impl ConversationStore) {
    let stored = json!({"version": 1, "id": "c", "messages": [{"user": "Hello"}]});
    store.save(&Conversation::new("c")).await.unwrap();
    store.save(&from_value(stored.clone()).unwrap()).await.unwrap();
    assert_eq!(to_value(store.load("c").await.unwrap()).unwrap(), stored);
    assert!(store.load("other").await.unwrap().is_none());
}

async fn keeps_the_contract(store: impl CapabilityStore + ConversationStore) {
    grants_belong_to_their_holder(&store).await;
    a_nonce_is_spent_once(&store).await;
    the_last_save_is_loaded(&store).await;
}

#[tokio::test]
async fn the_memory_store_keeps_the_contract() {
    keeps_the_contract(MemoryStore::default()).await;
}

#[tokio::test]
async fn the_sqlite_store_keeps_the_contract() {
    let folder = tempfile::tempdir().unwrap();
    keeps_the_contract(SqliteStore::open(folder.path().join("store"), Duration::ZERO).unwrap()).await;
}

#[test]
fn a_newer_conversation_is_refused() {
    let error = from_value::<Conversation>(json!({"version": 2, "id": "c", "messages": []})).unwrap_err();
    assert_eq!(error.to_string(), "this is format version 2, and this release reads version 1");
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn no_sequence_commits_a_nonce_twice(steps in prop::collection::vec((0..3usize, "[ab]"), 0..40)) {
        let (mut state, mut commits) = (NonceState::Free, 0);
        for (transition, key) in steps {
            let transition = [Reserve, Commit, Release][transition];
            if let Ok(after) = state.after(transition, &key) {
                prop_assert_eq!(commits, 0);
                commits += usize::from(transition == Commit);
                state = after;
            }
        }
        prop_assert_eq!(matches!(state, NonceState::Spent(_)), commits == 1);
    }
}
