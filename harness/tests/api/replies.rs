//! Replies that real providers give and the simulated one does not.

use redloop_harness::{CancellationToken, Conversation, FailureKind, Outcome, Protocol, StopReason};
use serde_json::{Value, json};

use crate::server::{Server, calls, events, says};
use crate::turns::send;

#[tokio::test(start_paused = true)]
async fn a_refusal_keeps_its_words() {
    let details = json!({"explanation": "No."});
    for (protocol, reply, words) in [
        (Protocol::Chat, json!({"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]}), "No."),
        (Protocol::Chat, json!({"choices": [{"message": {}, "finish_reason": "content_filter"}]}), "content_filter"),
        (Protocol::Messages, json!({"content": [], "stop_reason": "refusal", "stop_details": details}), "No."),
    ] {
        let Outcome::Refused(failure) = send(Server::answering([reply]).agent(protocol)).await else {
            panic!("{words}")
        };
        assert_eq!((failure.kind, failure.status, &*failure.message), (FailureKind::Policy, Some(200), words));
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_text_of_a_reply_at_the_output_limit_is_kept() {
    let mut cut = calls("a", "refund", "{}");
    cut["choices"][0]["message"]["content"] = "First,".into();
    cut["choices"][0]["finish_reason"] = "length".into();
    let server = Server::answering([cut, says("Done")]);
    let (agent, mut conversation, cancel) =
        (server.agent(Protocol::Chat), Conversation::new("c"), CancellationToken::new());
    let partial = Outcome::Partial { reason: StopReason::OutputLimit, text: "First,".into() };
    assert_eq!(agent.send(&mut conversation, "Go", &cancel).await.outcome, partial);
    let _ = agent.send(&mut conversation, "Go on", &cancel).await;
    assert_eq!(server.requests()[1].body()["messages"][1], json!({"role": "assistant", "content": "First,"}));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_no_provider_would_take_back_is_mended() {
    for (id, tool, arguments) in [("", "a.b", "{}"), (&"a".repeat(41), "", "[]"), ("a:0", "é", r#"{"a":"\ud83d"}"#)] {
        let server = Server::answering([calls(id, tool, arguments), says("Done")]);
        send(server.agent(Protocol::Chat)).await;
        let function = json!({"name": "unknown_tool", "arguments": "{}"});
        let mended = json!({"type": "function", "id": "call_renamed_0", "function": function});
        let sent = server.requests()[1].body()["messages"][1].clone();
        assert_eq!(sent, json!({"role": "assistant", "content": Value::Null, "tool_calls": [mended]}));
        assert_eq!(server.requests()[1].body()["messages"][2]["content"], "Error: there is no such tool");
    }
}

#[tokio::test(start_paused = true)]
async fn usage_before_a_cut_is_an_estimate_with_the_input_that_was_seen() {
    for (protocol, event) in [
        (Protocol::Chat, json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 1}})),
        (
            Protocol::Messages,
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}}),
        ),
    ] {
        let mut agent = Server::answering([events(&[event])]).agent(protocol);
        (agent.model.stream, agent.retry.retries) = (true, 0);
        send(agent.clone()).await;
        let spend = agent.meter.spend();
        assert_eq!((spend.input_tokens, spend.output_tokens, spend.estimated_calls), (9, 4096, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_connection_that_the_server_has_closed_is_not_used_again() {
    let server = Server::default();
    for _ in 0..2 {
        server.then(hyper::Response::builder().header("connection", "close").body(says("Hello").to_string()).unwrap());
    }
    let agent = server.agent(Protocol::Chat);
    send(agent.clone()).await;
    assert_eq!(send(agent.clone()).await, Outcome::Completed("Hello".into()));
    assert_eq!((server.connections(), agent.meter.spend().model_calls), (2, 2));
}
