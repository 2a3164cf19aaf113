//! The exchanges of `tool-budget` with nothing but hyper and serde_json: no agent, no validation, no trace.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

const REPLY: &str = r#"{"id":"chatcmpl-0123456789abcdef","object":"chat.completion","created":1798761600,"model":"primary",
"choices":[{"index":0,"finish_reason":"tool_calls","message":{"role":"assistant","content":null,"tool_calls":[{"id":
"call_0123456789abcdef","type":"function","function":{"name":"lookup","arguments":"{\"order\":\"A-4711\",\"amount\":1250}"}}]}}],
"usage":{"prompt_tokens":40,"completion_tokens":10,"total_tokens":50}}"#;

pub(crate) fn run() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        let (near, far) = tokio::io::duplex(256 << 10);
        let server = hyper::server::conn::http1::Builder::new().auto_date_header(false).clone();
        tokio::spawn(server.serve_connection(TokioIo::new(far), service_fn(answer)));
        let (mut client, driver) = hyper::client::conn::http1::handshake(TokioIo::new(near)).await.unwrap();
        tokio::spawn(driver);
        let mut post = async |path: &str, body: String| -> Value {
            client.ready().await.unwrap();
            let response = client.send_request(Request::post(path).body(Full::<Bytes>::from(body)).unwrap()).await;
            serde_json::from_slice(&response.unwrap().collect().await.unwrap().to_bytes()).unwrap()
        };
        let mut request = json!({"model": "primary", "messages": [{"role": "user", "content": "Use your tools."}]});
        for round in 0..11 {
            let message = post("/v1/chat/completions", request.to_string()).await["choices"][0]["message"].take();
            if round < 10 {
                let call = &message["tool_calls"][0];
                let result = post("/tools/lookup", call["function"]["arguments"].as_str().unwrap().into()).await;
                let result = json!({"role": "tool", "tool_call_id": call["id"], "content": result.to_string()});
                request["messages"].as_array_mut().unwrap().extend([message, result]);
            }
        }
    });
}

async fn answer(request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    let is_tool = request.uri().path().starts_with("/tools");
    serde_json::from_slice::<IgnoredAny>(&request.collect().await.unwrap().to_bytes()).unwrap();
    let (millis, body) = if is_tool { (100, r#"{"status":"ok","receipt":"03874d4b"}"#) } else { (1000, REPLY) };
    tokio::time::sleep(Duration::from_millis(millis)).await;
    Ok(Response::new(body.into()))
}
