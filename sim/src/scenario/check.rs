//! Reads a scenario's text, and refuses what is well formed but cannot be meant.

use std::ops::Range;

use toml::de::{DeTable, DeValue};

use super::{InputError, Scenario, Transport, VERSION};
use crate::fault::FaultKind;

/// The most user messages in one scenario, repeats included.
const MOST_TURNS: u64 = 10_000;

/// A mistake, and the dotted path of keys and indices that leads to it.
type Mistake = (String, String);

pub(super) fn parse(origin: &str, text: &str) -> Result<Scenario, InputError> {
    // The parser keeps a CR inside a multi-line string, where it would change a prompt and every digest.
    let text = &text.replace("\r\n", "\n");
    let document = DeTable::parse(text).map_err(|error| InputError::from_toml(origin, text, &error))?;
    let refuse = |(path, message): Mistake| InputError::at(origin, text, span_of(document.get_ref(), &path), &message);
    if document.get_ref().is_empty() {
        return Err(InputError::new(format_args!("{origin} is empty")));
    }
    // Before the other keys, which a newer version may have more of.
    let version = document.get_ref().get("version").and_then(|version| version.get_ref().as_integer());
    if version.is_some_and(|version| !matches!(version.as_str().parse(), Ok(1..=VERSION))) {
        return Err(refuse(("version".into(), format!("this redloop reads scenario versions up to {VERSION}"))));
    }
    let scenario = toml::from_str(text).map_err(|error| InputError::from_toml(origin, text, &error))?;
    mistake(&scenario).map_or(Ok(scenario), |mistake| Err(refuse(mistake)))
}

fn mistake(scenario: &Scenario) -> Option<Mistake> {
    for (index, fault) in scenario.faults.iter().enumerate() {
        if let Some((key, message)) = fault.misfit() {
            return Some((format!("faults.{index}.{key}"), message));
        }
        if matches!(fault.kind, FaultKind::Partition | FaultKind::Hold) && scenario.transport != Transport::Turmoil {
            return Some((format!("faults.{index}.kind"), format!("`{}` needs `transport = \"turmoil\"`", fault.kind)));
        }
    }
    if scenario.random_faults.as_ref().is_some_and(|random| random.most == 0 || random.kinds().next().is_none()) {
        return Some(("random_faults".into(), "these settings leave no fault to choose".into()));
    }
    let is_name = |name: &str| {
        (1..=64).contains(&name.len()) && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it))
    };
    if let Some(index) = scenario.tools.iter().position(|tool| !is_name(&tool.name)) {
        return Some((format!("tools.{index}.name"), "a tool's name is 1 to 64 letters, digits, `_` or `-`".into()));
    }
    let mut names = std::collections::BTreeSet::new();
    if let Some(index) = scenario.tools.iter().position(|tool| !names.insert(&tool.name)) {
        return Some((format!("tools.{index}.name"), "another tool has this name".into()));
    }
    if scenario.turns.iter().map(|turn| turn.times.map_or(1, |times| u64::from(times.get()))).sum::<u64>() > MOST_TURNS
    {
        return Some(("turns".into(), format!("a scenario has at most {MOST_TURNS} turns")));
    }
    for (table, expect) in [("expect", &scenario.expect), ("agent.expect", &scenario.agent.expect)] {
        if let Some((index, message)) = (0..).zip(&expect.rules).find_map(|(index, it)| Some((index, it.mistake()?))) {
            return Some((format!("{table}.rules.{index}.each"), message.into()));
        }
    }
    if scenario.host.turmoil_tick.is_some_and(|tick| tick.as_millis() == 0) {
        return Some(("host.turmoil_tick".into(), "a tick is at least 1ms".into()));
    }
    if let Some((path, message)) = scenario.sentinel.as_ref().and_then(|sentinel| sentinel.mistake(scenario)) {
        return Some((format!("sentinel.{path}"), message));
    }
    scenario.agent.mistake(scenario).map(|(path, message)| (format!("agent.{path}"), message))
}

/// The span of the deepest value on `path` that the file has.
fn span_of(document: &DeTable, path: &str) -> Range<usize> {
    let mut steps = path.split('.');
    let Some(mut value) = steps.next().and_then(|key| document.get(key)) else { return 0..0 };
    for step in steps {
        let inner = match value.get_ref() {
            DeValue::Array(items) => step.parse().ok().and_then(|index: usize| items.get(index)),
            table => table.get(step),
        };
        value = inner.unwrap_or(value);
    }
    value.span()
}
