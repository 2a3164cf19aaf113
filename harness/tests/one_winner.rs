//! The memory store under every interleaving of its callers. Its source is compiled here on shuttle's mutex.

use std::sync::Arc;
use std::time::SystemTime;

use redloop_harness::{
    Capability, CapabilityStore, Conversation, ConversationStore, Grant, NonceState, Principal, Scope, StoreError,
    StoreFuture, Transition,
};
use shuttle::future::block_on;
use shuttle::thread;

#[expect(unreachable_pub, reason = "the store is public in its own crate")]
#[path = "../src/store/memory.rs"]
mod memory;

mod lock {
    #[derive(Debug, Default)]
    pub(crate) struct Lock<T>(shuttle::sync::Mutex<T>);

    impl<T> Lock<T> {
        pub(crate) fn lock(&self) -> shuttle::sync::MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }
    }
}

fn race() {
    let store = Arc::new(memory::MemoryStore::default());
    let holder = Principal { subject: "ada".into(), tenant: "shop".into() };
    let capability = Capability {
        holder: holder.clone(),
        tool: "refund".into(),
        scope: Scope::Exact("order".into()),
        expires_at: SystemTime::UNIX_EPOCH,
        max_amount: None,
        nonce: Some("once".into()),
    };
    block_on(store.grant(capability)).unwrap();

    let claims = ["a", "b"].map(|key| {
        let store = store.clone();
        thread::spawn(move || block_on(store.transition("once", Transition::Reserve, key)).ok().map(|()| key))
    });
    let winners = Vec::from_iter(claims.into_iter().filter_map(|claim| claim.join().unwrap()));
    assert_eq!(winners.len(), 1, "{winners:?} all won");
    assert_eq!(block_on(store.grants(&holder)).unwrap()[0].state, NonceState::Reserved(winners[0].into()));
}

#[test]
fn concurrent_claims_have_one_winner() {
    shuttle::check_dfs(race, None);
}
