//! The sentinel's classifier: a usual capture, the worst one of that size, and growth up to 10 MB.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput};
use redloop_harness::sentinel::{Classifier, Observation};

const ANSWERED: &str = "❯ port the config loader\n\n⏺ Read(src/config.rs)\n  ⎿  Read 140 lines\n\n\
                        ⏺ I moved the loader into its own module, and updated the four call sites that used it.\n  \
                        All of the tests pass.\n\n✻ Worked for 12s\n\n";
const REJECTED: &str = "❯ any news on the build?\n  \
                        ⎿  API Error: The model's safeguards flagged this message. They may flag safe, normal\n     \
                        content as well. Edit your last message, or start a new session.\n\n✻ Worked for 1s\n\n";
const INPUT_BOX: &str =
    "────────────────────────────────────────\n❯ \n────────────────────────────────────────\n  ? for shortcuts\n";

/// `turn` over and over, three rejected turns and the input box.
fn capture(turn: &str, turns: usize) -> String {
    turn.repeat(turns) + &REJECTED.repeat(3) + INPUT_BOX
}

fn main() {
    let classifier = Classifier::default();
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("classify");
    let mut measure = |name: &str, size: &str, capture: String| {
        group.throughput(Throughput::Bytes(capture.len() as u64));
        let pane = Observation::Pane(capture);
        assert!(classifier.classify(&pane).wedge.is_some());
        group.bench_function(BenchmarkId::new(name, size), |bencher| {
            bencher.iter(|| classifier.classify(black_box(&pane)))
        });
    };
    let coloured = ANSWERED.replace('\n', "\x1b[0m\n\x1b[38;5;246m");
    for (name, turn) in [("usual", ANSWERED), ("coloured", &coloured), ("all-rejected", REJECTED)] {
        let turns = (200 - capture(turn, 0).lines().count()).div_ceil(turn.matches('\n').count());
        measure(name, "200-lines", capture(turn, turns));
    }
    for (name, turn) in [("usual", ANSWERED), ("all-rejected", REJECTED)] {
        for (size, bytes) in [("100-kB", 100_000), ("1-MB", 1_000_000), ("10-MB", 10_000_000)] {
            measure(name, size, capture(turn, bytes / turn.len()));
        }
    }
    group.finish();
    criterion.final_summary();
}
