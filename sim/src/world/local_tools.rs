//! Tools whose bodies run inside the agent. A wrapper reports each side of the body, and the world may fail either.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Session;
use super::tools::ToolAnswer;
use crate::trace::ToolEnd;

#[derive(Deserialize)]
struct Finished {
    ticket: u64,
    /// The body returned, and so had its effect.
    ok: bool,
}

impl Session {
    /// The body may run only if this gives a ticket.
    pub(super) async fn start_local_tool(&self, tool: &str, arguments: Value, key: Option<&str>) -> ToolAnswer {
        let begun = self.begin_tool(tool, arguments, key);
        if let Err(answer) = begun.lead_up().await {
            return answer;
        }
        let mut state = self.world.state();
        state.tickets += 1;
        let ticket = state.tickets;
        state.local_tools.insert(ticket, begun);
        ToolAnswer::Result(json!({"ticket": ticket}).to_string().into())
    }

    /// The answer has a `result` if a fault replaces the body's own.
    pub(super) async fn finish_local_tool(&self, body: &[u8]) -> Option<ToolAnswer> {
        let Finished { ticket, ok } = serde_json::from_slice(body).ok()?;
        let begun = self.world.state().local_tools.remove(&ticket)?;
        let go_on = |body: Value| ToolAnswer::Result(body.to_string().into());
        if !ok {
            return Some(begun.abort(ToolEnd::Unanswered, go_on(json!({}))).await);
        }
        Some(match begun.commit().await {
            ToolAnswer::Result(_) => go_on(begun.faulty_result().map_or(json!({}), |result| json!({"result": result}))),
            answer => answer,
        })
    }
}
