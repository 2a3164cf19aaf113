//! OpenAI Responses.

mod ids;
mod input;
mod read;
mod write;

use std::sync::Arc;

use bytes::Bytes;
use hyper::HeaderMap;

use super::{ApiError, Codec, ErrorReply, Protocol, Reply, Request, Stored, StreamStyle, openai};

pub(super) struct Responses;

impl Codec for Responses {
    fn protocol(&self) -> Protocol {
        Protocol::Responses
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
        openai::PING
    }

    fn error(&self, error: &ApiError) -> ErrorReply {
        openai::error(error, Protocol::Responses)
    }

    fn request_id_header(&self) -> &'static str {
        openai::REQUEST_ID_HEADER
    }
}
