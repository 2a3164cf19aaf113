//! Builds the harness from a scenario's `[agent]` and `[[tools]]` tables.

use std::io;
use std::sync::Arc;

use redloop_harness::{Agent, BoxFuture, Connector, Effect, Endpoint, HttpTool, Io, Model, Protocol, Tool};
use redloop_sim::{self as sim, Session};
use serde_json::json;

struct Dialer(Session);

impl Connector for Dialer {
    fn connect<'a>(&'a self, host: &'a str, _port: u16) -> BoxFuture<'a, io::Result<Box<dyn Io>>> {
        Box::pin(async move { Ok(Box::new(self.0.connect(host).await?) as Box<dyn Io>) })
    }
}

pub(super) fn agent(session: &Session) -> Agent {
    let world = session.world().clone();
    let (scenario, settings) = (session.world().scenario(), &session.world().scenario().agent);
    let dialer = Arc::new(Dialer(session.clone()));
    let endpoint = |url: String| Endpoint::new(&url, dialer.clone()).expect("the world's URLs are valid");
    let (provider, services) = (endpoint(session.provider_url()), endpoint(session.tools_url()));

    let stream = world.dice(("agent", session.number())).one_in(2);
    let protocol = if settings.protocol == Some(sim::Protocol::Messages) { Protocol::Messages } else { Protocol::Chat };
    let model = |name| {
        let mut model =
            Model::new(provider.clone(), protocol, name, "sk-redloop-dummy").expect("the key is a valid header");
        model.stream = settings.stream.unwrap_or(stream);
        model
    };

    let mut agent = Agent::new(model("primary"), Arc::new(move || world.wall_clock()));
    agent.fallbacks.extend(settings.fallback.then(|| model("fallback")));
    agent.limits.tool_budget = settings.tool_budget.map(|budget| budget as usize);
    let schema = json!({
        "type": "object",
        "properties": {"order": {"type": "string"}, "amount": {"type": "integer", "minimum": 1}},
        "required": ["order", "amount"],
    });
    let listed =
        scenario.tools.iter().map(|tool| (&*tool.name, if tool.reads_only { Effect::Reads } else { Effect::Writes }));
    for (name, effect) in listed.chain(scenario.tools.is_empty().then_some(("refund", Effect::Writes))) {
        let tool = Tool::new(name, "", &schema, effect, HttpTool::new(services.clone(), name));
        agent.tools.register(tool).expect("a scenario's tools have valid names, each its own");
    }
    agent
}
