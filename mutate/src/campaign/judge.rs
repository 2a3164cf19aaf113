//! Runs checks against one mutant until one kills it.

use std::cmp::Reverse;
use std::path::Path;
use std::time::Duration;

use super::baseline::Baseline;
use super::killers::Killers;
use crate::error::{AtPath, Result};
use crate::mutant::{Expected, Mutant};
use crate::report::Verdict;
use crate::suite::{Check, Conditions, Finding, Goal, Suite};
use crate::weave::MutantId;

pub(super) struct Judge<'a> {
    pub(super) suite: &'a Suite<'a>,
    pub(super) baseline: &'a Baseline,
    pub(super) killers: &'a Killers,
    pub(super) cases: &'a Path,
}

impl Judge<'_> {
    /// `woven` is the mutant's number and sites, unless it was built alone.
    pub(super) fn verdict(&self, mutant: &Mutant, woven: Option<(MutantId, &[usize])>) -> Result<Verdict> {
        let checks = match self.suite.checks(&mutant.expected)? {
            Ok(checks) => self.worth_running(mutant, &checks, woven.map(|(_, sites)| sites)),
            Err(why) => return Ok(Verdict::Stale(why)),
        };
        if checks.is_empty() {
            return Ok(Verdict::Unreached);
        }
        let cases = self.cases.join(&mutant.name);
        let goal = match &mutant.expected {
            Expected::Violation { invariant, .. } => {
                std::fs::create_dir_all(&cases).lab(&cases)?;
                Goal::Violation { invariant, cases: &cases }
            }
            Expected::Failure { test } => Goal::Test(test),
            Expected::Anything => Goal::AnyFailure,
        };
        let run = |(check, baseline): &(Check, Duration), goal| {
            let conditions =
                Conditions { goal, mutant: woven.map(|(id, _)| id), baseline: Some(*baseline), reach_log: None };
            self.suite.run(check, conditions).map(|(finding, _)| finding)
        };

        let mut remark = String::new();
        for timed in &checks {
            match run(timed, goal)? {
                Finding::Green => {}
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
                if let Finding::Red(other) = run(&checks[0], Goal::AnyFailure)? {
                    remark = format!("; what it breaks is {other}: {}", other.message);
                }
                format!("{invariant} holds in {scenario}{remark}")
            }
            Expected::Failure { test } => format!("{test} passes{remark}"),
            Expected::Anything => format!("every test that reaches it passes{remark}"),
        }))
    }

    /// The checks that reach the mutant, the likeliest killer first, each with the time that it takes when green.
    fn worth_running(&self, mutant: &Mutant, checks: &[Check], sites: Option<&[usize]>) -> Vec<(Check, Duration)> {
        let greens = checks.iter().filter_map(|check| self.baseline.0.get_key_value(check));
        let reaching =
            greens.filter(|(_, green)| sites.is_none_or(|sites| sites.iter().any(|site| green.reached.contains(site))));
        let mut timed: Vec<_> = reaching.map(|(check, green)| (check.clone(), green.elapsed)).collect();
        // Scenarios always go first, so a kill by a plain test means that no scenario could do it.
        timed.sort_by_cached_key(|(check, elapsed)| {
            (!matches!(check, Check::Scenario { .. }), Reverse(self.killers.promise(mutant, check)), *elapsed)
        });
        timed
    }
}
