//! Sweeps, shrinking and cases.

use std::num::NonZeroUsize;
use std::sync::Arc;

use redloop_sim::{Accepted, FaultKind, Scenario, Sweep};

use crate::agent::{Bug, lab};
use crate::{built_in, sweep, written};

const STORMY: &str = "
    [[model]]
    replies = [{ calls = [{}] }, { calls = [{}] }, { calls = [{}] }]
    [random_faults]
    only = ['server-error', 'rate-limit', 'rechunk', 'lose-reply', 'fail-before-effect']
    one_in = 1
    most = 6";

#[test]
fn a_failure_shrinks_to_its_one_fault_and_the_saved_case_fails_alike() {
    let (out, buggy) = (tempfile::tempdir().unwrap(), lab(Bug::ResendsToolCalls));
    let seed = (0..).find(|seed| {
        let run = buggy.run(&Arc::new(written(STORMY)), *seed).unwrap();
        run.trace.drawn.len() >= 5 && !run.findings.is_empty()
    });
    let report =
        sweep(&buggy, written(STORMY), &Sweep { from: seed.unwrap(), out: Some(out.path().into()), ..Sweep::of(1) });
    let [failure] = &report.scenarios[0].failures[..] else { panic!("{report}") };
    let case = Scenario::read(failure.case.as_ref().unwrap()).unwrap();
    assert_eq!(case.faults.iter().map(ToString::to_string).collect::<Vec<_>>(), ["lose-reply at turn 1 tool 1"]);
    assert_eq!((case.seed, &case.random_faults, failure.flaky), (seed, &None, false));

    let replay = buggy.replay(&case, None).unwrap();
    assert_eq!((replay.passed(), replay.trace().digest()), (false, failure.trace.digest()));
    assert!(lab(Bug::None).replay(&case, None).unwrap().passed());
}

#[test]
fn a_case_outlasts_more_kinds_of_fault_though_its_seed_does_not() {
    let (out, buggy) = (tempfile::tempdir().unwrap(), lab(Bug::ResendsToolCalls));
    let report = sweep(&buggy, written(STORMY), &Sweep { out: Some(out.path().into()), ..Sweep::of(50) });
    let failure = &report.scenarios[0].failures[0];
    let saved = std::fs::read_to_string(failure.case.as_ref().unwrap()).unwrap();

    let widened = Arc::new(written(&STORMY.replace("only = [", "only = ['stream', 'network', 'bad-key', ")));
    let plan = |scenario| buggy.run(scenario, failure.seed).unwrap().trace.drawn;
    assert_ne!(plan(&widened), plan(&Arc::new(written(STORMY))));

    // A case draws nothing, and names its faults, so no list of kinds has a say in its run.
    let replay = buggy.replay(&Scenario::parse("written", "", &saved).unwrap(), None).unwrap();
    assert_eq!((replay.passed(), &replay.trace().drawn[..]), (false, &[][..]));
    assert_eq!(replay.trace().digest(), failure.trace.digest());
    assert!(saved.contains("kind = \"lose-reply\""), "{saved}");
}

#[test]
fn a_case_whose_fault_no_longer_fires_is_an_error() {
    let case = written("seed = 1\n[[faults]]\nkind = 'server-error'\nat = 'call 9'");
    let error = lab(Bug::None).replay(&case, None).unwrap_err();
    assert_eq!(
        error.to_string(),
        "error: written is stale, and so proves nothing: the agent never gets to server-error at call 9"
    );
    assert_eq!((error.exit_status(), sweep(&lab(Bug::None), case, &Sweep::of(9)).exit_status()), (2, 2));
}

#[test]
fn a_sweep_that_evaluates_nothing_is_red() {
    let out_of_reach = written("[[faults]]\nkind = 'store-fails'\nat = 'store'");
    assert_eq!(sweep(&lab(Bug::None), out_of_reach, &Sweep::of(3)).exit_status(), 1);
    assert_eq!(sweep(&lab(Bug::None), written(STORMY), &Sweep::of(0)).exit_status(), 1);
    assert_eq!(lab(Bug::None).sweep(&[], &Sweep::of(3), &|_| {}).unwrap().exit_status(), 1);
}

#[test]
fn the_digest_depends_on_the_seeds_and_not_on_jobs_or_shards() {
    let digest =
        |options: Sweep| u64::from_str_radix(&sweep(&lab(Bug::None), written(STORMY), &options).digest, 16).unwrap();
    let whole = digest(Sweep { jobs: NonZeroUsize::new(1), ..Sweep::of(50) });
    assert_eq!(digest(Sweep { jobs: NonZeroUsize::new(5), ..Sweep::of(50) }), whole);
    assert_ne!(digest(Sweep { from: 1, ..Sweep::of(50) }), whole);
    let shards = ["1/3", "2/3", "3/3"].map(|shard| digest(Sweep { shard: shard.parse().unwrap(), ..Sweep::of(50) }));
    assert_eq!(shards.into_iter().fold(0, u64::wrapping_add), whole);
}

#[test]
fn the_last_seed_runs_and_is_saved_and_none_comes_after_it() {
    let (out, buggy) = (tempfile::tempdir().unwrap(), lab(Bug::AlwaysQuits));
    let last = Sweep { from: u64::MAX, out: Some(out.path().into()), ..Sweep::of(1) };
    let report = sweep(&buggy, built_in("any-no-faults"), &last);
    assert_eq!(Scenario::read(report.scenarios[0].failures[0].case.as_ref().unwrap()).unwrap().seed, Some(u64::MAX));
    assert!(buggy.sweep(&[built_in("any-no-faults")], &Sweep { from: u64::MAX, ..Sweep::of(2) }, &|_| {}).is_err());
}

#[test]
fn a_run_that_does_not_repeat_shows_the_first_event_that_differs() {
    let report = sweep(&lab(Bug::CountsAcrossRuns), built_in("any-no-faults"), &Sweep::of(64));
    let [failure] = &report.scenarios[0].failures[..] else { panic!("{report}") };
    assert_eq!((failure.finding.invariant, failure.finding.event, failure.runs), ("runs-repeat", 1, 2));
    assert!(failure.finding.expected.contains("say what you did. ("), "{}", failure.finding.expected);
}

#[test]
fn seeds_switch_kinds_off_and_the_world_heals() {
    let scenario = Arc::new(written(STORMY));
    let plans: Vec<_> = (0..100).map(|seed| lab(Bug::None).run(&scenario, seed).unwrap().trace.drawn).collect();
    assert_eq!(plans.iter().map(Vec::len).max(), Some(6));
    let is_all =
        |kind: FaultKind| plans.iter().any(|plan| plan.len() > 2 && plan.iter().all(|fault| fault.kind == kind));
    assert!([FaultKind::ServerError, FaultKind::Rechunk, FaultKind::FailBeforeEffect].into_iter().all(is_all));
}

#[test]
fn an_accepted_finding_is_reported_and_the_rest_still_gate() {
    let (file, buggy) = (tempfile::NamedTempFile::new().unwrap(), lab(Bug::MendsCutArguments));
    let read = |text: &str| {
        std::fs::write(&file, text).unwrap();
        Accepted::read(file.path(), buggy.invariants())
    };
    let lenient =
        buggy.clone().accepting(read("[[accept]]\ninvariant = 'no-false-success'\nreason = 'known'").unwrap());
    let report = sweep(&lenient, built_in("any-cut-text"), &Sweep::of(2));
    assert_eq!((report.exit_status(), report.scenarios[0].accepted[0].reason.as_deref()), (0, Some("known")));
    assert_eq!(sweep(&lenient, built_in("any-cut-number"), &Sweep::of(2)).exit_status(), 1);

    let error = |text| read(text).unwrap_err().to_string();
    assert!(
        error("[[accept]]\ninvariant = 'no-false-sucess'\nreason = 'x'").contains("did you mean `no-false-success`?")
    );
    assert!(error("[[accept]]\ninvariant = 'no-hang'\nreason = ' '").contains("only with a reason"));
}
