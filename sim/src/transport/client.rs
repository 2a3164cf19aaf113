//! A minimal HTTP client into the world, for in-process agents whose own client takes no connector.

use std::io;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::Value;

use crate::world::Session;
use crate::world::server::json_or_text;

/// Why a tool gave no result.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    /// The tool vouches that it did nothing, so the call is safe to repeat.
    #[error("the tool failed before its effect: {0}")]
    NoEffect(String),
    /// The effect may or may not have happened.
    #[error("the tool's outcome is unknown: {0}")]
    Unknown(String),
}

impl Session {
    /// Sends a request to one of the world's URLs, on a connection of its own.
    pub async fn send(&self, request: Request<Bytes>) -> io::Result<Response<Incoming>> {
        let (mut head, body) = request.into_parts();
        let connection = self.connect(head.uri.host().unwrap_or_default()).await?;
        head.uri = head.uri.path_and_query().cloned().map(Into::into).unwrap_or_default();
        let (mut sender, driver) =
            hyper::client::conn::http1::handshake(TokioIo::new(connection)).await.map_err(io::Error::other)?;
        tokio::spawn(driver);
        sender.send_request(Request::from_parts(head, Full::new(body))).await.map_err(io::Error::other)
    }

    /// Runs a simulated tool, so that it meets tool faults and its effect enters the ledger.
    pub async fn call_tool(
        &self,
        name: &str,
        arguments: &Value,
        idempotency_key: Option<&str>,
    ) -> Result<Value, ToolError> {
        let unknown = |error: &dyn std::fmt::Display| ToolError::Unknown(error.to_string());
        let mut request = Request::post(format!("{}/tools/{name}", self.tools_url()));
        if let Some(key) = idempotency_key {
            request = request.header("idempotency-key", key);
        }
        let request =
            request.body(arguments.to_string().into()).map_err(|error| ToolError::NoEffect(error.to_string()))?;
        let (head, body) = self.send(request).await.map_err(|error| unknown(&error))?.into_parts();
        let body = json_or_text(&body.collect().await.map_err(|error| unknown(&error))?.to_bytes());
        match body["error"].as_str() {
            _ if head.status.is_success() => Ok(body),
            Some(message) if body["effect"] == "none" => Err(ToolError::NoEffect(message.to_owned())),
            _ => Err(unknown(&body)),
        }
    }
}
