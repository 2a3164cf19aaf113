//! `POST /sessions/refresh`: lets an operator, or a session itself, ask for a respawn.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::header::{ALLOW, AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tokio::io::{AsyncRead, AsyncWrite};

use super::driver::Sentinel;
use super::guard::{Order, Refusal};
use super::seam::{Records, SessionName, Sessions};

const BODY_BYTES_MAX: usize = 1 << 20;
const CONNECTION_TIME_MAX: Duration = Duration::from_secs(10);

type Reply = Response<Full<Bytes>>;

/// The HTTP face of a running [`Sentinel`].
pub struct RefreshRoute<'a, S, R> {
    sentinel: &'a Sentinel<S, R>,
    token: &'a str,
}

/// An unknown field is refused: a misspelt `fresh` would otherwise resume the wedge.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Refresh {
    session_name: SessionName,
    follow_up_prompt: Option<String>,
    reason: Option<String>,
    #[serde(default)]
    fresh: bool,
}

impl<'a, S: Sessions, R: Records> RefreshRoute<'a, S, R> {
    /// Callers must present `token` as a bearer token.
    pub fn new(sentinel: &'a Sentinel<S, R>, token: &'a str) -> Self {
        Self { sentinel, token }
    }

    /// Answers one request on a connection of any kind, within 10 seconds.
    pub async fn serve(&self, mut connection: impl AsyncRead + AsyncWrite + Unpin) {
        let service = service_fn(|request| async { Ok::<_, Infallible>(self.handle(request).await) });
        let exchange = async {
            let mut http = http1::Builder::new();
            http.auto_date_header(false).keep_alive(false).half_close(true);
            // A broken connection is the caller's to notice.
            let _ = http.serve_connection(TokioIo::new(&mut connection), service).await;
            // Closing on unread bytes resets the connection, and the caller would never see its 413.
            tokio::io::copy(&mut connection, &mut tokio::io::sink()).await
        };
        let _ = tokio::time::timeout(CONNECTION_TIME_MAX, exchange).await;
    }

    async fn handle(&self, request: Request<Incoming>) -> Reply {
        if !self.is_authorized(&request) {
            let reply = error(StatusCode::UNAUTHORIZED, "a valid bearer token is needed");
            return with(reply, WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if request.uri().path() != "/sessions/refresh" {
            return error(StatusCode::NOT_FOUND, "the only route is POST /sessions/refresh");
        }
        if request.method() != Method::POST {
            return with(error(StatusCode::METHOD_NOT_ALLOWED, "use POST"), ALLOW, HeaderValue::from_static("POST"));
        }
        match Limited::new(request.into_body(), BODY_BYTES_MAX).collect().await {
            Ok(body) => match parse(&body.to_bytes()) {
                Ok(refresh) => self.admit(refresh),
                Err(cause) => error(StatusCode::BAD_REQUEST, cause),
            },
            Err(cause) if cause.is::<LengthLimitError>() => {
                error(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 1 MiB")
            }
            Err(cause) => error(StatusCode::BAD_REQUEST, cause),
        }
    }

    fn is_authorized(&self, request: &Request<Incoming>) -> bool {
        let credentials = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        credentials.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer")
                && bool::from(token.trim_start().as_bytes().ct_eq(self.token.as_bytes()))
        })
    }

    fn admit(&self, Refresh { session_name, follow_up_prompt, reason, fresh }: Refresh) -> Reply {
        let Err(refusal) = self.sentinel.order(&session_name, Order { fresh, follow_up: follow_up_prompt, reason })
        else {
            return reply(StatusCode::ACCEPTED, &json!({ "sessionName": session_name, "fresh": fresh }));
        };
        match refusal {
            Refusal::Unknown => error(StatusCode::NOT_FOUND, refusal),
            Refusal::InProgress => error(StatusCode::CONFLICT, refusal),
            Refusal::TooMany { retry_after } => {
                with(error(StatusCode::TOO_MANY_REQUESTS, refusal), RETRY_AFTER, (retry_after.as_secs() + 1).into())
            }
            Refusal::Closed | Refusal::Unrecorded(_) => error(StatusCode::SERVICE_UNAVAILABLE, refusal),
        }
    }
}

fn parse(body: &[u8]) -> Result<Refresh, String> {
    // serde would also fill a struct from an array.
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err("the body must be a JSON object".into());
    }
    let refresh: Refresh = serde_json::from_slice(body).map_err(|cause| cause.to_string())?;
    // A terminal would take these for keys, such as Ctrl-C or the end of a paste.
    let is_key = |c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t');
    if refresh.follow_up_prompt.as_ref().is_some_and(|prompt| prompt.contains(is_key)) {
        return Err("followUpPrompt must not hold control characters".into());
    }
    Ok(refresh)
}

fn reply(status: StatusCode, body: &Value) -> Reply {
    let mut reply = Response::new(body.to_string().into());
    *reply.status_mut() = status;
    with(reply, CONTENT_TYPE, HeaderValue::from_static("application/json"))
}

fn error(status: StatusCode, cause: impl ToString) -> Reply {
    reply(status, &json!({ "error": cause.to_string() }))
}

fn with(mut reply: Reply, name: HeaderName, value: HeaderValue) -> Reply {
    reply.headers_mut().insert(name, value);
    reply
}
