//! The provider's side of each protocol: requests are read into one neutral form, and replies written from one.

mod body;
mod chat;
mod error;
mod messages;
mod openai;
pub(crate) mod out;
mod reply;
mod request;
mod responses;
mod rules;
mod steps;
mod stored;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use bytes::Bytes;
use hyper::HeaderMap;
use serde::{Deserialize, Serialize};

pub(crate) use self::error::ApiError;
pub use self::error::ErrorKind;
pub use self::reply::{Call, Finish, Reply, Usage};
pub(crate) use self::reply::{StreamEnd, StreamStyle};
pub(crate) use self::request::{Message, OfferedTool, PastCall, Request, ToolChoice};
pub(crate) use self::stored::Stored;

/// A provider API.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    /// OpenAI Chat Completions.
    #[default]
    Chat,
    /// OpenAI Responses.
    Responses,
    /// Anthropic Messages.
    Messages,
}

impl Protocol {
    /// The codec that answers POSTs to `path`.
    pub(crate) fn codec_at(path: &str) -> Option<&'static dyn Codec> {
        match path {
            "/v1/chat/completions" => Some(&chat::Chat),
            "/v1/responses" => Some(&responses::Responses),
            "/v1/messages" => Some(&messages::Messages),
            _ => None,
        }
    }
}

/// One protocol's spelling of requests, replies and errors. It makes no decisions.
pub(crate) trait Codec: Sync {
    fn protocol(&self) -> Protocol;

    /// Reads a request, with any history that the server holds for it, and refuses what the real API refuses.
    fn read<'a>(&self, headers: &HeaderMap, body: &'a [u8], stored: &Stored) -> Result<Arc<Request<'a>>, ApiError>;

    /// The body of a reply that is not streamed. The last call's arguments may be cut by an output limit.
    fn reply(&self, request: &Request, reply: &Reply) -> Bytes;

    /// The events of a streamed reply, one per item. Unless it ends as `Finished`, its last part is left open.
    fn stream(&self, request: &Request, reply: &Reply, style: StreamStyle) -> Vec<Bytes>;

    /// What keeps a stream alive without advancing it.
    fn ping(&self) -> Bytes;

    /// An error as this API sends it.
    fn error(&self, error: &ApiError) -> ErrorReply;

    /// The header that carries a request's id.
    fn request_id_header(&self) -> &'static str;
}

/// An HTTP error.
pub(crate) struct ErrorReply {
    pub status: u16,
    /// The wording inside `body`.
    pub message: String,
    pub body: Bytes,
}

/// The `created` time of every reply, and the wall clock when a simulated run starts: 2027-01-01, in Unix seconds.
pub(crate) const EPOCH_SECONDS: u64 = 1_798_761_600;
