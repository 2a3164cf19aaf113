//! One attempt at one model call, in either protocol.

mod chat;
mod draft;
mod failure;
mod messages;
mod transcript;

use std::num::NonZeroUsize;
use std::time::Duration;

use hyper::HeaderMap;
use hyper::header::HeaderValue;
use serde::Deserialize;
use serde_json::value::RawValue;
use sse_core::{SseDecoder, SseEvent};
use tokio::time::{Instant, timeout};

pub(crate) use draft::Draft;
pub use failure::{FailureKind, ProviderFailure};
pub(crate) use transcript::Transcript;

use crate::conversation::{Message, Reply};
use crate::net::{NetError, Response};
use crate::spend::{Bill, Usage};
use crate::{Clock, ConfigError, Endpoint, Price, Tool};

/// The API that a provider speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    /// OpenAI's Chat Completions.
    Chat,
    /// Anthropic's Messages.
    Messages,
}

/// A model at a provider, and how to call it.
#[derive(Clone)]
pub struct Model {
    /// The provider's name for it.
    pub name: String,
    /// Whether replies are streamed. Default true.
    pub stream: bool,
    /// The most that one reply may hold, thinking included. Default 4,096.
    pub max_output_tokens: u32,
    /// Tokens for extended thinking. Messages only. Default none.
    pub thinking_budget: Option<u32>,
    /// How long a reply may go without new content. Pings are not content. Default 5 minutes.
    pub progress_timeout: Duration,
    /// Default zero, with which a cost ceiling or a soft budget never binds.
    pub price: Price,
    endpoint: Endpoint,
    codec: &'static Codec,
    headers: HeaderMap,
}

/// What a request says, in no protocol yet.
pub(crate) struct Prompt<'a> {
    pub(crate) system: Option<&'a str>,
    pub(crate) messages: &'a [Message],
    pub(crate) transcript: &'a Transcript,
    pub(crate) tools: &'a [Tool],
    /// The model must answer in words.
    pub(crate) closing: bool,
}

type Json = Box<RawValue>;

/// All that differs between protocols.
struct Codec {
    path: &'static str,
    key_header: &'static str,
    key_prefix: &'static str,
    headers: &'static [(&'static str, &'static str)],
    encode_message: fn(&Message) -> serde_json::Result<Vec<Json>>,
    write_request: fn(&mut Vec<u8>, &Model, &Prompt, &[Json]) -> serde_json::Result<()>,
    read_body: fn(&mut Draft, &str) -> Result<(), ProviderFailure>,
    read_event: fn(&mut Draft, &str) -> Result<(), ProviderFailure>,
}

impl Model {
    /// A model with the default settings.
    pub fn new(endpoint: Endpoint, protocol: Protocol, name: &str, api_key: &str) -> Result<Self, ConfigError> {
        let codec = match protocol {
            Protocol::Chat => &chat::CODEC,
            Protocol::Messages => &messages::CODEC,
        };
        let mut key = HeaderValue::try_from([codec.key_prefix, api_key].concat()).map_err(|_| ConfigError::ApiKey)?;
        key.set_sensitive(true);
        let mut headers = HeaderMap::new();
        headers.insert(codec.key_header, key);
        for (name, value) in codec.headers {
            headers.insert(*name, HeaderValue::from_static(value));
        }
        Ok(Self {
            name: name.to_owned(),
            stream: true,
            max_output_tokens: 4096,
            thinking_budget: None,
            progress_timeout: Duration::from_secs(300),
            price: Price::default(),
            endpoint,
            codec,
            headers,
        })
    }

    pub(crate) fn encode(&self, prompt: &Prompt) -> Vec<u8> {
        prompt.transcript.request(self, prompt).expect("requests serialise")
    }

    /// The most that a request can use, given that a token of text is at least a byte.
    pub(crate) fn largest_usage(&self, body: &[u8]) -> Usage {
        Usage { input: body.len() as u64, output: self.max_output_tokens.into() }
    }

    /// Sends `body` once. `draft` outlives this future, so the usage that arrived survives a cancel.
    pub(crate) async fn attempt(
        &self,
        body: Vec<u8>,
        draft: &mut Draft,
        clock: &dyn Clock,
    ) -> Result<Reply, ProviderFailure> {
        let sent = Instant::now();
        let response = self.before_stall(sent, self.endpoint.post(self.codec.path, self.headers.clone(), body)).await?;
        let response = response.inspect_err(|error| {
            if let NetError::Unsent(_) = error {
                draft.bill = Bill::Final(Usage::default());
            }
        })?;
        if response.status != 200 {
            draft.bill = Bill::Final(Usage::default());
            return Err(self.read_error(response, sent, clock).await);
        }
        if self.stream {
            self.read_stream(response, sent, draft).await?;
        } else {
            let body = self.before_stall(sent, response.whole()).await??;
            (self.codec.read_body)(draft, str::from_utf8(&body).map_err(ProviderFailure::bad_reply)?)?;
        }
        draft.finish()
    }

    /// The status and the headers count even if the body never arrives.
    async fn read_error(&self, response: Response<'_>, sent: Instant, clock: &dyn Clock) -> ProviderFailure {
        let (status, retry_after) = (response.status, failure::retry_after(&response.headers, clock.now()));
        let body = self.before_stall(sent, response.whole()).await.ok().and_then(Result::ok).unwrap_or_default();
        ProviderFailure { retry_after, ..ProviderFailure::from_body(status, &String::from_utf8_lossy(&body)) }
    }

    async fn read_stream(
        &self,
        mut response: Response<'_>,
        mut progressed: Instant,
        draft: &mut Draft,
    ) -> Result<(), ProviderFailure> {
        // The body as a whole has a limit already.
        let mut decoder = SseDecoder::with_limit(NonZeroUsize::MAX);
        while let Some(mut chunk) = self.before_stall(progressed, response.chunk()).await?? {
            while let Some(event) = decoder.next(&mut chunk) {
                if let Ok(SseEvent::Message(event)) = event {
                    (self.codec.read_event)(draft, &event.data)?;
                }
                if draft.ended {
                    response.keep_alive();
                    return Ok(());
                }
            }
            if std::mem::take(&mut draft.grew) {
                progressed = Instant::now();
            }
        }
        Err(ProviderFailure::bad_reply("the stream ended before its last event"))
    }

    async fn before_stall<T>(&self, progressed: Instant, work: impl Future<Output = T>) -> Result<T, ProviderFailure> {
        timeout(self.progress_timeout.saturating_sub(progressed.elapsed()), work).await.map_err(|_| {
            ProviderFailure::new(FailureKind::Timeout, None, format!("no progress for {:?}", self.progress_timeout))
        })
    }
}
