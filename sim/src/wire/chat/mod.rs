//! OpenAI Chat Completions.

mod latest;
mod read;
mod write;

use std::sync::Arc;

use bytes::Bytes;
use hyper::HeaderMap;

pub(super) use self::latest::Latest;
use super::{ApiError, Codec, ErrorReply, Protocol, Reply, Request, Stored, StreamStyle, openai, rules};

pub(super) struct Chat;

impl Codec for Chat {
    fn protocol(&self) -> Protocol {
        Protocol::Chat
    }

    fn read<'a>(&self, headers: &HeaderMap, body: &'a [u8], stored: &Stored) -> Result<Arc<Request<'a>>, ApiError> {
        let mut latest = stored.latest_chat.borrow_mut();
        if let Some(request) = latest.as_mut().filter(|_| rules::has_bearer_key(headers)).and_then(|it| it.extend(body))
        {
            return Ok(request);
        }
        let request = read::request(headers, body)?;
        *latest = Latest::opening(body, &request).or(latest.take());
        Ok(request.into())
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
