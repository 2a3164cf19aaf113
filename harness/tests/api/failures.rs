use std::time::Duration;

use redloop_harness::FailureKind::{BadKey, Misconfigured, Policy, Quota, Rejected, Unavailable};
use redloop_harness::{Protocol, ProviderFailure};
use serde_json::json;

use crate::server::Server;
use crate::turns::send;

async fn failure_for(answer: hyper::http::response::Builder, body: impl ToString) -> ProviderFailure {
    let server = Server::default();
    server.then(answer.body(body.to_string()).unwrap());
    let mut agent = server.agent(Protocol::Chat);
    agent.retry.retries = 0;
    send(agent).await.provider_failure().cloned().unwrap()
}

#[tokio::test(start_paused = true)]
async fn status_type_and_code_decide_the_kind() {
    let table = [
        (200, json!({"type": "invalid_request_error"}), Rejected),
        (200, json!({"type": "overloaded_error"}), Unavailable),
        (301, json!({}), Misconfigured),
        (400, json!({"code": "invalid_prompt"}), Policy),
        (400, json!({"code": 400}), Rejected),
        (402, json!({}), Quota),
        (403, json!({}), BadKey),
        (404, json!({"type": "invalid_request_error"}), Misconfigured),
        (409, json!({}), Unavailable),
        (413, json!({}), Rejected),
        (429, json!({"type": "rate_limit_error"}), Unavailable),
        (429, json!({"details": {"error_code": "enforced_spend_limit_reached"}}), Quota),
    ];
    for (status, mut error, kind) in table {
        error["message"] = "Overloaded, by policy, over quota".into();
        let failure = failure_for(hyper::Response::builder().status(status), json!({"error": error})).await;
        assert_eq!(
            (failure.kind, failure.status, &*failure.message),
            (kind, Some(status), "Overloaded, by policy, over quota")
        );
        assert_eq!(kind.rejects_conversation(), [Rejected, Policy].contains(&kind));
    }
}

#[tokio::test(start_paused = true)]
async fn a_proxys_page_becomes_a_short_message() {
    let failure = failure_for(hyper::Response::builder().status(502), "é".repeat(9000)).await;
    assert_eq!((failure.kind, failure.message), (Unavailable, "é".repeat(2000)));
}

#[tokio::test(start_paused = true)]
async fn only_a_valid_wait_is_read() {
    let table = [
        ("retry-after", "1.5", Some(1500)),
        ("retry-after-ms", "250", Some(250)),
        ("retry-after", "Thu, 01 Jan 1970 00:00:30 GMT", Some(30_000)),
        ("retry-after", "-1", None),
        ("retry-after", "NaN", None),
        ("retry-after", "1e400", None),
        ("retry-after", "soon", None),
    ];
    for (name, value, milliseconds) in table {
        let failure = failure_for(hyper::Response::builder().status(429).header(name, value), "").await;
        assert_eq!(failure.retry_after, milliseconds.map(Duration::from_millis), "{value}");
    }
}
