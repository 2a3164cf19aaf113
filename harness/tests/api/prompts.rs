//! What planners and judges are asked.

use std::collections::{BTreeMap, BTreeSet};

use redloop_harness::{CancellationToken, Judge, Orchestrator, Protocol};

use crate::server::{Server, says};

fn prompts(server: &Server) -> Vec<String> {
    server.requests().iter().map(|request| request.body()["messages"][0]["content"].as_str().unwrap().into()).collect()
}

#[tokio::test(start_paused = true)]
async fn the_planner_is_told_the_goal_the_roles_and_the_size() {
    let server = Server::answering([says("No plan")]);
    let agent = server.agent(Protocol::Chat);
    let workers = BTreeMap::from(["clerk", "cashier"].map(|role| (role.to_owned(), agent.clone())));
    let _ = Orchestrator::new(agent.clone(), workers, agent).run("run", "Find it", &CancellationToken::new()).await;
    let [prompt] = prompts(&server).try_into().unwrap();
    assert!(["1 to 16", "cashier, clerk", "> Find it"].iter().all(|part| prompt.contains(part)), "{prompt}");
}

#[tokio::test(start_paused = true)]
async fn the_seed_alone_decides_the_orderings() {
    let orderings = async |seed| {
        let server = Server::answering([(); 5].map(|()| says("{}")));
        Judge(server.agent(Protocol::Chat)).compare("Which?", ["one", "two"], seed, &CancellationToken::new()).await;
        Vec::from_iter(prompts(&server).iter().map(|prompt| prompt.contains("ANSWER A:\n> one")))
    };
    assert_eq!(orderings(7).await, orderings(7).await);
    let mut seen = BTreeSet::new();
    for seed in 0..100 {
        seen.insert(orderings(seed).await);
    }
    assert_eq!(seen.len(), 20, "every way to split five into three and two");
}
