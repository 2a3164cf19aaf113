//! Who may do what, to which resources, until when.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Amount, Claim};

/// Someone on whose behalf an agent acts, and who may own resources.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Principal {
    /// The user or service.
    pub subject: String,
    /// The organisation in which that name has its meaning.
    pub tenant: String,
}

/// The resources that a capability covers, of those that its holder owns.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// This one.
    Exact(String),
    /// All whose names start like this.
    Prefix(String),
}

/// The authority to call one tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capability {
    /// Who may use it.
    pub holder: Principal,
    /// The exact name of the tool.
    pub tool: String,
    /// What it may be used on.
    pub scope: Scope,
    /// The first moment at which it is no longer good.
    pub expires_at: SystemTime,
    /// The most that one call may move without approval.
    pub max_amount: Option<Amount>,
    /// Makes it good for one effect. No two capabilities in a store share one.
    pub nonce: Option<String>,
}

impl Capability {
    pub(super) fn covers(&self, claim: &Claim, now: SystemTime) -> bool {
        self.tool == claim.tool && self.scope.includes(claim.resource) && now < self.expires_at
    }

    /// The maximum, if the claim is over it and nobody has approved that.
    pub(super) fn exceeded_by(&self, claim: &Claim) -> Option<Amount> {
        self.max_amount.filter(|maximum| !claim.approved && claim.amount > Some(*maximum))
    }
}

impl Scope {
    fn includes(&self, resource: &str) -> bool {
        match self {
            Self::Exact(name) => resource == name,
            Self::Prefix(prefix) => resource.starts_with(prefix),
        }
    }
}
