//! OpenAI Chat Completions.

mod read;
mod write;

use bytes::Bytes;
use hyper::HeaderMap;

use super::{ApiError, Codec, ErrorReply, Protocol, Reply, Request, Stored, StreamStyle, openai};

pub(super) struct Chat;

impl Codec for Chat {
    fn protocol(&self) -> Protocol {
        Protocol::Chat
    }

    fn read<'a>(&self, headers: &HeaderMap, body: &'a [u8], _stored: &Stored) -> Result<Request<'a>, ApiError> {
        read::request(headers, body)
    }

    fn reply(&self, request: &Request, reply: &Reply) -> Bytes {
        write::reply(request, reply)
    }

    fn stream(&self, request: &Request, reply: &Reply, style: StreamStyle) -> Vec<Bytes> {
        write::stream(request, reply, style)
    }

    fn ping(&self) -> Bytes {
        openai::PING
    }

    fn error(&self, error: &ApiError) -> ErrorReply {
        openai::error(error, Protocol::Chat)
    }

    fn request_id_header(&self) -> &'static str {
        openai::REQUEST_ID_HEADER
    }
}
