//! Anthropic Messages.

mod history;
mod read;
mod signature;
mod write;

use std::sync::Arc;

use bytes::Bytes;
use hyper::HeaderMap;

use super::{ApiError, Codec, ErrorReply, Protocol, Reply, Request, Stored, StreamStyle};

pub(super) struct Messages;

impl Codec for Messages {
    fn protocol(&self) -> Protocol {
        Protocol::Messages
    }

    fn read<'a>(&self, headers: &HeaderMap, body: &'a [u8], stored: &Stored) -> Result<Arc<Request<'a>>, ApiError> {
        read::request(headers, body, stored).map(Arc::new)
    }

    fn reply(&self, request: &Request, reply: &Reply) -> Bytes {
        write::reply(request, reply)
    }

    fn stream(&self, request: &Request, reply: &Reply, style: StreamStyle) -> Vec<Bytes> {
        write::stream(request, reply, style)
    }

    fn ping(&self) -> Bytes {
        Bytes::from_static(b"event: ping\ndata: {\"type\":\"ping\"}\n\n")
    }

    fn error(&self, error: &ApiError) -> ErrorReply {
        write::error(error)
    }

    fn request_id_header(&self) -> &'static str {
        "request-id"
    }
}
