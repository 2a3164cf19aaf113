//! A tool loop against a server that shares no code or author with this project.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use redloop_harness::{Agent, Effect, Endpoint, Model, Outcome, Protocol, SystemClock, TcpConnector, Tool};

use crate::turns::send;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Weather {
    city: String,
}

#[tokio::test]
#[ignore = "needs llmock at LLMOCK_URL; run by .ci/checks/harness"]
async fn a_tool_loop_completes_on_both_protocols_streamed_and_not() {
    let root = std::env::var("LLMOCK_URL").expect("LLMOCK_URL must name a running llmock");
    for (protocol, prefix) in [(Protocol::Chat, ""), (Protocol::Messages, "/anthropic")] {
        for stream in [false, true] {
            let endpoint = Endpoint::new(&format!("{root}{prefix}"), Arc::new(TcpConnector)).unwrap();
            let mut agent = Agent::new(Model::new(endpoint, protocol, "any", "dummy").unwrap(), Arc::new(SystemClock));
            agent.model.stream = stream;
            let runs = Arc::new(AtomicUsize::new(0));
            let counter = runs.clone();
            let weather = move |Weather { city }, _key| {
                counter.fetch_add(1, Ordering::Relaxed);
                async move { Ok(format!("Sunny in {city}")) }
            };
            agent.tools.register(Tool::typed("weather", "Tells the weather", Effect::Reads, weather)).unwrap();

            let outcome = send(agent.clone()).await;
            assert!(matches!(outcome, Outcome::Completed(_)), "{protocol:?}, stream {stream}: {outcome:?}");
            let spend = agent.meter.spend();
            assert_eq!((runs.load(Ordering::Relaxed), spend.model_calls, spend.estimated_calls), (1, 2, 0));
        }
    }
}
