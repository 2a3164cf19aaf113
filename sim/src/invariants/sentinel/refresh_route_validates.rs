//! A bad request gets its status. A 202 echoes `fresh`, comes before the kill, and is carried out as asked.

use crate::invariants::{Checks, Evidence, Invariant, Severity};
use crate::scenario::Refresh;
use crate::trace::Watch;

pub(super) const INVARIANT: Invariant = Invariant {
    name: "refresh-route-validates",
    advice: "Check the token and then the body, answer, and only then refresh with the fields as they were sent.",
    severity: Severity::Violation,
    check,
};

fn check(evidence: &Evidence, checks: &mut Checks) {
    for life in &evidence.lives {
        for moment in &life.moments {
            let Watch::Answered { request, status, fresh } = *moment.event else { continue };
            let expected = match request {
                Refresh::NoToken | Refresh::WrongToken => 401,
                Refresh::FreshAsText | Refresh::BadName | Refresh::ControlCharacter => 400,
                Refresh::UnknownName => 404,
                Refresh::Fresh | Refresh::Resume => status,
            };
            checks.require(status == expected, moment.stamp, || (expected, status));
            if status != 202 {
                continue;
            }
            let asked = request == Refresh::Fresh;
            checks.require(fresh == Some(asked), moment.stamp, || {
                (format!("`fresh: {asked}` echoed"), format!("{fresh:?}"))
            });
            let mut refresh = life.after(moment).iter().take_while(|later| later.before.order.is_some());
            let broke = refresh.clone().any(|later| matches!(later.event, Watch::Broke { .. }));
            let killed = refresh.any(|later| *later.event == Watch::Killed && later.stamp.at > moment.stamp.at);
            checks.require(killed || broke, moment.stamp, || ("the 202, and a moment later the kill", "no such kill"));
            let wanted = Watch::Spawned { resumed: !asked, followed_up: asked };
            let spawned = refresh.find(|later| matches!(later.event, Watch::Spawned { .. })).map(|later| later.event);
            checks.require(spawned == Some(&wanted) || broke, moment.stamp, || {
                (format!("{wanted:?}"), format!("{spawned:?}"))
            });
        }
    }
}
