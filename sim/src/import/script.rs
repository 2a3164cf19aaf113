//! Writes exchanges down as a scenario: the model's turns become its script, and the failures its faults.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::exchange::{Exchange, completes};
use super::response::Response;
use crate::fault::{ANY, Cut, Fault, FaultKind};
use crate::model::cut::cut_reply;
use crate::scenario::{Behaviour, Model, Scenario, ScriptedCall, ScriptedReply, UserTurn};
use crate::wire::Reply;

/// How much of a user message picks its model, where that tells it from the others.
const WHEN_BYTES: usize = 200;

/// For each user message, the exchange that has the reply at each step.
type Script<'a> = BTreeMap<&'a str, BTreeMap<u32, (&'a Exchange, &'a Reply)>>;

/// What the scenario cannot say goes to `notes`.
pub(super) fn scenario(exchanges: &[Exchange], notes: &mut Vec<String>) -> Scenario {
    let script = script(exchanges, notes);
    let turns = exchanges.chunk_by(|one, next| one.turn == next.turn);
    Scenario {
        turns: turns.map(|turn| UserTurn { say: turn[0].position.task.to_string(), ..UserTurn::default() }).collect(),
        model: models(&script),
        faults: faults(exchanges, &script),
        ..Scenario::default()
    }
}

fn script<'a>(exchanges: &'a [Exchange], notes: &mut Vec<String>) -> Script<'a> {
    let mut script = Script::new();
    let mut conflicts = Vec::new();
    for exchange in exchanges {
        let Response::Reply { reply, .. } = &exchange.response else { continue };
        match script.entry(&exchange.position.task).or_default().entry(exchange.position.step) {
            Entry::Vacant(slot) => _ = slot.insert((exchange, reply)),
            // A retry shows what the model meant better than a completion does.
            Entry::Occupied(mut slot) if !completes(&slot.get().0.response) && completes(&exchange.response) => {
                slot.insert((exchange, reply));
            }
            Entry::Occupied(slot)
                if completes(&exchange.response) && scripted(*slot.get()) != scripted((exchange, reply)) =>
            {
                conflicts.push((exchange.entry, slot.get().0.entry));
            }
            Entry::Occupied(_) => {}
        }
    }
    if let Some((later, first)) = conflicts.first() {
        notes.push(format!(
            "entries {first} and {later} answer the same message differently; the script keeps the first reply, and \
             leaves out {} in all",
            conflicts.len()
        ));
    }
    script
}

fn scripted((exchange, reply): (&Exchange, &Reply)) -> ScriptedReply {
    let kind = exchange.fault.map(|fault| fault.kind);
    let call = |call: &crate::Call| ScriptedCall {
        tool: Some(call.name.clone()),
        // Where a cut left nothing of them, the model builds some from the schema.
        arguments: (call.arguments != "{}" || !kind.is_some_and(FaultKind::cuts))
            .then(|| call.arguments.clone().into()),
        ..ScriptedCall::default()
    };
    // The fault repeats the call.
    let calls = &reply.calls[..reply.calls.len() - usize::from(kind == Some(FaultKind::DuplicateId))];
    ScriptedReply { text: reply.text.clone(), calls: calls.iter().map(call).collect(), ..ScriptedReply::default() }
}

fn models(script: &Script) -> Vec<Model> {
    let start = |task: &'_ str| task[..task.floor_char_boundary(WHEN_BYTES)].to_owned();
    let mut starts = BTreeMap::<_, usize>::new();
    script.keys().for_each(|task| *starts.entry(start(task)).or_default() += 1);
    let model = |(task, steps): (&&str, &BTreeMap<_, _>)| Model {
        when: (script.len() > 1).then(|| if starts[&start(task)] == 1 { start(task) } else { (*task).to_owned() }),
        then: Some(Behaviour::Answer),
        replies: steps.values().copied().map(scripted).collect(),
        ..Model::default()
    };
    let mut models = Vec::from_iter(script.iter().map(model));
    // The first that matches answers, so a message must come before any that is a part of it.
    models.sort_by_key(|model| Reverse(model.when.as_ref().map(String::len)));
    models
}

fn faults(exchanges: &[Exchange], script: &Script) -> Vec<Fault> {
    let mut calls = BTreeMap::<_, Vec<_>>::new();
    for exchange in exchanges {
        let fault = exchange.fault.map(|fault| fitted(fault, exchange, script));
        calls.entry((exchange.turn, exchange.asked.id.call)).or_default().push(fault);
    }
    let of_call = |attempts: Vec<Option<Fault>>| {
        let every_time =
            |fault: &Option<Fault>| fault.map(|fault| Fault { at: crate::Place { attempt: ANY, ..fault.at }, ..fault });
        let lasting = every_time(&attempts[0]).filter(|first| {
            let is_permanent = first.kind.error().is_some_and(|error| !error.is_transient());
            (attempts.len() > 1 || is_permanent) && attempts.iter().all(|other| every_time(other) == Some(*first))
        });
        lasting.map_or_else(|| attempts.iter().flatten().copied().collect(), |fault| vec![fault])
    };
    calls.into_values().flat_map(of_call).collect()
}

/// A cut must name a spot that the scripted reply has, or it would never fire.
fn fitted(fault: Fault, exchange: &Exchange, script: &Script) -> Fault {
    let reply = script.get(&*exchange.position.task).and_then(|steps| steps.get(&exchange.position.step));
    let fits = |cut: &Cut| {
        reply.is_some_and(|(_, reply)| cut_reply(reply, Some(*cut)).is_some())
            && !(fault.kind == FaultKind::OutputLimit && matches!(cut, Cut::Start | Cut::AfterArguments))
    };
    // Without a stream there are no events: a failure inside a 200 is most like a 500.
    if fault.kind == FaultKind::StreamError && !exchange.asked.stream {
        return Fault::new(FaultKind::ServerError, fault.at);
    }
    Fault { cut: fault.cut.filter(fits), ..fault }
}
