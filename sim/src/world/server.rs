//! The world's HTTP face, the same on every transport.

use bytes::Bytes;
use futures_util::stream::BoxStream;
use http_body_util::{BodyExt, Either, Full, LengthLimitError, Limited, StreamBody};
use hyper::body::{Body as _, Frame, Incoming};
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};

use super::tools::{GATEWAY_ERROR, ToolAnswer};
use super::{Session, World};
use crate::transport::Link;
use crate::wire::Protocol;

/// The largest request body: four times what the Messages API takes.
const MOST_BYTES: usize = 128 << 20;

pub(crate) type Body = Either<Full<Bytes>, StreamBody<BoxStream<'static, Result<Frame<Bytes>, Reset>>>>;

/// Ends the connection abruptly.
#[derive(Debug, thiserror::Error)]
#[error("the world resets the connection")]
pub(crate) struct Reset;

pub(crate) type Answered = Result<Response<Body>, Reset>;

/// Serves one connection to its end.
pub(crate) async fn serve<F: Future<Output = Answered>>(mut link: impl Link, answer: impl Fn(Request<Bytes>) -> F) {
    let service = service_fn(|request: Request<Incoming>| async {
        let (head, body) = request.into_parts();
        let too_large = || Ok(refuse(413, "The request is larger than 128 MiB."));
        if body.size_hint().lower() > MOST_BYTES as u64 {
            return too_large();
        }
        match Limited::new(body, MOST_BYTES).collect().await {
            Ok(body) => answer(Request::from_parts(head, body.to_bytes())).await,
            Err(error) if error.is::<LengthLimitError>() => too_large(),
            Err(_) => Err(Reset),
        }
    });
    if http1::Builder::new().auto_date_header(false).serve_connection(TokioIo::new(&mut link), service).await.is_err() {
        link.reset();
    }
}

/// Refuses the one request of a connection that is past the limit of `most`.
pub(crate) async fn turn_away(link: impl Link, most: usize) {
    let refusal = |_| async move {
        let mut refusal = refuse(503, &format!("redloop serves at most {most} connections at once."));
        refusal.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        Ok(refusal)
    };
    serve(link, refusal).await;
}

impl World {
    pub(crate) async fn serve(self, link: impl Link) {
        serve(link, |request| self.answer(request)).await;
    }

    pub(crate) async fn answer(&self, request: Request<Bytes>) -> Answered {
        let (session, path) = self.addressee(request.uri().path());
        if self.0.halted.is_cancelled() {
            return Err(Reset);
        }
        #[cfg(feature = "mcp")]
        if matches!(path, "/mcp" | "/mcp/") {
            return Box::pin(session.answer_mcp(request)).await;
        }
        if request.method() == Method::POST {
            if let Some(codec) = Protocol::codec_at(path) {
                return session.ask(codec, request.headers(), request.body()).send().await;
            }
            if path == "/tools" {
                self.observe_tools();
                return Ok(json_response(200, "{}"));
            }
            if let Some(route) = path.strip_prefix("/tools/") {
                return session.answer_tool(route, &request).await;
            }
        }
        let request = format!("{} {}", request.method(), request.uri().path());
        let message = format!("redloop does not simulate {request}.");
        session.record(crate::trace::EventKind::Unrouted { request });
        Ok(refuse(404, &message))
    }

    /// Splits `/sessions/N` from a path.
    fn addressee<'a>(&self, path: &'a str) -> (Session, &'a str) {
        let named = path.strip_prefix("/sessions/").and_then(|rest| {
            let (number, path) = rest.split_at(rest.find('/')?);
            Some((
                number.parse().ok().filter(|number| (1..=self.state().sessions.len() as u32).contains(number))?,
                path,
            ))
        });
        let (number, path) = named.unwrap_or((1, path));
        (self.session(number), path)
    }
}

impl Session {
    async fn answer_tool(&self, route: &str, request: &Request<Bytes>) -> Answered {
        let key = request
            .headers()
            .get(const { HeaderName::from_static("idempotency-key") })
            .and_then(|key| key.to_str().ok());
        let answer = match (route.split_once('/'), key) {
            (None, key) => self.run_tool(route, json_or_text(request.body()), key).await,
            (Some((tool, "start")), key) => self.start_local_tool(tool, json_or_text(request.body()), key).await,
            (Some((_, "finish")), _) => match self.finish_local_tool(request.body()).await {
                Some(answer) => answer,
                None => return Ok(refuse(400, "Finishing needs the `ticket` that starting gave, and `ok`.")),
            },
            (Some((tool, "settle")), Some(key)) => self.settle(tool, key).await,
            (Some((_, "settle")), None) => return Ok(refuse(400, "Settling needs an Idempotency-Key.")),
            _ => return Ok(refuse(404, "A tool is at /tools/NAME.")),
        };
        self.send_tool_answer(answer).await
    }

    pub(crate) async fn send_tool_answer(&self, answer: ToolAnswer) -> Answered {
        match answer {
            ToolAnswer::Result(result) => Ok(json_response(200, result)),
            ToolAnswer::Failed { status, message, fatal } => {
                Ok(json_response(status, json!({"error": message, "effect": "none", "fatal": fatal}).to_string()))
            }
            ToolAnswer::Garbled => Ok(json_response(502, json!({"error": GATEWAY_ERROR}).to_string())),
            ToolAnswer::Lost => Err(Reset),
            ToolAnswer::Hangs => self.stall().await,
        }
    }
}

pub(crate) fn json_or_text(body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into())
}

pub(crate) fn json_response(status: u16, body: impl Into<Bytes>) -> Response<Body> {
    let response =
        Response::builder().status(status).header(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response.body(Either::Left(Full::new(body.into()))).expect("the status and header are ours")
}

/// An error of the lab's own, in an envelope that every provider SDK shows to its user.
pub(crate) fn refuse(status: u16, message: &str) -> Response<Body> {
    json_response(
        status,
        json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}}).to_string(),
    )
}
