//! A guarded tool that is a Rust function, and so cannot be asked about a lost call.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use redloop_harness::{
    Agent, Authorizer, CancellationToken, CapabilityStore, Denial, Effect, MemoryStore, Outcome, Protocol, Tool,
    ToolError, TurnError,
};
use serde_json::{Value, json};

use crate::server::{Server, calls};
use crate::stores::{ada, once};
use crate::turns::send;

/// The model asks for a refund with these arguments, and the tool loses track of it. Returns what the tool was given.
async fn refund(arguments: &str) -> (Agent, Outcome, Vec<(Value, String)>) {
    let store = Arc::new(MemoryStore::default());
    store.grant(once("n")).await.unwrap();
    let mut agent = Server::answering([calls("a", "refund", arguments)]).agent(Protocol::Chat);
    let owners = Arc::new(BTreeMap::from([("order-1".to_owned(), ada())]));
    agent.authorizer = Some(Authorizer { principal: ada(), store, owners });
    let seen = Arc::new(Mutex::new(Vec::new()));
    let notes = seen.clone();
    let body = move |arguments: Value, key| {
        notes.lock().unwrap().push((arguments, key));
        async { Err::<(), _>(ToolError::unknown_effect("the bank did not answer")) }
    };
    let effect = Effect::MovesMoney { resource: "order".into(), amount: "amount".into() };
    agent.tools.register(Tool::typed("refund", "", effect, body)).unwrap();
    let outcome = send(agent.clone()).await;
    (agent, outcome, seen.lock().unwrap().clone())
}

#[tokio::test(start_paused = true)]
async fn an_effect_that_cannot_be_settled_stays_reserved() {
    let (agent, outcome, seen) = refund(r#"{"order": "order-1", "amount": 5}"#).await;
    let [(_, key)] = seen.try_into().unwrap();
    assert_eq!(outcome, Outcome::Failed(TurnError::EffectUnknown { tool: "refund".into(), key: key.clone() }));
    assert_eq!(agent.reconcile(&CancellationToken::new()).await, Ok(vec![key]));
}

#[tokio::test(start_paused = true)]
async fn the_tool_gets_the_fields_that_were_authorized_and_their_order_changes_no_key() {
    let (.., plain) = refund(r#"{"amount":5,"order":"order-1"}"#).await;
    let (.., repeated) = refund(r#"{"order": "order-2", "amount": -1, "amount": 5, "order": "order-1"}"#).await;
    assert_eq!(plain[0].0, json!({"order": "order-1", "amount": 5}));
    assert_eq!(repeated, plain);
}

#[tokio::test(start_paused = true)]
async fn a_resource_that_nobody_owns_is_denied() {
    for arguments in [r#"{"order": "order-2", "amount": 5}"#, r#"{"order": 1, "amount": 5}"#] {
        let (_, outcome, seen) = refund(arguments).await;
        assert_eq!((outcome, seen), (Outcome::Denied { tool: "refund".into(), denial: Denial::NotOwner }, vec![]));
    }
}
