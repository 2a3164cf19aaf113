//! Each limit at its exact edge.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use redloop_harness::{
    CancellationToken, Ceilings, Conversation, Effect, Meter, Outcome, Protocol, Spend, StopReason, Tool,
};
use serde_json::Value;
use tokio::time::Instant;

use crate::server::{Server, calls, says};
use crate::turns::send;

/// Fails once, with this `Retry-After`, and then answers.
fn overloaded(retry_after: &str) -> Server {
    let server = Server::default();
    server.then(hyper::Response::builder().status(529).header("retry-after", retry_after).body(String::new()).unwrap());
    server.then(hyper::Response::new(says("Hello").to_string()));
    server
}

#[tokio::test(start_paused = true)]
async fn the_longest_wait_is_waited_for_and_no_longer_one() {
    for (wait, requests) in [("120", 2), ("120.001", 1)] {
        let server = overloaded(wait);
        send(server.agent(Protocol::Chat)).await;
        assert_eq!(server.requests().len(), requests, "{wait}");
    }
}

#[tokio::test(start_paused = true)]
async fn conversations_spread_their_retries_over_a_quarter_of_the_back_off() {
    let mut waits = BTreeSet::new();
    for id in 0..40 {
        let (agent, started) = (overloaded("0").agent(Protocol::Chat), Instant::now());
        let _ = agent.send(&mut Conversation::new(id.to_string()), "Go", &CancellationToken::new()).await;
        waits.insert(started.elapsed().as_millis());
    }
    assert!((375..400).contains(waits.first().unwrap()) && (475..=500).contains(waits.last().unwrap()), "{waits:?}");
}

#[tokio::test(start_paused = true)]
async fn a_result_is_cut_only_past_the_limit() {
    for (limit, sent) in [(6, "\"éé\""), (5, "\"éé\n[truncated]"), (4, "\"é\n[truncated]")] {
        let server = Server::answering([calls("a", "accents", "{}"), says("Done")]);
        let mut agent = server.agent(Protocol::Chat);
        agent.tools.register(Tool::typed("accents", "", Effect::Reads, |_: Value, _| async { Ok("éé") })).unwrap();
        agent.limits.max_result_bytes = limit;
        send(agent).await;
        assert_eq!(server.requests()[1].body()["messages"][2]["content"], sent);
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_runs_only_if_its_arguments_nest_no_deeper_than_the_limit() {
    for (levels, told) in [(127, "\"ran\""), (128, "recursion limit"), (100_000, "recursion limit")] {
        let arguments = format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels));
        let server = Server::answering([calls("a", "deep", &arguments), says("Done")]);
        let mut agent = server.agent(Protocol::Chat);
        agent.tools.register(Tool::typed("deep", "", Effect::Reads, |_: Value, _| async { Ok("ran") })).unwrap();
        send(agent).await;
        let result = server.requests()[1].body()["messages"][2]["content"].clone();
        assert!(result.as_str().unwrap().contains(told), "{levels}: {result}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_request_is_sent_only_if_its_bytes_and_longest_reply_fit_the_ceiling() {
    let under = async |tokens| {
        let server = Server::answering([says("Hello")]);
        let mut agent = server.agent(Protocol::Chat);
        agent.meter = Arc::new(Meter::new(Ceilings { tokens, ..Ceilings::default() }));
        (send(agent).await, server.requests())
    };
    let largest = under(None).await.1[0].body().to_string().len() as u64 + 4096;
    assert_eq!(under(Some(largest)).await.0, Outcome::Completed("Hello".into()));
    let (outcome, requests) = under(Some(largest - 1)).await;
    assert_eq!((outcome, requests.len()), (StopReason::TokenCeiling.into(), 0));
}

#[tokio::test(start_paused = true)]
async fn a_turn_with_no_time_costs_nothing() {
    let mut agent = Server::default().agent(Protocol::Chat);
    agent.limits.max_time = Some(Duration::ZERO);
    assert_eq!(send(agent.clone()).await, StopReason::TimeCeiling.into());
    assert_eq!(agent.meter.spend(), Spend::default());
}
