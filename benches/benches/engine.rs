//! One run of `tool-budget`, with its trace, digest and invariants, on each in-process transport.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use criterion::Criterion;
use redloop_scenarios::{catalogue, lab};
use redloop_sim::scenario::Transport;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("tool-budget");
    let lab = lab();
    for (name, transport, tick) in [
        ("pipes", Transport::Pipes, None),
        ("turmoil at its default 1 ms tick", Transport::Turmoil, Some(1)),
        ("turmoil at a 100 ms tick", Transport::Turmoil, Some(100)),
    ] {
        let mut scenario = catalogue().one("tool-budget").expect("it is built in");
        (scenario.transport, scenario.host.turmoil_tick) = (transport, tick.map(Duration::from_millis));
        let (scenario, mut seeds) = (Arc::new(scenario), 0..);
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let run = lab.run(&scenario, seeds.next().unwrap_or_default()).expect("the harness is heard from");
                let counts = run.trace.counts();
                assert_eq!((counts.model_calls, counts.tool_starts, run.findings.len()), (11, Some(10), 0));
                black_box(run.trace.digest())
            });
        });
    }
    group.finish();
    criterion.final_summary();
}
