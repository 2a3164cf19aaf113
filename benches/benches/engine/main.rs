//! What one run costs, with its trace, digest and invariants: on each transport, beside its floor, and as it grows.

mod floor;
mod sqlite;

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use criterion::Criterion;
use redloop_scenarios::{catalogue, lab};
use redloop_sim::Scenario;
use redloop_sim::scenario::Transport;

/// As in the `redloop` binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    transports(&mut criterion);
    growth(&mut criterion);
    sessions(&mut criterion);
    sqlite::operations(&mut criterion);
    criterion.final_summary();
}

/// Times `scenario` on new seeds, and holds each run to its `[expect]` table.
fn time(criterion: &mut Criterion, name: &str, scenario: Scenario) {
    let (lab, scenario, mut seeds) = (lab(), Arc::new(scenario), 0..);
    criterion.bench_function(name, |bencher| {
        bencher.iter(|| {
            let run = lab.run(&scenario, seeds.next().unwrap_or_default()).expect("the harness is heard from");
            assert_eq!(run.findings, []);
            black_box(run.trace.digest())
        });
    });
}

fn transports(criterion: &mut Criterion) {
    for (name, transport, tick) in [
        ("pipes", Transport::Pipes, None),
        ("turmoil at its default 1 ms tick", Transport::Turmoil, Some(1)),
        ("turmoil at a 100 ms tick", Transport::Turmoil, Some(100)),
    ] {
        let mut scenario = catalogue().one("tool-budget").expect("it is built in");
        (scenario.transport, scenario.host.turmoil_tick) = (transport, tick.map(Duration::from_millis));
        time(criterion, &format!("tool-budget/{name}"), scenario);
    }
    criterion.bench_function("tool-budget/bare hyper over a pipe", |bencher| bencher.iter(floor::run));
}

fn growth(criterion: &mut Criterion) {
    for (name, rounds, result_bytes, stream) in [
        ("10 rounds", 10, 30, false),
        ("10 rounds, streamed", 10, 30, true),
        ("100 rounds", 100, 30, false),
        ("100 rounds, streamed", 100, 30, true),
        ("10 results of 5 KB", 10, 5_000, false),
        ("10 results of 50 KB", 10, 50_000, false),
    ] {
        let text = format!(
            "agent = {{ protocol = 'chat', stream = {stream}, tool_budget = {rounds} }}
             model = [{{ then = 'always-call' }}]
             tools = [{{ name = 'lookup', reads_only = true, result = '{}' }}]
             expect.tool_starts = {rounds}",
            "x".repeat(result_bytes)
        );
        time(criterion, &format!("growth/{name}"), Scenario::parse(name, name, &text).expect("it is valid"));
    }
}

/// A sentinel looks at each session every 20 s, and those looks are all that an idle hour has in it.
fn sessions(criterion: &mut Criterion) {
    let unwatched = |idle| format!("turns = [{{ say = 'Hello.' }}, {{ say = 'Any news?', after = '{idle}' }}]");
    let watched = |idle, sessions| {
        let steps = format!("{{ steps = [{{ say = 'Hello.' }}, {{ say = 'Any news?', after = '{idle}' }}] }},");
        format!("sentinel.sessions = [{}]", steps.repeat(sessions))
    };
    for (name, text) in [
        ("unwatched, idle for a second", unwatched("1s")),
        ("unwatched, idle for an hour", unwatched("1h")),
        ("watched, idle for a second", watched("1s", 1)),
        ("watched, idle for an hour", watched("1h", 1)),
        ("watched, idle for 10 hours", watched("10h", 1)),
        ("10 watched", watched("1s", 10)),
        ("100 watched", watched("1s", 100)),
    ] {
        time(criterion, &format!("sessions/{name}"), Scenario::parse(name, name, &text).expect("it is valid"));
    }
}
