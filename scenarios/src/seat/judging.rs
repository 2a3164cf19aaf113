//! The jobs `compare`, `score` and `gate`.

use redloop_harness::evals::{Case, Check, Exchange, Gate};
use redloop_harness::{Score, Winner};
use redloop_sim::scenario::{AgentSettings, EvalCase, Tier};
use redloop_sim::{Outcome, Status, Turn};
use serde_json::{Value, json};

use super::conversation_id;
use super::outcome::because;
use super::setup::Setup;

fn concluded<const N: usize>(turn: &Turn, mut outcome: Outcome, reported: [(&'static str, Value); N]) -> Outcome {
    if turn.cancel.is_cancelled() {
        return Outcome::new(Status::Cancelled, "");
    }
    outcome.reported.extend(reported);
    outcome
}

pub(super) async fn compare(setup: &Setup, turn: &Turn) -> Outcome {
    let seed = turn.session.world().dice(("orderings", turn.session.turn())).any();
    let comparison = setup.judge().compare(turn.prompt(), AgentSettings::ANSWERS, seed, &turn.cancel).await;
    let verdicts = comparison.0.iter().map(|verdict| match verdict {
        Ok(Winner::First) => "first",
        Ok(Winner::Second) => "second",
        Err(_) => "indeterminate",
    });
    let rate = comparison.win_rate(Winner::First);
    let outcome = match comparison.indeterminate() {
        0 => Outcome::new(Status::Success, ""),
        _ => because(Status::Partial, "indeterminate", ""),
    };
    let reported = [
        ("verdicts", verdicts.collect()),
        ("indeterminate", comparison.indeterminate().into()),
        // JSON would turn a NaN into null, which is the right answer.
        ("win_rate", rate.map(|rate| format!("{rate:.3}")).into()),
    ];
    concluded(turn, outcome, reported)
}

pub(super) async fn score(setup: &Setup, turn: &Turn) -> Outcome {
    scored(setup, turn.prompt(), AgentSettings::ANSWERS[0], turn).await
}

pub(super) async fn scored(setup: &Setup, question: &str, answer: &str, turn: &Turn) -> Outcome {
    let score = setup.judge().score("It is helpful.", question, answer, &turn.cancel).await;
    let outcome = match &score {
        Ok(_) => Outcome::new(Status::Success, answer),
        Err(cause) => because(Status::Partial, "indeterminate", cause),
    };
    concluded(turn, outcome, [("score", score.ok().map(Score::get).into())])
}

pub(super) async fn gate(setup: &Setup, turn: &Turn) -> Outcome {
    let written = &turn.session.world().scenario().agent.cases;
    let cases = written.iter().map(|(prompt, case)| (prompt.clone(), extracted(prompt, case))).collect();
    let gate = Gate { agent: setup.worker(), judge: setup.judge() };
    let report = gate.run(&format!("{}-{}", conversation_id(turn), turn.session.turn()), &cases, &turn.cancel).await;
    let outcome =
        if report.is_green() { Outcome::new(Status::Success, "") } else { because(Status::Failed, "red", "") };
    concluded(turn, outcome, [("cases", report.0.into_iter().map(|case| (case.name, json!(case.verdict))).collect())])
}

/// A candidate, with only what the scenario's reviewer has added to it.
fn extracted(prompt: &str, written: &EvalCase) -> Case {
    let exchange = Exchange { user: prompt.into(), assistant: written.observed.clone() };
    let mut case = Case::candidate(vec![exchange]).expect("there is an exchange");
    case.reviewed_by = written.reviewed_by.clone().unwrap_or(case.reviewed_by);
    let check = written.check.clone().map(|tier| match tier {
        Tier::Contains(text) => Check::Contains { text },
        Tier::Overlap(reference) => Check::Overlap { reference, min: 0.5 },
        Tier::Judge(rubric) => Check::Judge { rubric, min: Score::try_from(4).expect("4 is a score") },
    });
    case.check = check.or(case.check);
    case
}
