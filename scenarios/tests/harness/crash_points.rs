//! A one-time refund, with the host crashed at each step in turn rather than at steps that a seed picks.

use std::sync::Arc;

use redloop_sim::trace::EventKind;
use redloop_sim::{Scenario, Trace};

/// The model asks twice, so the refund must happen once even if a crash voids the first call.
const REFUND: &str = r#"
agent = { durable = true, money_tools = ["refund"], capabilities = [{ nonce = "once" }] }
tools = [{ name = "refund" }]
expect = { effects = 1, reported.nonces.once = "spent" }

[[model]]
replies = [
    { calls = [{ arguments = { order = "order-1", amount = 40 } }] },
    { calls = [{ arguments = { order = "order-1", amount = 40 } }] },
]
"#;

fn passing_trace(faults: &str) -> Trace {
    let scenario = Scenario::parse("refund", "refund", &format!("faults = [{faults}]{REFUND}")).unwrap();
    let run = redloop_scenarios::lab().run(&Arc::new(scenario), 0).unwrap();
    assert_eq!((run.findings, &run.trace.unfired), (vec![], &vec![]), "{faults}");
    run.trace
}

#[test]
fn a_crash_at_any_step_leaves_one_effect_and_a_spent_nonce() {
    let operations = passing_trace("").events.into_iter().filter_map(|event| match event.kind {
        EventKind::Stored { operation, .. } => operation.split(' ').next().map(str::to_owned),
        _ => None,
    });
    let operations = Vec::from_iter(operations);
    assert_eq!(operations[..7], ["load", "save", "save", "list", "reserve", "commit", "save"]);

    for place in (1..=7).map(|number| format!("store {number}")).chain(["tool 1".to_owned()]) {
        for point in ["before", "during", "after"] {
            let trace = passing_trace(&format!("{{ kind = 'crash', at = '{place}', point = '{point}' }}"));
            assert!(trace.events.iter().any(|event| event.kind == EventKind::Crashed), "{place}, {point}");
        }
    }
}
