//! A server that gives canned answers over in-memory pipes, and keeps what it was sent.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use redloop_harness::{Agent, BoxFuture, Connector, Endpoint, Io, Model, Protocol};
use serde_json::{Value, json};

#[derive(Clone, Default)]
pub(crate) struct Server {
    answers: Arc<Mutex<VecDeque<hyper::Response<String>>>>,
    requests: Arc<Mutex<Vec<hyper::Request<Value>>>>,
    connections: Arc<AtomicUsize>,
}

impl Server {
    pub(crate) fn answering<T: ToString>(bodies: impl IntoIterator<Item = T>) -> Self {
        let server = Self::default();
        bodies.into_iter().for_each(|body| server.then(hyper::Response::new(body.to_string())));
        server
    }

    pub(crate) fn then(&self, answer: hyper::Response<String>) {
        self.answers.lock().unwrap().push_back(answer);
    }

    pub(crate) fn requests(&self) -> Vec<hyper::Request<Value>> {
        self.requests.lock().unwrap().clone()
    }

    pub(crate) fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }

    pub(crate) fn endpoint(&self) -> Endpoint {
        Endpoint::new("http://provider/prefix/", Arc::new(self.clone())).unwrap()
    }

    /// An agent that does not stream.
    pub(crate) fn agent(&self, protocol: Protocol) -> Agent {
        let mut model = Model::new(self.endpoint(), protocol, "large", "secret").unwrap();
        model.stream = false;
        Agent::new(model, Arc::new(|| SystemTime::UNIX_EPOCH))
    }

    pub(crate) async fn serve(self, stream: impl Io + 'static) {
        let service = service_fn(|request| self.answer(request));
        let _ = hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
    }

    async fn answer(&self, request: hyper::Request<Incoming>) -> Result<hyper::Response<String>, Infallible> {
        let (head, body) = request.into_parts();
        let body = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap();
        self.requests.lock().unwrap().push(hyper::Request::from_parts(head, body));
        Ok(self.answers.lock().unwrap().pop_front().expect("one request too many"))
    }
}

impl Connector for Server {
    fn connect<'a>(&'a self, _host: &'a str, _port: u16) -> BoxFuture<'a, io::Result<Box<dyn Io>>> {
        let (near, far) = tokio::io::duplex(4096);
        self.connections.fetch_add(1, Ordering::Relaxed);
        tokio::spawn(self.clone().serve(far));
        Box::pin(async { Ok(Box::new(near) as Box<dyn Io>) })
    }
}

pub(crate) fn says(text: &str) -> Value {
    json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})
}

pub(crate) fn calls(id: &str, tool: &str, arguments: &str) -> Value {
    let call = json!({"id": id, "function": {"name": tool, "arguments": arguments}});
    json!({"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]})
}

pub(crate) fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}
