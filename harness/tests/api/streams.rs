use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use redloop_harness::{Effect, Outcome, Protocol, Tool};
use serde_json::{Value, json};

use crate::server::{Server, events};
use crate::stores::seeded;
use crate::turns::send;

fn stream(deltas: impl Iterator<Item = Value>, reason: &str) -> String {
    let chunks = deltas.map(|delta| json!({"choices": [{"delta": delta}]}));
    events(&Vec::from_iter(chunks.chain([json!({"choices": [{"finish_reason": reason}]})]))) + "data: [DONE]\n\n"
}

/// One call, a character of its arguments to a chunk.
fn call_stream(arguments: &Value) -> String {
    let opening = json!({"tool_calls": [{"index": 0, "id": "a", "function": {"name": "note"}}]});
    let text = arguments.to_string();
    let pieces = text.chars().map(|piece| json!({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}));
    stream([opening].into_iter().chain(pieces), "tool_calls")
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn calls_run_by(first_reply: &str, protocol: Protocol) -> (Outcome, Vec<Value>) {
    let server = Server::answering([first_reply, &stream([json!({"content": "Done"})].into_iter(), "stop")]);
    let mut agent = server.agent(protocol);
    (agent.model.stream, agent.retry.retries) = (true, 0);
    let seen = Arc::new(Mutex::new(Vec::new()));
    let notes = seen.clone();
    let note = move |arguments: Value, _key| {
        notes.lock().unwrap().push(arguments);
        async { Ok(()) }
    };
    agent.tools.register(Tool::typed("note", "Notes", Effect::Writes, note)).unwrap();
    let outcome = send(agent).await;
    (outcome, seen.lock().unwrap().clone())
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_call_runs_only_from_a_whole_stream(text: String, amount: u32, cut: prop::sample::Index) {
        let arguments = json!({"text": text, "amount": amount});
        let whole = call_stream(&arguments);
        let done = (Outcome::Completed("Done".into()), vec![arguments]);
        prop_assert_eq!(calls_run_by(&whole.replace('\n', "\r\n"), Protocol::Chat), done);

        let (outcome, run) = calls_run_by(&whole[..whole.floor_char_boundary(cut.index(whole.len()))], Protocol::Chat);
        prop_assert!(outcome.provider_failure().is_some());
        prop_assert_eq!(run.len(), 0);
    }

    #[test]
    fn noise_is_a_failed_call(noise in "(data: |\n\n|[{}\\[\\]:,]|\"type\"|\"choices\"|\"error\"|null|\\PC){0,30}") {
        for protocol in [Protocol::Chat, Protocol::Messages] {
            prop_assert!(calls_run_by(&noise, protocol).0.provider_failure().is_some());
        }
    }
}
