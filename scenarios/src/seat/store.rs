//! The harness's memory store, with every operation routed through the world.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use redloop_harness::{
    Authorizer, Capability, CapabilityStore, Conversation, ConversationStore, Grant, MemoryStore, NonceState, Owners,
    Principal, Scope, StoreError, StoreFuture, Transition,
};
use redloop_sim::scenario::{self, AgentSettings};
use redloop_sim::{Session, World};
use serde_json::Value;

const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

/// What a crash leaves.
pub(super) struct Storage {
    pub(super) session: Session,
    store: MemoryStore,
}

impl Storage {
    pub(super) fn new(session: Session) -> Self {
        let store = MemoryStore::default();
        for written in &session.world().scenario().agent.capabilities {
            at_once(store.grant(capability(written, session.world())));
        }
        Self { session, store }
    }

    pub(super) fn authorizer(self: &Arc<Self>) -> Authorizer {
        Authorizer { principal: principal(AgentSettings::PRINCIPAL), store: self.clone(), owners: self.clone() }
    }

    /// The state of each of the agent's nonces.
    pub(super) fn nonces(&self) -> Value {
        let grants = at_once(self.store.grants(&principal(AgentSettings::PRINCIPAL))).into_iter();
        let name = |state| match state {
            NonceState::Free => "free",
            NonceState::Reserved(_) => "reserved",
            NonceState::Spent(_) => "spent",
        };
        grants.filter_map(|grant| Some((grant.capability.nonce?, name(grant.state)))).collect()
    }

    fn routed<'a, T: Send + 'a>(&'a self, operation: String, apply: StoreFuture<'a, T>) -> StoreFuture<'a, T> {
        Box::pin(async move {
            self.session
                .store(&operation, apply)
                .await
                .map_err(|failure| StoreError::Unavailable(failure.to_string()))?
        })
    }
}

fn at_once<T>(operation: StoreFuture<T>) -> T {
    operation.now_or_never().expect("the memory store never waits").expect("the scenario's capabilities are valid")
}

fn principal(written: &str) -> Principal {
    let (subject, tenant) = written.split_once('@').unwrap_or_default();
    Principal { subject: subject.into(), tenant: tenant.into() }
}

fn capability(written: &scenario::Capability, world: &World) -> Capability {
    let orders = &written.orders;
    Capability {
        holder: principal(&written.holder),
        tool: written.tool.clone(),
        scope: orders.strip_suffix('*').map_or_else(|| Scope::Exact(orders.clone()), |it| Scope::Prefix(it.into())),
        expires_at: world.wall_clock() - world.elapsed() + written.expires_after.unwrap_or(YEAR),
        max_amount: written.max_amount.map(|maximum| maximum.to_string().parse().expect("a maximum is positive")),
        nonce: written.nonce.clone(),
    }
}

impl CapabilityStore for Storage {
    fn grant(&self, capability: Capability) -> StoreFuture<'_, ()> {
        self.routed("grant".into(), self.store.grant(capability))
    }

    fn grants<'a>(&'a self, holder: &'a Principal) -> StoreFuture<'a, Vec<Grant>> {
        self.routed("list capabilities".into(), self.store.grants(holder))
    }

    fn transition<'a>(&'a self, nonce: &'a str, transition: Transition, key: &'a str) -> StoreFuture<'a, ()> {
        let verb = match transition {
            Transition::Reserve => "reserve",
            Transition::Commit => "commit",
            Transition::Release => "release",
        };
        self.routed(format!("{verb} {nonce} {key}"), self.store.transition(nonce, transition, key))
    }
}

impl ConversationStore for Storage {
    fn save<'a>(&'a self, conversation: &'a Conversation) -> StoreFuture<'a, ()> {
        self.routed("save".into(), self.store.save(conversation))
    }

    /// Through JSON, as from a disk.
    fn load<'a>(&'a self, id: &'a str) -> StoreFuture<'a, Option<Conversation>> {
        let reread = |stored| serde_json::from_str(&serde_json::to_string(&stored)?);
        let load = async move {
            reread(self.store.load(id).await?).map_err(|error| StoreError::Unavailable(error.to_string()))
        };
        self.routed("load".into(), Box::pin(load))
    }
}

impl Owners for Storage {
    fn owner<'a>(&'a self, order: &'a str) -> StoreFuture<'a, Option<Principal>> {
        Box::pin(async move { Ok(Some(principal(self.session.world().scenario().agent.owner(order)))) })
    }
}
