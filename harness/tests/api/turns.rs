use redloop_harness::{
    Agent, CancellationToken, ConfigError, Conversation, Effect, Outcome, Protocol, Tool, TurnError,
};
use serde_json::json;

use crate::server::{Server, calls, events, says};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Double {
    number: u8,
}

fn with_double(mut agent: Agent) -> Agent {
    let double = |Double { number }, _key| async move { Ok(u16::from(number) * 2) };
    agent.tools.register(Tool::typed("double", "Doubles", Effect::Reads, double)).unwrap();
    agent
}

pub(crate) async fn send(agent: Agent) -> Outcome {
    // Spawned, since hosts need a turn to be `Send`.
    let turn = async move { agent.send(&mut Conversation::new("c"), "Go", &CancellationToken::new()).await };
    tokio::spawn(turn).await.unwrap().outcome
}

#[tokio::test(start_paused = true)]
async fn a_typed_tool_gets_its_arguments_over_one_connection() {
    let server = Server::answering([
        calls("a", "double", r#"{"number":300}"#),
        calls("b", "double", r#"{"number":21}"#),
        says("42"),
    ]);
    assert_eq!(send(with_double(server.agent(Protocol::Chat))).await, Outcome::Completed("42".into()));

    let last = &server.requests()[2];
    assert_eq!(last.uri(), "/prefix/v1/chat/completions");
    assert_eq!(last.headers()["authorization"], "Bearer secret");
    assert_eq!(last.body()["tools"][0]["function"]["parameters"]["required"], json!(["number"]));
    assert!(last.body()["messages"][2]["content"].as_str().unwrap().starts_with("Error: invalid value: integer `300`"));
    assert_eq!(last.body()["messages"][4], json!({"role": "tool", "tool_call_id": "b", "content": "42"}));
    assert_eq!(server.connections(), 1);
}

#[tokio::test(start_paused = true)]
async fn streamed_thinking_goes_back_as_issued() {
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let end =
        |reason| json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 7}});
    let usage =
        json!({"input_tokens": 1, "cache_creation_input_tokens": 2, "cache_read_input_tokens": 4, "output_tokens": 1});
    let (begin, stop) =
        (json!({"type": "message_start", "message": {"usage": usage}}), json!({"type": "message_stop"}));
    let server = Server::answering([
        events(&[
            begin.clone(),
            start(0, json!({"type": "thinking", "thinking": ""})),
            delta(0, json!({"type": "thinking_delta", "thinking": "Hm"})),
            delta(0, json!({"type": "signature_delta", "signature": "sig"})),
            start(1, json!({"type": "redacted_thinking", "data": "xyz"})),
            start(2, json!({"type": "tool_use", "id": "a", "name": "double", "input": {}})),
            delta(2, json!({"type": "input_json_delta", "partial_json": "{\"number\":2}"})),
            end("tool_use"),
            stop.clone(),
        ]),
        events(&[begin, start(0, json!({"type": "text", "text": "4"})), end("end_turn"), stop]),
    ]);
    let mut agent = with_double(server.agent(Protocol::Messages));
    agent.model.stream = true;
    assert_eq!(send(agent.clone()).await, Outcome::Completed("4".into()));

    let issued = json!([
        {"type": "thinking", "thinking": "Hm", "signature": "sig"},
        {"type": "redacted_thinking", "data": "xyz"},
        {"type": "tool_use", "id": "a", "name": "double", "input": {"number": 2}},
    ]);
    assert_eq!(server.requests()[1].body()["messages"][1]["content"], issued);
    let spend = agent.meter.spend();
    assert_eq!((spend.input_tokens, spend.output_tokens, spend.estimated_calls), (14, 14, 0));
    assert_eq!(server.connections(), 1);
}

#[test]
fn a_tool_name_must_be_valid_and_free() {
    let mut agent = with_double(Server::default().agent(Protocol::Chat));
    let mut register =
        |name: &str| agent.tools.register(Tool::typed(name, "", Effect::Reads, |(), _| async { Ok(()) }));
    assert_eq!(register("double"), Err(ConfigError::DuplicateTool("double".into())));
    for name in ["", "a.b", "é", &"a".repeat(65)] {
        assert_eq!(register(name), Err(ConfigError::ToolName(name.into())));
    }
    assert_eq!(register(&"a_-9".repeat(16)), Ok(()));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_sent_without_a_message() {
    let server = Server::default();
    let (agent, mut conversation, cancel) =
        (server.agent(Protocol::Chat), Conversation::new("c"), CancellationToken::new());
    assert_eq!(agent.send(&mut conversation, " \n", &cancel).await.outcome, Outcome::Failed(TurnError::NoMessage));
    assert_eq!(agent.resume(&mut conversation, &cancel).await.outcome, Outcome::Failed(TurnError::NoMessage));
    assert_eq!(server.connections(), 0);
}
