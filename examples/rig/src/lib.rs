//! A refund agent on rig's own loop. It knows nothing of redloop: its HTTP client and its refund service are arguments.

use std::time::Duration;

use rig_agent::AgentBuilder;
use rig_core::providers::openai::OpenAI;
use rig_core::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use serde_json::{Value, json};

/// Works on `request` until the model has an answer.
pub async fn settle<Refund, Refunded>(provider: OpenAI, refund: Refund, request: &str) -> Result<String, String>
where
    Refund: Fn(Value) -> Refunded + Send + Sync + 'static,
    Refunded: Future<Output = Result<Value, String>> + Send + 'static,
{
    let parameters = json!({
        "type": "object",
        "properties": {"order": {"type": "string"}, "amount": {"type": "integer", "minimum": 1}},
        "required": ["order", "amount"],
    });
    let name = "refund".try_into().map_err(|_| "the tool's name is not valid")?;
    let tool = DynamicTool::new(name, "Refunds an order, in cents.", parameters, move |arguments| {
        let refunded = refund(arguments);
        Box::pin(async { refunded.await.map(ToolOutput::json).map_err(ToolExecutionError::other) })
    });
    let agent = AgentBuilder::new(provider.chat("gpt-5.2")).default_max_turns(10).dynamic_tool(tool).build();
    let response = tokio::time::timeout(Duration::from_secs(300), agent.prompt(request)).await;
    Ok(response.map_err(|_| "timed out")?.map_err(|error| error.to_string())?.output())
}
