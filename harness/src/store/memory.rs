//! A store that lasts as long as the process.

use std::collections::BTreeMap;

use crate::lock::Lock;
use crate::{
    Capability, CapabilityStore, Conversation, ConversationStore, Grant, NonceState, Principal, StoreError,
    StoreFuture, Transition,
};

/// Keeps capabilities and conversations in memory.
#[derive(Debug, Default)]
pub struct MemoryStore {
    grants: Lock<Vec<Grant>>,
    conversations: Lock<BTreeMap<String, Conversation>>,
}

fn with_nonce<'a>(grants: &'a mut [Grant], nonce: &str) -> Result<&'a mut Grant, StoreError> {
    let grant = grants.iter_mut().find(|grant| grant.capability.nonce.as_deref() == Some(nonce));
    grant.ok_or_else(|| StoreError::UnknownNonce(nonce.to_owned()))
}

impl CapabilityStore for MemoryStore {
    fn grant(&self, capability: Capability) -> StoreFuture<'_, ()> {
        Box::pin(async move {
            let mut grants = self.grants.lock();
            if let Some(nonce) = capability.nonce.as_ref().filter(|nonce| with_nonce(&mut grants, nonce).is_ok()) {
                return Err(StoreError::DuplicateNonce(nonce.clone()));
            }
            grants.push(Grant { capability, state: NonceState::Free });
            Ok(())
        })
    }

    fn grants<'a>(&'a self, holder: &'a Principal) -> StoreFuture<'a, Vec<Grant>> {
        Box::pin(async move {
            Ok(self.grants.lock().iter().filter(|grant| grant.capability.holder == *holder).cloned().collect())
        })
    }

    fn transition<'a>(&'a self, nonce: &'a str, transition: Transition, key: &'a str) -> StoreFuture<'a, ()> {
        Box::pin(async move {
            let mut grants = self.grants.lock();
            let grant = with_nonce(&mut grants, nonce)?;
            grant.state = grant.state.after(transition, key)?;
            Ok(())
        })
    }
}

impl ConversationStore for MemoryStore {
    fn save<'a>(&'a self, conversation: &'a Conversation) -> StoreFuture<'a, ()> {
        Box::pin(async move {
            self.conversations.lock().insert(conversation.id().to_owned(), conversation.clone());
            Ok(())
        })
    }

    fn load<'a>(&'a self, id: &'a str) -> StoreFuture<'a, Option<Conversation>> {
        Box::pin(async move { Ok(self.conversations.lock().get(id).cloned()) })
    }
}
