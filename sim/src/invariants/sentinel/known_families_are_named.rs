//! A wedge of a known family is confirmed in time, and every event and escalation about a wedge carries its kind.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::trace::{Logged, Watch, excerpt};

pub(super) const INVARIANT: Invariant = Invariant {
    name: "known-families-are-named",
    advice: "Match each family's signature across wrapped lines, and keep its name with the case.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for life in &evidence.lives {
        if let Some(&wedge) = life.wedges().first().filter(|wedge| wedge.family.is_some()) {
            life.require_confirmation(wedge, checks);
        }
        let mut escalated = life.logged("escalated").map(|moment| moment.before.case);
        for moment in &life.moments {
            let kind_of = |case: Option<(_, &'_ Logged)>| case.map_or("none".to_owned(), |(_, line)| line.kind.clone());
            let (expected, kind) = match (moment.event, moment.before.wedge) {
                (Watch::Logged(line), Some(wedge)) if line.name == "suspected" => {
                    (wedge.family.unwrap_or("repeated-failure").to_owned(), &line.kind)
                }
                (Watch::Logged(line), _) if line.name != "suspected" => (kind_of(moment.before.case), &line.kind),
                (Watch::Paged { kind }, _) => (kind_of(escalated.next().flatten()), kind),
                _ => continue,
            };
            checks.require(*kind == expected, moment.stamp, || {
                (format!("the kind {}", excerpt(&expected, 40)), excerpt(kind, 40))
            });
        }
    }
}
