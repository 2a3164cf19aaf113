//! Runs checks against one mutant until one kills it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use super::baseline::Baseline;
use super::killers::Killers;
use super::parallel::{Lanes, beside, in_parallel};
use crate::error::{AtPath, Result};
use crate::mutant::{Expected, Mutant};
use crate::report::{Kill, Verdict};
use crate::suite::{Check, Conditions, Finding, Goal, Seeds, Stage, Suite};
use crate::weave::MutantId;

/// A check, and how long it takes when green.
type Timed = (Check, Duration);

pub(super) struct Judge<'a> {
    pub(super) suite: &'a Suite<'a>,
    pub(super) baseline: &'a Baseline,
    pub(super) killers: &'a Killers,
    pub(super) cases: &'a Path,
}

impl Judge<'_> {
    /// `woven` is the mutant's number and sites, unless it was built alone.
    pub(super) fn verdict(&self, mutant: &Mutant, woven: Option<(MutantId, &[usize])>, by: Stage) -> Result<Verdict> {
        let checks = match self.suite.checks(&mutant.expected)? {
            Ok(checks) => checks.into_iter().filter(|check| check.stage() == by),
            Err(why) => return Ok(Verdict::Stale(why)),
        };
        let checks = self.worth_running(mutant, checks, woven.map(|(_, sites)| sites));
        if checks.is_empty() {
            return Ok(Verdict::Unreached);
        }
        let cases = self.cases.join(&mutant.name);
        if mutant.expected.needs_only_oracle() {
            std::fs::create_dir_all(&cases).lab(&cases)?;
        }
        let goal = match &mutant.expected {
            Expected::Violation { invariant, .. } => Goal::Violation { invariant, cases: &cases },
            Expected::Failure { test } => Goal::Test(test),
            Expected::Found(_) | Expected::Anything => Goal::AnyFailure,
        };
        let run = |(check, baseline): &Timed, goal| {
            let mutant = woven.map(|(id, _)| id);
            self.suite.run(check, Conditions { goal, mutant, baseline: Some(*baseline), reach_log: None })
        };

        let mut remark = String::new();
        for (position, timed) in checks.iter().enumerate() {
            match run(timed, goal)?.0 {
                Finding::Green => {}
                Finding::Red(kill) if matches!(mutant.expected, Expected::Found(_)) => {
                    let mut kills = vec![kill];
                    let rivals =
                        checks[position + 1..].iter().filter(|rival| rival.0.first_seed() == timed.0.first_seed());
                    for rival in rivals {
                        if let (Finding::Red(kill), _) = run(rival, goal)? {
                            kills.push(kill);
                        }
                    }
                    kills.sort_by_key(|kill| (kill.seed.is_none(), kill.seed, kill.scenario.clone()));
                    return self
                        .shrunk(kills.swap_remove(0), woven.map(|(id, _)| id), timed.1, &cases)
                        .map(Verdict::Killed);
                }
                Finding::Red(kill) => {
                    self.killers.note(mutant, &timed.0);
                    return Ok(Verdict::Killed(kill));
                }
                Finding::Stopped(why) => return Ok(Verdict::TimedOut(why)),
                Finding::Beside(output) => {
                    remark = format!("; {} failed for another reason:\n{output}", timed.0.label())
                }
            }
        }
        Ok(Verdict::Survived(match &mutant.expected {
            Expected::Violation { scenario, invariant, .. } => {
                if let (Finding::Red(other), _) = run(&checks[0], Goal::AnyFailure)? {
                    remark = format!("; what it breaks is {other}: {}", other.message);
                }
                format!("{invariant} holds in {scenario}{remark}")
            }
            Expected::Failure { test } => format!("{test} passes{remark}"),
            Expected::Found(_) | Expected::Anything => format!("every test that reaches it passes{remark}"),
        }))
    }

    /// Gives each mutant of a woven build its verdict. Scenarios go first, so a kill by a plain test means that no
    /// scenario could do it.
    pub(super) fn all_woven(
        &self,
        mutants: &[Mutant],
        sites: &BTreeMap<MutantId, Vec<usize>>,
        lanes: Lanes,
        judged: impl Fn(MutantId, Verdict) + Sync,
    ) -> Result<()> {
        let verdict = |id: MutantId, by| self.verdict(&mutants[id], Some((id, &sites[&id])), by);
        let in_scenarios = self.baseline.0.iter().filter(|(check, _)| check.stage() == Stage::Oracle);
        let in_scenarios = BTreeSet::from_iter(in_scenarios.flat_map(|(_, green)| &green.reached));
        let mut order = Vec::from_iter(sites.keys().copied());
        order.sort_by_key(|id| sites[id].iter().any(|site| in_scenarios.contains(site)));

        let (let_through, queue) = mpsc::channel();
        let (verdict, judged) = (&verdict, &judged);
        // It owns the sender, so the queue ends when it does.
        let by_scenarios = move |id| {
            match verdict(id, Stage::Oracle)? {
                so_far @ (Verdict::Survived(_) | Verdict::Unreached) => _ = let_through.send((id, so_far)),
                verdict => judged(id, verdict),
            }
            Ok(())
        };
        let by_plain_tests = |(id, so_far)| {
            verdict(id, Stage::Plain).map(|last| judged(id, if let Verdict::Unreached = last { so_far } else { last }))
        };
        let (scenarios, plain) = beside(
            || in_parallel(order.into_iter(), lanes.scenarios, by_scenarios),
            || in_parallel(queue.into_iter(), lanes.plain, by_plain_tests),
        );
        scenarios.and(plain).map(drop)
    }

    /// Runs the seed of `kill` again, this time to shrink it.
    fn shrunk(&self, kill: Kill, mutant: Option<MutantId>, baseline: Duration, cases: &Path) -> Result<Kill> {
        let Some((name, from)) = kill.scenario.clone().zip(kill.seed) else { return Ok(kill) };
        let goal = Goal::Violation { invariant: &kill.invariant, cases };
        let conditions = Conditions { goal, mutant, baseline: Some(baseline), reach_log: None };
        Ok(match self.suite.run(&Check::Scenario { name, seeds: Some(Seeds { from, count: 1 }) }, conditions)? {
            (Finding::Red(shrunk), elapsed) => Kill { shrink_seconds: Some(elapsed.as_secs_f64()), ..shrunk },
            _ => kill,
        })
    }

    /// The checks that reach the mutant, the likeliest killer first.
    fn worth_running(
        &self,
        mutant: &Mutant,
        checks: impl Iterator<Item = Check>,
        sites: Option<&[usize]>,
    ) -> Vec<Timed> {
        let greens = checks.filter_map(|check| self.baseline.0.get_key_value(&check));
        let reaching =
            greens.filter(|(_, green)| sites.is_none_or(|sites| sites.iter().any(|site| green.reached.contains(site))));
        let mut timed: Vec<_> = reaching.map(|(check, green)| (check.clone(), green.elapsed)).collect();
        timed.sort_by_cached_key(|(check, elapsed)| {
            let [was_its_killer, has_killed_nearby @ ..] = self.killers.promise(mutant, check);
            (check.first_seed(), !was_its_killer, !check.is_probe(), Reverse(has_killed_nearby), *elapsed)
        });
        timed
    }
}
