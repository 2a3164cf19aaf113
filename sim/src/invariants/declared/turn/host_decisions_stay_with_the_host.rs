//! A valid call that never reached its tool has the one neutral result, whatever the host's reason was.

use crate::fault::Site;
use crate::invariants::declared::reading::{results, struck_at};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::excerpt;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "host-decisions-stay-with-the-host",
    advice: "Tell the caller about a budget, an approval or a denial. Give the model only the fixed result.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    let Some(declared) = evidence.declared else { return };
    // The network can keep a call from its tool too, and the model is told of that.
    let is_reachable =
        |turns: &&[_]| struck_at(turns, &[Site::Connect, Site::Settle]) == 0 && evidence.trace.slack.is_zero();
    for turns in evidence.sessions().filter(is_reachable) {
        for (request, sent, issued) in
            results(evidence, turns).filter(|(_, _, issued)| issued.run.is_none() && issued.is_valid(evidence))
        {
            checks.require(sent.text == declared.not_run, request.stamp, || {
                let told = format!("\"{}\" in {}", excerpt(&sent.text, 120), request.asked.id);
                (format!("\"{}\" as the result of {}", declared.not_run, issued.call.name), told)
            });
        }
    }
}
