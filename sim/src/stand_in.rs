//! The world on its own: a strict, seeded stand-in for the providers and the tools, with a verdict at the end.
//!
//! With no host to send messages, a request that ends in a user message and retries nothing begins the next turn.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::command::Patience;
use crate::invariants::{Finding, counted};
use crate::lab::{Accepted, Judge, LabError};
use crate::report::describe_findings;
use crate::scenario::Scenario;
use crate::trace::{Counts, Trace};
use crate::transport::Network;
use crate::transport::loopback::Port;
use crate::world::World;

/// The trace is judged and dropped in parts of about this size, so that memory stays flat.
const PART_BYTES: usize = 16 << 20;

/// A world that listens on 127.0.0.1.
pub struct StandIn {
    world: World,
    port: Port,
}

/// What a stand-in saw. It prints for people, and serialises for programs.
#[derive(Debug, Default, Serialize)]
pub struct Served {
    verdict: &'static str,
    violations: Vec<Finding>,
    advice: Vec<Finding>,
    counts: Counts,
}

impl StandIn {
    /// Binds `port`, or a free one for 0.
    pub async fn bind(scenario: Scenario, seed: u64, port: u16) -> Result<Self, LabError> {
        let port = Port::bind(port)
            .await
            .map_err(|error| LabError::Unable(format!("cannot listen on 127.0.0.1:{port}: {error}")))?;
        let world = World::new(Arc::new(scenario), seed, Network::loopback(&port.url, Patience::default().stall));
        Ok(Self { world: world.without_host(), port })
    }

    /// Its root URL.
    pub fn url(&self) -> &str {
        &self.port.url
    }

    /// Serves until `stop` is cancelled.
    pub async fn serve(self, accepted: Accepted, stop: CancellationToken) -> Served {
        let Self { world, port } = self;
        let answering = world.clone();
        let listening = tokio::spawn(port.listen(move |request| {
            let world = answering.clone();
            async move { world.answer(request).await }
        }));
        let (judge, mut served) = (Judge { accepted, ..Judge::default() }, Served::default());
        // Its counts are about one whole run, and a part has no outcome.
        let mut scenario = world.scenario().clone();
        while stop.run_until_cancelled(tokio::time::sleep(Duration::from_millis(20))).await.is_some() {
            if world.trace_bytes() > PART_BYTES {
                scenario.expect =
                    crate::scenario::Expect { never_sent: scenario.expect.never_sent, ..Default::default() };
                served.add(&judge, &scenario, world.take_trace());
            }
        }
        listening.abort();
        served.add(&judge, &scenario, world.take_trace());
        served.verdict = if served.passed() { "pass" } else { "fail" };
        served
    }
}

impl Served {
    fn add(&mut self, judge: &Judge, scenario: &Scenario, trace: Trace) {
        self.counts += trace.counts();
        for finding in judge.examine(scenario, trace).findings {
            let list = if judge.fails(scenario, &finding) { &mut self.violations } else { &mut self.advice };
            if !list.iter().any(|earlier| earlier.invariant == finding.invariant) {
                list.push(finding);
            }
        }
    }

    /// Whether something was evaluated, and broke no invariant.
    pub fn passed(&self) -> bool {
        self.violations.is_empty() && self.counts != Counts::default()
    }
}

impl fmt::Display for Served {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", describe_findings(&Vec::from_iter(&self.violations)))?;
        self.advice.iter().try_for_each(|remark| writeln!(out, "  advice {}: {}", remark.invariant, remark.message))?;
        match self {
            _ if self.passed() => writeln!(out, "green: {}", self.counts),
            _ if self.violations.is_empty() => writeln!(out, "red, since no request arrived"),
            _ => writeln!(out, "red: {}, in {}", counted(self.violations.len(), "violation"), self.counts),
        }
    }
}
