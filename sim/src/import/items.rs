//! Reads the messages of any of the three protocols, whose shapes never clash.
//!
//! The provider's codecs will not do: they refuse real signatures and ids, and the broken histories that are the
//! incident.

use serde_json::Value;

use crate::wire::{Message, PastCall};

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// A string, or the text among a list of parts.
fn text(content: &Value) -> String {
    let parts = list(content).iter().filter_map(|part| part["text"].as_str());
    Vec::from_iter(content.as_str().into_iter().chain(parts)).join("\n")
}

pub(super) fn system(request: &Value) -> String {
    text(&request["system"]) + &text(&request["instructions"])
}

/// Adds what a message, an item or a block says to `messages`.
pub(super) fn read(item: &Value, messages: &mut Vec<Message<'static>>) {
    let result = |id: &str, content: &str| Message::ToolResult {
        call_id: string(&item[id]).into(),
        text: text(&item[content]).into(),
        is_error: item["is_error"] == true || item["status"] == "failed",
    };
    let call = |id: &str, named: &Value, arguments: String| {
        Some(PastCall {
            id: string(&item[id]).into(),
            name: string(&named["name"]).into(),
            arguments: arguments.into(),
        })
    };
    match (item["role"].as_str(), item["type"].as_str()) {
        (Some("system" | "developer"), _) => messages.push(Message::System(text(&item["content"]).into())),
        (Some("tool"), _) => messages.push(result("tool_call_id", "content")),
        (Some("user"), _) => {
            let blocks = list(&item["content"]);
            blocks.iter().for_each(|block| read(block, messages));
            // The provider takes each text block of Messages as a message, and the model looks at the latest.
            let latest = blocks.iter().rev().find_map(|block| block["text"].as_str());
            messages.extend(item["content"].as_str().or(latest).map(|text| Message::User(text.to_owned().into())));
        }
        (Some("assistant"), _) => {
            say(messages, &text(&item["content"]), None);
            list(&item["content"]).iter().chain(list(&item["tool_calls"])).for_each(|inner| read(inner, messages));
        }
        (_, Some("tool_result")) => messages.push(result("tool_use_id", "content")),
        (_, Some("function_call_output")) => messages.push(result("call_id", "output")),
        (_, Some("tool_use")) => say(messages, "", call("id", item, item["input"].to_string())),
        (_, Some("function_call")) => say(messages, "", call("call_id", item, string(&item["arguments"]))),
        (_, Some("function")) => {
            say(messages, "", call("id", &item["function"], string(&item["function"]["arguments"])))
        }
        (_, Some("item_reference")) => say(messages, "", None),
        _ => {}
    }
}

/// Neighbouring items of the model are one reply.
fn say(messages: &mut Vec<Message<'static>>, said: &str, call: Option<PastCall<'static>>) {
    if let Some(Message::Assistant { text, calls }) = messages.last_mut() {
        text.to_mut().push_str(said);
        calls.extend(call);
    } else {
        messages.push(Message::Assistant { text: said.to_owned().into(), calls: Vec::from_iter(call) });
    }
}
