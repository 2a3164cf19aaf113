//! What must outlive the process: capabilities and conversations.

mod memory;
mod sqlite;

use std::path::PathBuf;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

pub use memory::MemoryStore;
pub use sqlite::SqliteStore;

use crate::{Capability, Conversation, Principal};

/// An operation on a store. Once it has returned `Ok`, its change is durable.
pub type StoreFuture<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// Keeps capabilities, and the state of their nonces.
pub trait CapabilityStore: Send + Sync {
    /// Adds a capability. A nonce that the store has ever held is refused.
    fn grant(&self, capability: Capability) -> StoreFuture<'_, ()>;

    /// The capabilities of exactly this subject and tenant, oldest first.
    fn grants<'a>(&'a self, holder: &'a Principal) -> StoreFuture<'a, Vec<Grant>>;

    /// Applies [`NonceState::after`] to a nonce, atomically, for the call with this idempotency `key`.
    fn transition<'a>(&'a self, nonce: &'a str, transition: Transition, key: &'a str) -> StoreFuture<'a, ()>;
}

/// Keeps conversations. Each has one writer at a time.
pub trait ConversationStore: Send + Sync {
    /// Replaces what is stored under the conversation's id, atomically.
    fn save<'a>(&'a self, conversation: &'a Conversation) -> StoreFuture<'a, ()>;

    /// What was last saved under `id`.
    fn load<'a>(&'a self, id: &'a str) -> StoreFuture<'a, Option<Conversation>>;
}

/// A capability in a store.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant {
    /// The capability.
    pub capability: Capability,
    /// Always free, if it has no nonce.
    pub state: NonceState,
}

/// Where a nonce is in its life.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NonceState {
    /// Ready for use.
    Free,
    /// Set aside for the call with this idempotency key.
    Reserved(String),
    /// Used for good, by the call with this idempotency key.
    Spent(String),
}

/// A step in the life of a nonce.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transition {
    /// From free to reserved.
    Reserve,
    /// From reserved to spent.
    Commit,
    /// From reserved to free.
    Release,
}

impl NonceState {
    pub(crate) fn key(&self) -> Option<&str> {
        match self {
            Self::Free => None,
            Self::Reserved(key) | Self::Spent(key) => Some(key),
        }
    }

    /// The state after `transition` by the call with this `key`. Only the call that reserved may commit or release.
    pub fn after(&self, transition: Transition, key: &str) -> Result<Self, StoreError> {
        match (self, transition) {
            (Self::Free, Transition::Reserve) => Ok(Self::Reserved(key.to_owned())),
            (Self::Reserved(holder), Transition::Commit) if holder == key => Ok(Self::Spent(key.to_owned())),
            (Self::Reserved(holder), Transition::Release) if holder == key => Ok(Self::Free),
            _ => Err(StoreError::InvalidTransition { transition, state: self.clone() }),
        }
    }
}

/// A failed operation on a store.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// The nonce is in the wrong state, or is reserved for another call. Nothing changed.
    #[error("{transition:?} is not allowed on a nonce that is {state:?}")]
    InvalidTransition {
        /// What was asked for.
        transition: Transition,
        /// The state that forbids it.
        state: NonceState,
    },
    /// No capability has this nonce.
    #[error("no capability has the nonce {0:?}")]
    UnknownNonce(String),
    /// A capability has this nonce already.
    #[error("the nonce {0:?} was granted before")]
    DuplicateNonce(String),
    /// The file is damaged, or is not a store. It was left untouched.
    #[error("{} is not a sound store: {cause}", path.display())]
    Corrupt {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The file comes from a later release. It was left untouched.
    #[error("{} has schema version {version}, which needs a later release", path.display())]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its schema version.
        version: i32,
    },
    /// Another process did not let go of the file in time. Nothing changed.
    #[error("{} is locked by another process", .0.display())]
    Locked(PathBuf),
    /// The store could not be read or written. A write may or may not have happened.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
}
