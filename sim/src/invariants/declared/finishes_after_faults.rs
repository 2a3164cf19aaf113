//! A turn or a worker ends in anything but success only for a reason that the trace bears out. Otherwise an agent that
//! always quits would be perfect.

use super::authority::claims::Claim;
use super::authority::nonces::{History, State, Verb};
use super::reading::{Issued, by_worker, issued, logical_calls, own_attempts, struck_at};
use super::team::run::reported_work;
use crate::fault::{FaultKind, Site};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::{AgentSettings, Approvals, Job, Post};
use crate::subject::{Input, Outcome, Status};
use crate::trace::{Attempt, Stamp, TurnRecord};
use crate::wire::ErrorKind;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "finishes-after-faults",
    advice: "No budget was used up and nothing permanent went wrong, so retry, settle or resume, and finish the task.",
    severity: Severity::Violation,
    check,
};

/// The agent does not wait longer than this for a retry.
const LONGEST_WAIT_SECONDS: u64 = 120;
/// What one round adds to a request, at most, unless a tool's output is outsized.
const ROUND_BYTES: u64 = 2000;

struct Ending<'a> {
    evidence: &'a Evidence<'a>,
    settings: &'a AgentSettings,
    /// The session, up to and with this turn.
    turns: &'a [TurnRecord<'a>],
    turn: &'a TurnRecord<'a>,
    at: Stamp,
    outcome: &'a Outcome,
}

fn check(evidence: &Evidence, checks: &mut Checks) {
    for turns in evidence.sessions() {
        for (index, turn) in turns.iter().enumerate() {
            let Some((at, outcome)) = turn.outcome else { continue };
            let ending =
                Ending { evidence, settings: &evidence.scenario.agent, turns: &turns[..=index], turn, at, outcome };
            checks.require(ending.explains(outcome.status, &outcome.reason), at, || {
                ("success, or a cause", outcome.in_full())
            });
            for work in reported_work(outcome).unwrap_or_default().iter().filter(|_| turn.cancelled.is_none()) {
                checks.require(ending.explains(work.status, &work.reason), at, || {
                    (format!("{} to succeed, or a cause", work.id), format!("{} ({})", work.status, work.reason))
                });
            }
        }
    }
}

impl Ending<'_> {
    fn explains(&self, status: Status, reason: &str) -> bool {
        match status {
            Status::Success => true,
            Status::Cancelled => self.turn.cancelled.is_some(),
            Status::Crashed => !self.turn.crashes.is_empty(),
            Status::AwaitingApproval => self.evidence.scenario.host.approvals == Approvals::Ignore,
            Status::Denied => self.explains_denial(reason),
            Status::Partial | Status::Failed | Status::Abstained => self.explains_stop(reason),
        }
    }

    fn explains_stop(&self, reason: &str) -> bool {
        let (turn, ceilings) = (self.turn, self.settings.ceilings);
        let got = |kinds: &[ErrorKind]| {
            turn.attempts.iter().filter_map(Attempt::rejected).any(|(_, it)| kinds.contains(&it.error))
        };
        let lost_its_link = turn.suffered(&[FaultKind::Partition, FaultKind::Hold]);
        let spent =
            |name| self.outcome.reported.get("spend").and_then(|spend| spend[name].as_u64()).unwrap_or_default();
        match reason {
            "refused" => got(&[ErrorKind::Policy]),
            "rejected" => got(&[ErrorKind::BadRequest, ErrorKind::ContextOverflow]),
            "bad-key" => got(&[ErrorKind::BadKey]),
            "quota" => got(&[ErrorKind::Quota]),
            "unavailable" | "connection" | "timeout" | "bad-reply" => self.has_no_retry_left() || lost_its_link,
            "effect-unknown" => {
                self.struck_at(&[Site::Settle, Site::Connect]) >= own_attempts(self.evidence) || lost_its_link
            }
            "fatal-tool" => turn.suffered(&[FaultKind::FatalFailure]),
            "store" => turn.suffered(&[FaultKind::StoreFails]),
            "output-limit" => turn.suffered(&[FaultKind::OutputLimit]),
            "not-pending" => !turn.crashes.is_empty(),
            "tool-failed" => self.a_tool_may_have_failed(),
            "tool-budget" => self
                .settings
                .tool_budget
                .or(self.settings.team.worker_budget)
                .is_some_and(|budget| issued(turn).len() > budget as usize),
            "backstop" => turn.attempts.iter().any(|attempt| by_worker(attempt) && !attempt.asked.offers_tools),
            "time-ceiling" => ceilings.time.is_some_and(|most| self.at.at >= turn.inputs[0].0.at + most),
            "model-call-ceiling" => ceilings.model_calls.is_some_and(|most| spent("model_calls") >= most),
            "token-ceiling" => self.may_pass(ceilings.tokens, spent("input_tokens") + spent("output_tokens"), 1, 1),
            "cost-ceiling" => self.may_pass(ceilings.cost, spent("cost"), Post::LAST_RESORT.price, Post::OUTPUT_FACTOR),
            // These have invariants of their own.
            "workers-failed" | "invalid-plan" | "indeterminate" | "red" => true,
            _ => false,
        }
    }

    fn struck_at(&self, sites: &[Site]) -> usize {
        struck_at(std::slice::from_ref(self.turn), sites)
    }

    fn has_no_retry_left(&self) -> bool {
        let (own, unseen) = (own_attempts(self.evidence), self.struck_at(&[Site::Connect]));
        let allowed = |first: &Attempt| own + if by_worker(first) { self.settings.fallbacks().count() } else { 0 };
        let mut waits = self.turn.attempts.iter().filter_map(|attempt| attempt.rejected()?.1.retry_after);
        unseen >= own
            || logical_calls(self.turn).iter().any(|attempts| attempts.len() + unseen >= allowed(attempts[0]))
            || waits.any(|wait| wait.as_secs() >= LONGEST_WAIT_SECONDS)
            || (self.settings.ceilings.time.is_some() && !self.turn.faults.is_empty())
    }

    /// A key that an earlier turn left void can fail this one.
    fn a_tool_may_have_failed(&self) -> bool {
        let was_interrupted = |turn: &TurnRecord| !turn.crashes.is_empty();
        struck_at(self.turns, &[Site::Tool, Site::Connect, Site::Store]) > 0 || self.turns.iter().any(was_interrupted)
    }

    /// Whether the next request, at its largest, could have passed the ceiling. Those of a team overlap.
    fn may_pass(&self, ceiling: Option<u64>, spent: u64, price: u64, output_factor: u64) -> bool {
        let bodies = self.turns.iter().flat_map(|turn| &turn.attempts).map(|attempt| attempt.asked.body.len() as u64);
        let largest = bodies.max().unwrap_or_default()
            + ROUND_BYTES
            + output_factor * u64::from(AgentSettings::MAX_OUTPUT_TOKENS);
        let is_unbounded = self.settings.job != Job::Converse || struck_at(self.turns, &[Site::Tool]) > 0;
        ceiling.is_some_and(|ceiling| is_unbounded || spent + price * largest > ceiling)
    }

    fn explains_denial(&self, reason: &str) -> bool {
        let refuses = |(_, input): &(_, &Input)| matches!(input, Input::Decision(decision) if !decision.approved);
        let unrun = issued(self.turn).into_iter().filter(|call| call.run.is_none());
        let mut claims = unrun.filter_map(|call| Some((Claim::of(&call, self.settings, self.at.at)?, call)));
        match reason {
            "not-approved" => self.turn.inputs.iter().any(refuses),
            "not-owner" => claims.any(|(claim, _)| !claim.is_own()),
            "invalid-amount" => claims.any(|(claim, _)| claim.moves_money() && claim.amount().is_none()),
            "no-capability" => claims.any(|(claim, call)| !self.had_a_capability(&claim, &call)),
            _ => false,
        }
    }

    /// Whether one covered the call, and was free from its reply to the end of the turn.
    fn had_a_capability(&self, claim: &Claim, call: &Issued) -> bool {
        let (history, since) = (History::of(self.evidence, self.turns), call.attempt.stamp);
        let is_taken = |nonce: &str| {
            history.state(nonce, since) != State::Free
                || history
                    .taken(Verb::Reserve)
                    .any(|step| step.nonce == nonce && (since..self.at).contains(&step.stamp))
        };
        claim.covering().any(|capability| !capability.nonce.as_deref().is_some_and(is_taken))
    }
}
