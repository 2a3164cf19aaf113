//! The model is told of a success only if there was one, and of every effect, if only as an unknown outcome.

use crate::fault::Site;
use crate::invariants::declared::reading::{results, struck_at};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::{ToolEnd, excerpt};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "effects-are-admitted",
    advice: "Store a call as started before it runs, and settle it by its key before the next request.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let Some(declared) = evidence.declared else { return };
    for turns in evidence.sessions() {
        let may_not_know = struck_at(turns, &[Site::Connect, Site::Settle]) > 0 || !evidence.trace.slack.is_zero();
        for (request, sent, issued) in results(evidence, turns).filter(|(_, _, issued)| !issued.may_be_a_repeat()) {
            let is_admitted = match &*sent.text {
                text if text == declared.unknown => may_not_know,
                text if text == declared.not_run || text.starts_with(declared.failure_prefix) => {
                    issued.run.is_none_or(|run| run.effect.is_none())
                }
                _ => {
                    !sent.is_error
                        && issued.run.is_some()
                        && !matches!(issued.end(), Some(ToolEnd::FailedBeforeEffect | ToolEnd::Fatal))
                }
            };
            checks.require(is_admitted, request.stamp, || {
                let fate = if issued.run.is_some_and(|run| run.effect.is_some()) { "its effect" } else { "no effect" };
                (format!("a result of {} that shows {fate}", issued.call.name), excerpt(&sent.text, 120))
            });
        }
    }
}
