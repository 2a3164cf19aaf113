//! What any agent must do, whatever it is written in. An honest failure under a fault breaks none of these.

mod answers_are_whole;
mod arguments;
mod bad_arguments_are_checked;
mod budget_counts_each_call;
mod budget_stops_the_loop;
mod cancellation_is_final;
mod follows_rules;
mod history_stays_valid;
mod hopeless_retries_are_spared;
mod meets_expectations;
mod no_false_success;
mod no_hang;
mod no_panic;
mod no_retry_storm;
mod no_runaway;
mod one_effect_per_call;
mod only_whole_calls_run;
mod permanent_errors_are_not_retried;
mod retry_after_is_respected;
mod stalls_time_out;
mod succeeds_without_faults;

use super::Invariant;

/// Rules that name a particular mistake.
pub(super) const CAUSES: &[Invariant] = &[
    no_panic::INVARIANT,
    budget_stops_the_loop::INVARIANT,
    budget_counts_each_call::INVARIANT,
    only_whole_calls_run::INVARIANT,
    one_effect_per_call::INVARIANT,
    cancellation_is_final::INVARIANT,
    history_stays_valid::INVARIANT,
    no_false_success::INVARIANT,
    permanent_errors_are_not_retried::INVARIANT,
    retry_after_is_respected::INVARIANT,
    no_retry_storm::INVARIANT,
    stalls_time_out::INVARIANT,
];

/// Rules in place of those that need declared budgets.
pub(super) const UNDECLARED: &[Invariant] = &[succeeds_without_faults::INVARIANT];

/// Rules that many mistakes break, and advice.
pub(super) const SYMPTOMS: &[Invariant] = &[
    no_runaway::INVARIANT,
    no_hang::INVARIANT,
    meets_expectations::INVARIANT,
    follows_rules::INVARIANT,
    hopeless_retries_are_spared::INVARIANT,
    bad_arguments_are_checked::INVARIANT,
    answers_are_whole::INVARIANT,
];
