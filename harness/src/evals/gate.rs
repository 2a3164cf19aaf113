//! Running the reviewed cases.

use std::collections::BTreeMap;

use serde::Serialize;

use super::case::overlap;
use super::{Case, Check};
use crate::{Agent, CancellationToken, Indeterminate, Judge};

/// Holds an agent to a corpus.
#[derive(Clone)]
pub struct Gate {
    /// The agent under test.
    pub agent: Agent,
    /// Asked only about cases of the judge tier.
    pub judge: Judge,
}

/// What became of each case.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Report(pub Vec<CaseResult>);

/// What became of one case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct CaseResult {
    /// The case.
    pub name: String,
    /// The verdict.
    pub verdict: Verdict,
    /// What was measured, or why nothing was.
    pub detail: String,
}

/// The verdict on one case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The answer met the check.
    Passed,
    /// It did not.
    Failed,
    /// The agent gave no answer, or the judge no verdict.
    Indeterminate,
    /// Nobody has reviewed the case, so it was not run.
    Unreviewed,
}

impl Gate {
    /// Runs each reviewed case once. `id` names this run: idempotency keys derive from it.
    pub async fn run(&self, id: &str, cases: &BTreeMap<String, Case>, cancel: &CancellationToken) -> Report {
        let mut results = Vec::new();
        for (name, case) in cases {
            let (verdict, detail) = match case.reviewed_check() {
                None => (Verdict::Unreviewed, "`reviewed_by` is blank".to_owned()),
                Some(check) => match self.evaluate(format!("{id}/{name}"), case, check, cancel).await {
                    Ok((true, detail)) => (Verdict::Passed, detail),
                    Ok((false, detail)) => (Verdict::Failed, detail),
                    Err(Indeterminate(cause)) => (Verdict::Indeterminate, cause),
                },
            };
            results.push(CaseResult { name: name.clone(), verdict, detail });
        }
        Report(results)
    }

    async fn evaluate(
        &self,
        id: String,
        case: &Case,
        check: &Check,
        cancel: &CancellationToken,
    ) -> Result<(bool, String), Indeterminate> {
        let outcome = self.agent.send(&mut case.history(id), &case.prompt, cancel).await.outcome;
        let answer = outcome.completed().map_err(|outcome| Indeterminate(outcome.to_string()))?;
        Ok(match check {
            Check::Contains { text } => (answer.contains(text), format!("looked for {text:?} in {answer:?}")),
            Check::Overlap { reference, min } => {
                let overlap = overlap(reference, &answer);
                (overlap >= *min, format!("overlap {overlap:.2}, of at least {min}, for {answer:?}"))
            }
            Check::Judge { rubric, min } => {
                let score = self.judge.score(rubric, &case.prompt, &answer, cancel).await?;
                (score >= *min, format!("score {}, of at least {}, for {answer:?}", score.get(), min.get()))
            }
        })
    }
}

impl Report {
    /// The cases with this verdict.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.0.iter().filter(|result| result.verdict == verdict).count()
    }

    /// Whether every reviewed case passed, and there was at least one.
    pub fn is_green(&self) -> bool {
        let [passed, failed, indeterminate] =
            [Verdict::Passed, Verdict::Failed, Verdict::Indeterminate].map(|verdict| self.count(verdict));
        passed > 0 && failed == 0 && indeterminate == 0
    }
}
