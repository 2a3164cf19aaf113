//! A support agent that may refund one order, once, and more than 50 only with approval.
//! Run it with `OPENAI_API_KEY=... cargo run --example refund -- https://api.openai.com MODEL`.

use std::{collections::BTreeMap, env, error::Error, io, sync::Arc, time::Duration};

use redloop_harness::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    order: String,
    amount: Amount,
}

async fn refund(Refund { order, amount }: Refund, idempotency_key: String) -> Result<&'static str, ToolError> {
    println!("refunding {amount} on {order} under the key {idempotency_key}");
    Ok("refunded")
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let (url, name) = env::args().nth(1).zip(env::args().nth(2)).ok_or("usage: refund URL MODEL")?;
    let key = env::var("OPENAI_API_KEY").map_err(|_| "set OPENAI_API_KEY")?;
    let model = Model::new(Endpoint::new(&url, Arc::new(TcpConnector))?, Protocol::Chat, &name, &key)?;

    let customer = Principal { subject: "ada".into(), tenant: "shop".into() };
    let store = Arc::new(MemoryStore::default());
    let capability = Capability {
        holder: customer.clone(),
        tool: "refund".into(),
        scope: Scope::Exact("order-7".into()),
        expires_at: SystemClock.now() + Duration::from_secs(600),
        max_amount: Some("50".parse()?),
        nonce: Some("ticket-1".into()),
    };
    store.grant(capability).await?;
    let owners = Arc::new(BTreeMap::from([("order-7".to_owned(), customer.clone())]));

    let mut agent = Agent::new(model, Arc::new(SystemClock));
    let effect = Effect::MovesMoney { resource: "order".into(), amount: "amount".into() };
    agent.tools.register(Tool::typed("refund", "Refunds an order", effect, refund))?;
    agent.authorizer = Some(Authorizer { principal: customer, store, owners });
    agent.limits.tool_budget = Some(3);

    let (mut conversation, cancel) = (Conversation::new("ticket-1"), CancellationToken::new());
    let mut turn = agent.send(&mut conversation, "Please refund 80 on order-7.", &cancel).await;
    while let Outcome::Pending(approval) = &turn.outcome {
        println!("{} is over {}. Approve? [y/N]", approval.arguments, approval.maximum);
        let approved = io::stdin().lines().next().transpose()?.is_some_and(|line| line.trim() == "y");
        let decision = if approved { Decision::Approve } else { Decision::Deny };
        turn = agent.decide(&mut conversation, approval, decision, &cancel).await;
    }
    println!("{}", turn.outcome.completed()?);
    Ok(())
}
