//! Writes a failing run's plan out as a case, and makes it smaller while the same invariant still fails.

use std::sync::Arc;

use super::{DETERMINISTIC, Lab, LabError, Run};
use crate::fault::{Fault, Place};
use crate::scenario::Scenario;

/// A failing run, and the scenario that is that run alone.
pub(super) struct Case {
    pub scenario: Arc<Scenario>,
    pub run: Run,
    /// The failure did not repeat.
    pub flaky: bool,
}

impl Lab {
    /// Only the faults that the seed drew are shrunk. The written ones are what the scenario's expectations are about.
    pub(super) fn shrink(
        &self,
        scenario: &Scenario,
        seed: u64,
        failed: Run,
        invariant: &str,
    ) -> Result<Case, LabError> {
        let case_of = |plan: &[Fault]| {
            let faults = [&scenario.faults[..], plan].concat();
            Arc::new(Scenario { seed: Some(seed), faults, random_faults: None, ..scenario.clone() })
        };
        let fails = |run: &Run| run.findings.iter().any(|finding| finding.invariant == invariant);
        let mut plan = failed.trace.drawn.clone();
        let mut tries_left = if self.is_command() { 12 } else { 500 };
        'smaller: while tries_left > 0 && invariant != DETERMINISTIC.name {
            for mut candidate in simpler_plans(&plan).into_iter().take(tries_left) {
                tries_left -= 1;
                if let Some(run) = self.run(&case_of(&candidate), seed).ok().filter(fails) {
                    candidate.retain(|fault| !run.trace.unfired.contains(fault));
                    plan = candidate;
                    continue 'smaller;
                }
            }
            break;
        }
        let as_found =
            |run: Run, flaky| Case { scenario: without(&case_of(&run.trace.drawn), &run.trace.unfired), run, flaky };
        let mut plans = vec![plan, failed.trace.drawn.clone()];
        plans.dedup();
        for plan in &plans {
            let scenario = case_of(plan);
            let run = match self.confirm(&scenario, seed) {
                Err(LabError::Stopped) => return Ok(as_found(failed, false)),
                run => run?,
            };
            if fails(&run) {
                return Ok(Case { scenario: without(&scenario, &run.trace.unfired), run, flaky: false });
            }
        }
        Ok(as_found(failed, true))
    }
}

/// Each fault of a case must fire.
fn without(case: &Scenario, unfired: &[Fault]) -> Arc<Scenario> {
    let faults = case.faults.iter().filter(|fault| !unfired.contains(fault)).copied().collect();
    Arc::new(Scenario { faults, ..case.clone() })
}

/// The plans that are one step simpler, the boldest first.
fn simpler_plans(plan: &[Fault]) -> Vec<Vec<Fault>> {
    let alone = plan
        .iter()
        .rev()
        .flat_map(|fault| [Fault { at: first_attempt(fault.at), ..*fault }, *fault])
        .map(|it| vec![it]);
    let fewer = (0..plan.len()).flat_map(|index| {
        let mut rest = plan.to_vec();
        let removed = rest.remove(index);
        [rest.iter().map(|fault| Fault { at: closing_gap(fault.at, removed.at), ..*fault }).collect(), rest]
    });
    let plainer = plan.iter().enumerate().flat_map(|(index, fault)| {
        plainer_faults(*fault).map(move |plainer| [&plan[..index], &[plainer], &plan[index + 1..]].concat())
    });
    let mut plans = Vec::new();
    for candidate in alone.chain(fewer).chain(plainer) {
        if candidate != plan && !plans.contains(&candidate) {
            plans.push(candidate);
        }
    }
    plans
}

fn first_attempt(place: Place) -> Place {
    Place { attempt: place.attempt.min(1), ..place }
}

/// Where `place` is once the fault at `removed` no longer costs an attempt, a connection or a tool request.
fn closing_gap(place: Place, removed: Place) -> Place {
    match place {
        _ if (place.session, place.turn, place.site) != (removed.session, removed.turn, removed.site) => place,
        Place { number, attempt, .. } if number == removed.number && attempt > removed.attempt => {
            Place { attempt: attempt - 1, ..place }
        }
        Place { number, .. } if number > removed.number => Place { number: number - 1, ..place },
        _ => place,
    }
}

fn plainer_faults(fault: Fault) -> [Fault; 6] {
    [
        Fault { reworded: false, ..fault },
        Fault { retry_after: None, ..fault },
        Fault { lasts: None, ..fault },
        Fault { point: None, ..fault },
        Fault { at: Place { number: 1, ..fault.at }, ..fault },
        Fault { at: Place { turn: 1, ..fault.at }, ..fault },
    ]
}
