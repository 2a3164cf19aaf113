//! Conversations that the provider holds for the agent.

use super::{Reply, Request};

#[derive(Default)]
pub(crate) struct Stored {}

impl Stored {
    /// Called for every reply as it was sent, so that a later request can continue from it.
    pub(crate) fn remember(&mut self, _request: &Request, _reply: &Reply) {}
}
