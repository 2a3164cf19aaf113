//! The simulated tools over MCP's streamable HTTP, with the same faults and the same ledger.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use http_body_util::{BodyExt, Either, Full};
use hyper::{Request, Response};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};

use super::Session;
use super::server::{Answered, Reset};
use super::tools::{GATEWAY_ERROR, ToolAnswer};

/// Answers one request.
#[derive(Clone)]
struct Server {
    session: Session,
    /// The reply is to be lost, which MCP has no word for.
    is_lost: Arc<AtomicBool>,
}

impl Session {
    pub(super) async fn answer_mcp(&self, request: Request<Bytes>) -> Answered {
        let server = Server { session: self.clone(), is_lost: Arc::default() };
        let is_lost = server.is_lost.clone();
        // With no MCP session, a warm worker's client outlives the world that it first met.
        let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
        let config = config.with_allowed_hosts(["127.0.0.1", "localhost", "tools"]);
        let service =
            StreamableHttpService::new(move || Ok(server.clone()), Arc::new(NeverSessionManager::default()), config);
        let (head, body) = service.handle(request.map(Full::new)).await.into_parts();
        let Ok(body) = body.collect().await;
        if is_lost.load(Ordering::Relaxed) {
            return Err(Reset);
        }
        Ok(Response::from_parts(head, Either::Left(Full::new(body.to_bytes()))))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let world = self.session.world();
        let offer = |name: &str, reads_only: bool, parameters: Option<&Value>| {
            let schema = parameters.cloned().unwrap_or_else(|| usual_parameters(reads_only));
            let mut tool = Tool::new(
                name.to_owned(),
                format!("The {name} service."),
                schema.as_object().cloned().unwrap_or_default(),
            );
            tool.annotations = Some(ToolAnnotations::new().read_only(reads_only));
            tool
        };
        let tools = match &world.scenario().tools[..] {
            [] => vec![offer("refund", false, None)],
            listed => listed.iter().map(|tool| offer(&tool.name, tool.reads_only, tool.parameters.as_ref())).collect(),
        };
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(call.arguments.unwrap_or_default());
        let result = match self.session.run_tool(&call.name, arguments, None).await {
            ToolAnswer::Result(result) => {
                CallToolResult::success(vec![ContentBlock::text(String::from_utf8_lossy(&result))])
            }
            ToolAnswer::Failed { message, fatal, .. } => {
                let error = json!({"error": message, "effect": "none", "fatal": fatal});
                CallToolResult::error(vec![ContentBlock::text(error.to_string())])
            }
            ToolAnswer::Garbled => CallToolResult::error(vec![ContentBlock::text(GATEWAY_ERROR)]),
            ToolAnswer::Lost => {
                self.is_lost.store(true, Ordering::Relaxed);
                CallToolResult::error(Vec::new())
            }
            ToolAnswer::Hangs => self.session.stall().await,
        };
        Ok(result.into())
    }
}

fn usual_parameters(reads_only: bool) -> Value {
    let (order, amount) = (json!({"type": "string"}), json!({"type": "integer", "minimum": 1}));
    if reads_only {
        json!({"type": "object", "properties": {"order": order}, "required": ["order"]})
    } else {
        json!({"type": "object", "properties": {"order": order, "amount": amount}, "required": ["order", "amount"]})
    }
}
