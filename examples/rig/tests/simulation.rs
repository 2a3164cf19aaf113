//! The agent under redloop's suite for any agent, in virtual time.

use std::process::ExitCode;

use bytes::Bytes;
use futures_util::TryStreamExt;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::{Request, Response};
use redloop_sim::{Accepted, Catalogue, Gate, Lab, Session, Subject, Turn};
use rig_core::http_client::{Error, HttpClientExt, LazyBody, MultipartForm, Result, StreamingResponse};
use rig_core::providers::openai::OpenAIConfig;

fn main() -> ExitCode {
    let lab = Lab::new(Subject::from_fn(take_turn));
    let accepted = Accepted::read("redloop.toml".as_ref(), lab.invariants()).unwrap_or_else(|error| panic!("{error}"));
    Gate::new(lab.accepting(accepted), Catalogue::for_any_agent()).seeds(20).main()
}

async fn take_turn(turn: Turn) -> std::result::Result<String, String> {
    let session = turn.session.clone();
    let provider =
        OpenAIConfig::new("any key").with_base_url(session.provider_url() + "/v1").connect(Wire(session.clone()));
    let refund = move |arguments| {
        let session = session.clone();
        async move { session.call_tool("refund", &arguments, None).await.map_err(|error| error.to_string()) }
    };
    let settled = redloop_example_rig::settle(provider, refund, turn.prompt());
    turn.cancel.run_until_cancelled(settled).await.ok_or("cancelled")?
}

/// Carries rig's requests into the world.
struct Wire(Session);

async fn exchange(session: Session, request: Request<Bytes>) -> Result<Response<Incoming>> {
    let response = session.send(request).await.map_err(Error::instance)?;
    if response.status().is_success() {
        return Ok(response);
    }
    let (head, body) = response.into_parts();
    let body = body.collect().await.map_err(Error::instance)?.to_bytes();
    Err(Error::non_success_with_details(head.status, head.headers, String::from_utf8_lossy(&body).into()))
}

impl HttpClientExt for Wire {
    fn send<T, U>(&self, request: Request<T>) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static
    where
        T: Into<Bytes>,
        U: From<Bytes> + Send + 'static,
    {
        let response = exchange(self.0.clone(), request.map(Into::into));
        let read = |body: Incoming| async { Ok(body.collect().await.map_err(Error::instance)?.to_bytes().into()) };
        async move { Ok(response.await?.map(|body| Box::pin(read(body)) as LazyBody<U>)) }
    }

    fn send_streaming<T: Into<Bytes>>(
        &self,
        request: Request<T>,
    ) -> impl Future<Output = Result<StreamingResponse>> + Send {
        let response = exchange(self.0.clone(), request.map(Into::into));
        async { Ok(response.await?.map(|body| Box::pin(body.into_data_stream().map_err(Error::instance)) as _)) }
    }

    fn send_multipart<U>(
        &self,
        _: Request<MultipartForm>,
    ) -> impl Future<Output = Result<Response<LazyBody<U>>>> + Send + 'static
    where
        U: From<Bytes> + Send + 'static,
    {
        std::future::ready(Err(Error::instance(std::io::Error::other("the world takes no uploads"))))
    }
}
