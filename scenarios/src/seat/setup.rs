//! Builds the harness from a scenario's `[agent]` and `[[tools]]` tables.

use std::io;
use std::sync::Arc;

use redloop_harness::{
    Agent, BoxFuture, Ceilings, Connector, Decimal, Effect, Endpoint, HttpTool, Io, Judge, Meter, Model, Orchestrator,
    Price, Protocol, SoftBudget, Tool, Toolbox,
};
use redloop_sim::scenario::{AgentSettings, Post};
use redloop_sim::{self as sim, Scenario, Session};
use serde_json::json;

use super::store::Storage;

/// The harness prices a million tokens, and a scenario one, so a scenario's costs are millionths.
pub(super) const COST_UNIT: Decimal = Decimal::from_parts(1, 0, 0, false, 6);

struct Dialer(Session);

impl Connector for Dialer {
    fn connect<'a>(&'a self, host: &'a str, _port: u16) -> BoxFuture<'a, io::Result<Box<dyn Io>>> {
        Box::pin(async move { Ok(Box::new(self.0.connect(host).await?) as Box<dyn Io>) })
    }
}

pub(super) fn meter(settings: &AgentSettings) -> Meter {
    let sim::scenario::Ceilings { model_calls, tokens, cost, .. } = settings.ceilings;
    Meter::new(Ceilings { model_calls, tokens, cost: cost.map(|cost| Decimal::from(cost) * COST_UNIT) })
}

/// One process's connections, and the agents that share them.
pub(super) struct Setup {
    storage: Arc<Storage>,
    meter: Arc<Meter>,
    provider: Endpoint,
    services: Endpoint,
}

impl Setup {
    pub(super) fn new(storage: Arc<Storage>, meter: Arc<Meter>) -> Self {
        let session = &storage.session;
        let dialer = Arc::new(Dialer(session.clone()));
        let endpoint = |url: String| Endpoint::new(&url, dialer.clone()).expect("the world's URLs are valid");
        let (provider, services) = (endpoint(session.provider_url()), endpoint(session.tools_url()));
        Self { storage, meter, provider, services }
    }

    /// The agent that has the tools.
    pub(super) fn worker(&self) -> Agent {
        let settings = &self.scenario().agent;
        let mut agent = self.agent(Post::PRIMARY);
        agent.fallbacks.extend(settings.fallbacks().map(|post| self.model(post)));
        agent.soft_budget = (settings.soft_budget)
            .map(|cost| SoftBudget { cost: Decimal::from(cost) * COST_UNIT, cheaper: self.model(Post::CHEAPER) });
        agent.tools = self.tools();
        agent.limits.tool_budget = settings.tool_budget.or(settings.team.worker_budget).map(|budget| budget as usize);
        agent.limits.max_rounds = settings.max_rounds.map_or(agent.limits.max_rounds, |rounds| rounds as usize);
        agent.limits.parallel_calls = settings.parallel_calls.unwrap_or(agent.limits.parallel_calls);
        agent.authorizer = (!settings.capabilities.is_empty()).then(|| self.storage.authorizer());
        agent
    }

    pub(super) fn judge(&self) -> Judge {
        Judge(Agent { conversations: None, ..self.agent(Post::JUDGE) })
    }

    pub(super) fn orchestrator(&self) -> Orchestrator {
        let team = &self.scenario().agent.team;
        let workers = team.roles.iter().map(|role| (role.clone(), self.worker())).collect();
        let usual = Orchestrator::new(self.agent(Post::PLANNER), workers, self.agent(Post::SYNTHESISER));
        Orchestrator { max_tasks: team.max_tasks, concurrency: team.concurrency, ..usual }
    }

    fn scenario(&self) -> &Scenario {
        self.storage.session.world().scenario()
    }

    fn agent(&self, post: Post) -> Agent {
        let (settings, world) = (&self.scenario().agent, self.storage.session.world().clone());
        let mut agent = Agent::new(self.model(post), Arc::new(move || world.wall_clock()));
        agent.system = Some(post.name.to_owned());
        agent.meter = self.meter.clone();
        agent.retry.retries = settings.retries.unwrap_or(agent.retry.retries);
        agent.limits.max_time = settings.ceilings.time;
        agent.conversations = settings.durable.then(|| self.storage.clone() as _);
        agent
    }

    fn model(&self, post: Post) -> Model {
        let (settings, session) = (&self.scenario().agent, &self.storage.session);
        let mut dice = session.world().dice(("agent", session.number()));
        let [stream, messages, thinking] = [(); 3].map(|()| dice.one_in(2));
        let messages = settings.protocol.map_or(messages, |protocol| protocol == sim::Protocol::Messages);
        let protocol = if messages { Protocol::Messages } else { Protocol::Chat };
        let mut model = Model::new(self.provider.clone(), protocol, post.name, "sk-redloop-dummy")
            .expect("the key is a valid header");
        model.stream = settings.stream.unwrap_or(stream);
        model.max_output_tokens = AgentSettings::MAX_OUTPUT_TOKENS;
        model.thinking_budget = settings.thinking.unwrap_or(thinking).then_some(1024);
        model.price = Price { input: post.price.into(), output: (post.price * Post::OUTPUT_FACTOR).into() };
        model
    }

    fn tools(&self) -> Toolbox {
        let scenario = self.scenario();
        let schema = json!({
            "type": "object",
            "properties": {"order": {"type": "string"}, "amount": {"type": "integer", "minimum": 1}},
            "required": ["order", "amount"],
        });
        let unlisted = [sim::scenario::Tool { name: "refund".into(), ..Default::default() }];
        let mut tools = Toolbox::default();
        for tool in if scenario.tools.is_empty() { &unlisted[..] } else { &scenario.tools } {
            let (name, schema) = (&tool.name, tool.parameters.as_ref().unwrap_or(&schema));
            let tool =
                Tool::new(name, "", schema, effect(tool, &scenario.agent), HttpTool::new(self.services.clone(), name));
            tools.register(tool).expect("a scenario's tools have valid names, each its own");
        }
        tools
    }
}

fn effect(tool: &sim::scenario::Tool, settings: &AgentSettings) -> Effect {
    match tool {
        _ if settings.moves_money(&tool.name) => {
            Effect::MovesMoney { resource: "order".into(), amount: "amount".into() }
        }
        _ if settings.guards(&tool.name) => Effect::Guarded { resource: "order".into() },
        _ if tool.reads_only => Effect::Reads,
        _ => Effect::Writes,
    }
}
