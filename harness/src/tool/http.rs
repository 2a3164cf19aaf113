//! Tools that are HTTP services.

use bytes::Bytes;
use futures_util::future::BoxFuture;
use hyper::HeaderMap;
use hyper::header::HeaderName;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Handler, Settlement, ToolError};
use crate::Endpoint;
use crate::net::NetError;

/// Calls `POST {root}/tools/NAME` with an `Idempotency-Key`, and asks `{root}/tools/NAME/settle` about a lost call.
pub struct HttpTool {
    endpoint: Endpoint,
    path: String,
}

#[derive(Deserialize)]
struct Settled<'a> {
    effect: String,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
}

impl HttpTool {
    /// The tool `name` of the service at `endpoint`.
    pub fn new(endpoint: Endpoint, name: &str) -> Self {
        Self { endpoint, path: format!("/tools/{name}") }
    }

    async fn post(&self, path: &str, json: String, key: &str) -> Result<Bytes, ToolError> {
        let mut headers = HeaderMap::new();
        headers
            .insert(const { HeaderName::from_static("idempotency-key") }, key.parse().map_err(ToolError::no_effect)?);
        let response = self.endpoint.post(path, headers, json.into()).await?;
        let status = response.status;
        let body = response.whole().await?;
        if status == 200 { Ok(body) } else { Err(service_error(status, &body)) }
    }
}

impl Handler for HttpTool {
    fn call<'a>(&'a self, arguments: String, key: &'a str) -> BoxFuture<'a, Result<String, ToolError>> {
        Box::pin(async move { Ok(String::from_utf8_lossy(&self.post(&self.path, arguments, key).await?).into_owned()) })
    }

    fn settle<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Option<Settlement>> {
        Box::pin(async move {
            let body = self.post(&format!("{}/settle", self.path), "{}".to_owned(), key).await.ok()?;
            let settled: Settled = serde_json::from_slice(&body).ok()?;
            match settled.effect.as_str() {
                "committed" => Some(Settlement::Committed(settled.result.unwrap_or(RawValue::NULL).get().to_owned())),
                "none" => Some(Settlement::NoEffect),
                _ => None,
            }
        })
    }
}

fn service_error(status: u16, body: &[u8]) -> ToolError {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    ToolError {
        message: json["error"].as_str().map_or_else(|| format!("the tool answered HTTP {status}"), str::to_owned),
        verified_no_effect: json["effect"] == "none",
        fatal: json["fatal"] == true,
    }
}

impl From<NetError> for ToolError {
    fn from(error: NetError) -> Self {
        match error {
            NetError::Unsent(_) => Self::no_effect(error),
            NetError::Broken(_) => Self::unknown_effect(error),
        }
    }
}
