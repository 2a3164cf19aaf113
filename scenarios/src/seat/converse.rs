//! The job `converse`: one agent, one conversation, and what the host does after a crash.

use redloop_harness::{self as harness, Agent, Conversation, StoreError};
use redloop_sim::{Input, Outcome, Turn};

use super::{Host, Process, conversation_id, outcome};

impl Host {
    pub(super) async fn converse(&self, process: &Process, turn: &Turn) -> Outcome {
        let agent = process.setup.worker();
        let mut conversation = match self.open(&agent, process, turn).await {
            Ok(conversation) => conversation,
            Err(_) if turn.cancel.is_cancelled() => return outcome::told(harness::Outcome::Cancelled),
            Err(error) => return outcome::told(error.into()),
        };
        let ended = match &turn.input {
            Input::Resume(_) if conversation.exchanges().len() > self.message.borrow().1 => {
                agent.resume(&mut conversation, &turn.cancel).await
            }
            Input::Message(message) | Input::Resume(message) => {
                self.message.replace((message.clone(), conversation.exchanges().len()));
                agent.send(&mut conversation, message, &turn.cancel).await
            }
            Input::Decision(decision) => {
                let (approval, decision) = self.decided(decision);
                agent.decide(&mut conversation, &approval, decision, &turn.cancel).await
            }
        };
        if let harness::Outcome::Pending(approval) = &ended.outcome {
            self.shown.borrow_mut().push(approval.clone());
        }
        self.home(&agent, process).borrow_mut().insert(turn.conversation, conversation);
        outcome::of_turn(ended)
    }

    /// An agent with no store works on a copy, so that a crash takes it back to where it last returned.
    async fn open(&self, agent: &Agent, process: &Process, turn: &Turn) -> Result<Conversation, StoreError> {
        if let Input::Message(message) = &turn.input {
            // Until the message has been sent, no conversation can have it.
            self.message.replace((message.clone(), usize::MAX));
            if turn.session.world().scenario().agent.reconciles {
                agent.reconcile(&turn.cancel).await?;
            }
        }
        let held = self.home(agent, process).borrow().get(&turn.conversation).cloned();
        let id = conversation_id(turn);
        Ok(match held {
            Some(conversation) => conversation,
            None => agent.load(&id).await?.unwrap_or_else(|| Conversation::new(id)),
        })
    }

    fn home<'a>(&'a self, agent: &Agent, process: &'a Process) -> &'a super::Conversations {
        if agent.conversations.is_some() { &process.conversations } else { &self.returned }
    }
}
