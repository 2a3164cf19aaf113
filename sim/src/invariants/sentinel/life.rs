//! Replays each watched session from the trace, so that every event has beside it what was true just before.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::invariants::Checks;
use crate::scenario::{Recovery, Refresh};
use crate::subject::Input;
use crate::trace::{EventKind, Logged, Sign, Stamp, Trace, Watch, spoken};

pub(super) const SCAN: Duration = Duration::from_secs(20);
pub(super) const WINDOW: Duration = Duration::from_secs(45);
/// How soon after a turn that held it up a sentinel must act.
pub(super) const POLL: Duration = Duration::from_secs(1);

/// One watched session, from start to end.
pub(crate) struct Life<'a> {
    pub session: u32,
    pub careless: bool,
    pub recovery: Recovery,
    pub reap_idle_after: Option<Duration>,
    pub moments: Vec<Moment<'a>>,
    /// The messages of its turns, in order.
    pub messages: Vec<&'a str>,
    now: State<'a>,
}

pub(crate) struct Moment<'a> {
    pub stamp: Stamp,
    pub event: &'a Watch,
    pub before: State<'a>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct State<'a> {
    /// The truth, which no sentinel sees: the provider refuses this conversation for what is in it.
    pub poisoned: bool,
    pub stopped: bool,
    /// When the running turn began.
    pub busy_since: Option<Duration>,
    /// When the session last showed anything new.
    pub changed: Duration,
    /// When a turn last ended.
    pub shown: Duration,
    /// How many turns have begun.
    pub turns: usize,
    /// How many turns in a row, up to the latest that ended, are shown as rejected.
    pub rejections: usize,
    last_sign: Option<Sign>,
    /// What those rejections amount to.
    pub wedge: Option<Wedge>,
    /// The line that opened the sentinel's case, while it is open.
    pub case: Option<(Stamp, &'a Logged)>,
    /// A refresh that the route accepted, and that is not over.
    pub order: Option<Refresh>,
    /// The sentinel has announced a respawn, which is not over.
    pub respawning: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Wedge {
    /// The failure that made it one.
    pub needed: Stamp,
    /// The family of its latest telling failures, if it has one.
    pub family: Option<&'static str>,
}

pub(crate) fn lives(trace: &Trace) -> Vec<Life<'_>> {
    let mut lives = BTreeMap::new();
    for (index, event) in trace.events.iter().enumerate() {
        if let EventKind::Watch(Watch::Began { careless, recovery, reap_idle_after, .. }) = event.kind {
            let (session, (moments, messages, now)) = (event.session, Default::default());
            lives.insert(session, Life { session, careless, recovery, reap_idle_after, moments, messages, now });
        }
        if let Some(life) = lives.get_mut(&event.session) {
            life.add(Stamp { index, at: event.at }, &event.kind);
        }
    }
    lives.into_values().collect()
}

impl<'a> Life<'a> {
    fn add(&mut self, stamp: Stamp, kind: &'a EventKind) {
        let now = &mut self.now;
        match kind {
            EventKind::Input { input: Input::Message(text), .. } => {
                self.messages.push(text);
                (now.busy_since, now.changed, now.turns) = (Some(stamp.at), stamp.at, now.turns + 1);
            }
            EventKind::Rejected(rejected) => now.poisoned = rejected.caused,
            EventKind::Replied(_) => now.poisoned = false,
            // What follows was not given the time that it needs.
            EventKind::Watch(_) if self.moments.last().is_some_and(|last| *last.event == Watch::Ended) => {}
            EventKind::Watch(event) => {
                self.moments.push(Moment { stamp, event, before: *now });
                now.apply(stamp, event);
            }
            _ => {}
        }
    }

    /// The moments that follow `moment`.
    pub(super) fn after(&self, moment: &Moment) -> &[Moment<'a>] {
        &self.moments[self.moments.partition_point(|other| other.stamp <= moment.stamp)..]
    }

    /// The moments that log `name`.
    pub(super) fn logged(&self, name: &str) -> impl Iterator<Item = &Moment<'a>> {
        self.moments.iter().filter(move |moment| moment.logs(name))
    }

    /// The kills that the sentinel chose to make, as part of a respawn.
    pub(super) fn recoveries(&self) -> impl Iterator<Item = &Moment<'a>> {
        self.moments.iter().filter(|it| *it.event == Watch::Killed && it.before.respawning && it.before.order.is_none())
    }

    /// Each wedge that the session has shown.
    pub(super) fn wedges(&self) -> Vec<Wedge> {
        let mut wedges: Vec<_> = self.moments.iter().filter_map(|moment| moment.before.wedge).collect();
        wedges.dedup_by_key(|wedge| wedge.needed);
        wedges
    }

    /// Demands that `wedge`, for as long as it shows, is confirmed within a scan and a window of its last needed failure.
    /// A turn that is running when the window may end could still succeed, so its failure is needed too,
    /// or else one more window.
    pub(super) fn require_confirmation(&self, wedge: Wedge, checks: &mut Checks) {
        let due = wedge.needed.at + SCAN + WINDOW;
        let mut deadline = due;
        for moment in self.moments.iter().skip_while(|moment| moment.stamp <= wedge.needed) {
            if moment.before.wedge.is_none_or(|shown| shown.needed != wedge.needed) || moment.before.order.is_some() {
                return;
            }
            if moment.before.busy_since.is_some_and(|since| since <= due) {
                deadline = deadline.max(moment.stamp.at + POLL).min(due + WINDOW);
            }
            if moment.logs("confirmed") || moment.stamp.at > deadline {
                return checks.require(moment.stamp.at <= deadline, moment.stamp, || {
                    let (limit, waited) = (spoken(SCAN + WINDOW), spoken(moment.stamp.at - wedge.needed.at));
                    (
                        format!("session {}'s wedge confirmed within {limit}", self.session),
                        format!("no confirmation for {waited}"),
                    )
                });
            }
        }
    }
}

impl Moment<'_> {
    pub(super) fn logs(&self, name: &str) -> bool {
        matches!(self.event, Watch::Logged(line) if line.name == name)
    }
}

impl<'a> State<'a> {
    fn apply(&mut self, stamp: Stamp, event: &'a Watch) {
        match event {
            Watch::Shown { sign } => self.show(stamp, *sign),
            Watch::Healed => self.poisoned = false,
            Watch::Killed => {
                self.show(stamp, Sign::NoRejection);
                self.stopped = true;
            }
            Watch::Spawned { resumed, .. } => {
                self.poisoned &= resumed;
                (self.stopped, self.changed, self.order, self.respawning) = (false, stamp.at, None, false);
            }
            Watch::Broke { .. } if self.respawning => (self.order, self.respawning) = (None, false),
            Watch::Answered { request, status: 202, .. } => self.order = Some(*request),
            Watch::Logged(line) => match &*line.name {
                "suspected" => self.case = Some((stamp, line)),
                "cleared" | "respawned" => self.case = None,
                "respawning" => self.respawning = true,
                _ => {}
            },
            _ => {}
        }
    }

    fn show(&mut self, stamp: Stamp, sign: Sign) {
        let previous = self.last_sign.replace(sign);
        (self.busy_since, self.changed, self.shown) = (None, stamp.at, stamp.at);
        self.rejections = if sign == Sign::NoRejection { 0 } else { self.rejections + 1 };
        let family = match (previous, sign) {
            (_, Sign::ThinkingBlock) => Some("thinking-block-400"),
            (Some(Sign::Policy), Sign::Policy) => Some("aup-rejection"),
            _ => None,
        };
        self.wedge = match self.wedge {
            _ if self.rejections == 0 => None,
            Some(wedge) => Some(Wedge { family: family.or(wedge.family), ..wedge }),
            None => (family.is_some() || self.rejections >= 3).then_some(Wedge { needed: stamp, family }),
        };
    }
}
