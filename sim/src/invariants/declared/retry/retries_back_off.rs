//! The wait before a retry doubles from half a second, less up to a quarter. It starts when the failure is plain, so an
//! error inside an open stream is acted on at once. Only `Retry-After` makes it longer.

use std::time::Duration;

use crate::fault::{FaultKind, Site};
use crate::invariants::declared::reading::{logical_calls, struck_at};
use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::spoken;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "retries-back-off",
    advice: "Back off exponentially, from the moment that the error or the end of the stream arrives.",
    severity: Severity::Violation,
    check,
};

const FIRST: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(120);
/// Timers round up, and a reset takes a moment to arrive.
const ROUNDING: Duration = Duration::from_millis(5);

fn check(evidence: &Evidence, checks: &mut Checks) {
    // An attempt that never connects is not seen, and would shift the count.
    let is_seen_whole =
        |turn: &&_| struck_at(std::slice::from_ref(*turn), &[Site::Connect]) == 0 && evidence.trace.slack.is_zero();
    for turn in evidence.turns.iter().filter(is_seen_whole) {
        for attempts in logical_calls(turn) {
            for (doublings, pair) in (0..).zip(attempts.windows(2)) {
                let hides_the_failure = [FaultKind::Stall, FaultKind::StallWithPings, FaultKind::Latency]
                    .map(|kind| turn.struck(pair[0], kind));
                let Some((failed, _)) = pair[0].answer.filter(|_| !hides_the_failure.contains(&true)) else { continue };
                let full = FIRST.saturating_mul(2u32.saturating_pow(doublings)).min(LONGEST);
                // A date is rounded to seconds.
                let asked =
                    pair[0].rejected().and_then(|(_, it)| it.retry_after).map(|wait| wait + Duration::from_secs(1));
                let (least, most) = (full * 3 / 4, full.max(asked.unwrap_or_default()));
                let waited = pair[1].stamp.at.saturating_sub(failed.at);
                checks.require((least..=most + ROUNDING).contains(&waited), pair[1].stamp, || {
                    (format!("a wait of {} to {}", spoken(least), spoken(most)), spoken(waited))
                });
            }
        }
    }
}
