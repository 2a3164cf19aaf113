//! OpenAI Chat Completions.

mod read;
mod write;

use bytes::Bytes;
use hyper::HeaderMap;

use super::{ApiError, Codec, ErrorReply, Protocol, Reply, Request, Stored, StreamStyle};

pub(super) struct Chat;

impl Codec for Chat {
    fn protocol(&self) -> Protocol {
        Protocol::Chat
    }

    fn read<'a>(&self, _headers: &HeaderMap, body: &'a [u8], _stored: &Stored) -> Result<Request<'a>, ApiError> {
        read::request(body)
    }

    fn reply(&self, request: &Request, reply: &Reply) -> Bytes {
        write::reply(request, reply)
    }

    fn stream(&self, request: &Request, reply: &Reply, style: StreamStyle) -> Vec<Bytes> {
        write::stream(request, reply, style)
    }

    fn ping(&self) -> Bytes {
        Bytes::from_static(b": ping\n\n")
    }

    fn error(&self, error: &ApiError) -> ErrorReply {
        write::error(error)
    }

    fn request_id_header(&self) -> &'static str {
        "x-request-id"
    }
}
