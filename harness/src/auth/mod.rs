//! Authorization: reserve before an effect, then commit or release.

mod amount;
mod capability;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use amount::{Amount, AmountError};
pub use capability::{Capability, Principal, Scope};

use crate::{CapabilityStore, NonceState, StoreError, StoreFuture, Transition};

/// Knows whom resources belong to.
pub trait Owners: Send + Sync {
    /// The owner of `resource`, if it exists.
    fn owner<'a>(&'a self, resource: &'a str) -> StoreFuture<'a, Option<Principal>>;
}

impl Owners for BTreeMap<String, Principal> {
    fn owner<'a>(&'a self, resource: &'a str) -> StoreFuture<'a, Option<Principal>> {
        Box::pin(async move { Ok(self.get(resource).cloned()) })
    }
}

/// Decides what may be done on behalf of one principal.
#[derive(Clone)]
pub struct Authorizer {
    /// On whose behalf.
    pub principal: Principal,
    /// Where the capabilities are.
    pub store: Arc<dyn CapabilityStore>,
    /// Whom the resources belong to.
    pub owners: Arc<dyn Owners>,
}

/// A call that wants authority.
#[derive(Debug, Clone, Copy)]
pub struct Claim<'a> {
    /// The tool.
    pub tool: &'a str,
    /// What it acts on.
    pub resource: &'a str,
    /// The money that it moves.
    pub amount: Option<Amount>,
    /// Its idempotency key, by which it can be reconciled.
    pub key: &'a str,
    /// The host has approved this very call, which lifts the maximum and nothing else.
    pub approved: bool,
}

/// The answer to a [`Claim`].
#[must_use]
pub enum Authorization {
    /// The call may run.
    Granted(Reservation),
    /// The call may run only if the host approves it.
    NeedsApproval {
        /// The maximum that it exceeds.
        maximum: Amount,
    },
    /// This very call has reserved or spent a nonce before, as in a turn that is taken again. Ask the tool what became
    /// of it.
    Repeated,
    /// The call may not run.
    Denied(Denial),
}

/// Why a call may not run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Denial {
    /// No capability matches in every field and is neither expired, reserved nor spent.
    #[error("no usable capability covers the call")]
    NoCapability,
    /// The resource is not named, does not exist, or belongs to someone else.
    #[error("the call names no resource that the principal owns")]
    NotOwner,
    /// The amount is missing, not positive, or not an exact decimal.
    #[error("the amount is not a positive decimal")]
    InvalidAmount,
    /// The host turned down a [`PendingApproval`](crate::PendingApproval).
    #[error("approval was refused")]
    NotApproved,
}

/// Authority that is set aside for one call. If it is dropped, the nonce stays reserved until it is reconciled.
#[must_use = "commit it once the effect is durable, or release it after a verified failure"]
pub struct Reservation {
    store: Arc<dyn CapabilityStore>,
    nonce: Option<String>,
    pub(crate) tool: String,
    pub(crate) key: String,
}

impl Authorizer {
    /// Reserves a capability for `claim`. Nothing is spent yet.
    pub async fn authorize(&self, claim: &Claim<'_>, now: SystemTime) -> Result<Authorization, StoreError> {
        if self.owners.owner(claim.resource).await?.as_ref() != Some(&self.principal) {
            return Ok(Authorization::Denied(Denial::NotOwner));
        }
        let grants = self.store.grants(&self.principal).await?;
        if grants.iter().any(|grant| grant.state.key() == Some(claim.key)) {
            return Ok(Authorization::Repeated);
        }
        let mut answer = Authorization::Denied(Denial::NoCapability);
        let free = grants.into_iter().filter(|grant| grant.state == NonceState::Free).map(|grant| grant.capability);
        for capability in free.filter(|capability| capability.covers(claim, now)) {
            if let Some(maximum) = capability.exceeded_by(claim) {
                answer = Authorization::NeedsApproval { maximum };
                continue;
            }
            let reservation = self.reservation(capability, claim.key.to_owned());
            match reservation.apply(Transition::Reserve).await {
                // Another claim got there first.
                Err(StoreError::InvalidTransition { .. }) => {}
                reserved => return reserved.map(|()| Authorization::Granted(reservation)),
            }
        }
        Ok(answer)
    }

    /// The principal's reservations that were neither committed nor released.
    pub async fn reservations(&self) -> Result<Vec<Reservation>, StoreError> {
        let grants = self.store.grants(&self.principal).await?.into_iter();
        let reserved = grants.filter_map(|grant| match grant.state {
            NonceState::Reserved(key) => Some(self.reservation(grant.capability, key)),
            NonceState::Free | NonceState::Spent(_) => None,
        });
        Ok(reserved.collect())
    }

    fn reservation(&self, capability: Capability, key: String) -> Reservation {
        Reservation { store: self.store.clone(), nonce: capability.nonce, tool: capability.tool, key }
    }
}

impl Reservation {
    /// Spends the nonce, once the effect is durable.
    pub async fn commit(self) -> Result<(), StoreError> {
        self.apply(Transition::Commit).await
    }

    /// Returns the nonce, after a verified failure before the effect.
    pub async fn release(self) -> Result<(), StoreError> {
        self.apply(Transition::Release).await
    }

    async fn apply(&self, transition: Transition) -> Result<(), StoreError> {
        match &self.nonce {
            Some(nonce) => self.store.transition(nonce, transition, &self.key).await,
            None => Ok(()),
        }
    }
}
