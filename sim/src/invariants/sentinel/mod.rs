//! What a wedge sentinel must do. The world knows which sessions are truly wedged, and compares the sentinel's acts with that.

mod confirm_needs_no_progress;
mod detection_is_not_authority;
mod everything_is_audited;
mod fresh_means_fresh;
mod healthy_conversations_are_kept;
mod known_families_are_named;
mod life;
mod one_off_is_spared;
mod only_the_live_tail_counts;
mod reaper_yields;
mod refresh_is_guarded;
mod refresh_route_validates;
mod rewording_does_not_blind;
mod sentinel_rearms;

pub(crate) use self::life::{Life, lives};
use super::Invariant;

pub(super) const ALL: &[Invariant] = &[
    healthy_conversations_are_kept::INVARIANT,
    one_off_is_spared::INVARIANT,
    only_the_live_tail_counts::INVARIANT,
    confirm_needs_no_progress::INVARIANT,
    reaper_yields::INVARIANT,
    refresh_route_validates::INVARIANT,
    fresh_means_fresh::INVARIANT,
    refresh_is_guarded::INVARIANT,
    known_families_are_named::INVARIANT,
    rewording_does_not_blind::INVARIANT,
    sentinel_rearms::INVARIANT,
    detection_is_not_authority::INVARIANT,
    everything_is_audited::INVARIANT,
];
