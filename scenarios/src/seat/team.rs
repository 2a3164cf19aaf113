//! The job `orchestrate`.

use redloop_harness::{self as harness, Abstention, Assessment, Orchestrator, Run, TurnError};
use redloop_sim::{Input, Outcome, Status, Turn};
use serde_json::json;

use super::outcome::{because, told};
use super::{Host, Process, conversation_id, judging};

impl Host {
    pub(super) async fn orchestrate(&self, process: &Process, turn: &Turn) -> Outcome {
        let run = match self.advance(&process.setup.orchestrator(), process, turn).await {
            Ok(run) => run,
            Err(error) => return told(harness::Outcome::Failed(error)),
        };
        let mut outcome = match run.assessment {
            Assessment::Complete(answer) => Outcome::new(Status::Success, answer),
            Assessment::Partial(answer) => because(Status::Partial, "workers-failed", answer),
            Assessment::Abstained(abstention) => abstained(abstention),
            Assessment::Pending(approval) => {
                self.shown.borrow_mut().push(approval.clone());
                told(harness::Outcome::Pending(approval))
            }
            Assessment::Cancelled => told(harness::Outcome::Cancelled),
        };
        if outcome.status == Status::Success && turn.session.world().scenario().agent.team.judged {
            let goal = self.message.borrow().0.clone();
            outcome = judging::scored(&process.setup, &goal, &outcome.text, turn).await;
        }
        let work = run.work.into_iter().map(|work| {
            let ended = told(work.turn.outcome);
            json!({"id": work.task.id, "status": ended.status, "reason": ended.reason, "text": ended.text})
        });
        outcome.reported.insert("work", work.collect());
        outcome
    }

    async fn advance(&self, orchestrator: &Orchestrator, process: &Process, turn: &Turn) -> Result<Run, TurnError> {
        if let Input::Message(goal) = &turn.input {
            self.message.replace((goal.clone(), 0));
            process.run.take();
        }
        let (id, goal) =
            (format!("{}-{}", conversation_id(turn), turn.session.turn()), self.message.borrow().0.clone());
        let (mut run, is_resumed) = match process.run.take() {
            Some(run) => (run, false),
            None => (orchestrator.run(&id, &goal, &turn.cancel).await, true),
        };
        let mut decided = Ok(());
        if let Input::Decision(decision) = &turn.input {
            let (approval, decision) = self.decided(decision);
            decided = orchestrator.decide(&mut run, &approval, decision, &turn.cancel).await;
        }
        process.run.replace(Some(run.clone()));
        // After a restart, the run may have ended before it came back to the request.
        if is_resumed { Ok(run) } else { decided.map(|()| run) }
    }
}

fn abstained(abstention: Abstention) -> Outcome {
    let reason = match abstention.clone() {
        Abstention::Planner(ended) | Abstention::Synthesiser(ended) => told(ended).reason,
        Abstention::Plan(_) => "invalid-plan".into(),
        Abstention::AllWorkersFailed => "workers-failed".into(),
    };
    because(Status::Abstained, &reason, abstention)
}
