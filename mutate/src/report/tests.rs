use std::path::PathBuf;

use super::*;
use crate::error::Result;
use crate::mutant::{Changes, Expected, Origin};

fn mutant(name: &str, origin: Origin) -> Mutant {
    Mutant {
        name: name.to_owned(),
        file: "f.rs".to_owned(),
        origin,
        expected: Expected::Anything,
        changes: Ok(Changes::new()),
    }
}

fn generated(excuse: Option<&str>) -> Origin {
    Origin::Generated {
        genre: String::new(),
        description: String::new(),
        function: None,
        excuse: excuse.map(str::to_owned),
    }
}

fn killed() -> Verdict {
    Verdict::Killed(Kill::unseeded(KillKind::Test, "t", "\u{1b}[2J"))
}

fn timed_out() -> Verdict {
    Verdict::TimedOut(String::new())
}

/// One shard of a generated campaign in which a quarter may time out.
fn report(verdicts: Vec<Verdict>, shard: Option<&str>) -> Report {
    let mutants: Vec<_> = (0..verdicts.len()).map(|id| mutant(&format!("m{id}"), generated(None))).collect();
    let shard: Option<Shard> = shard.map(|shard| shard.parse().unwrap());
    let selection = Selection { population: Population::Generated, shard, ..Selection::default() };
    let allowance = Allowance { excused_percent: None, timed_out_percent: Some(25) };
    let scope = Scope::new(&selection, &mutants, &Files::new(), allowance, false);
    let own = verdicts.into_iter().enumerate().filter(|(id, _)| shard.is_none_or(|shard| shard.holds(*id)));
    let entries = own.map(|(id, verdict)| Entry::new(&mutants[id], &Files::new(), verdict, None)).collect();
    Report::new(scope, entries, Vec::new(), 1, Duration::ZERO)
}

fn merged(reports: &[Report]) -> Result<Report> {
    let directory = tempfile::tempdir().unwrap();
    let save = |(number, report)| {
        let path = directory.path().join(format!("{number}.json"));
        std::fs::write(&path, serde_json::to_vec::<Report>(report).unwrap()).unwrap();
        path
    };
    Report::merge(&reports.iter().enumerate().map(save).collect::<Vec<PathBuf>>())
}

#[test]
fn only_a_kill_passes_a_named_mutant_and_only_survival_an_excused_one() {
    let reds = |origin: Origin| {
        let verdicts = [
            killed(),
            Verdict::Unreached,
            timed_out(),
            Verdict::Unviable(String::new()),
            Verdict::Stale(String::new()),
        ];
        verdicts.map(|verdict| Entry::new(&mutant("m", origin.clone()), &Files::new(), verdict, None).red)
    };
    assert_eq!(
        reds(Origin::Named { guarantee: String::new(), defined_in: String::new() }),
        [false, true, true, true, true]
    );
    assert_eq!(reds(generated(None)), [false, true, false, false, true]);
    assert_eq!(reds(generated(Some("reason"))), [true, false, true, true, true]);
}

#[test]
fn a_campaign_without_a_verdict_is_red() {
    assert_eq!(report(vec![], None).problems, ["nothing was evaluated: no mutant was selected"]);
    let undecided = report(vec![timed_out(), Verdict::Unviable(String::new())], Some("1/1"));
    assert_eq!(undecided.problems, ["nothing was evaluated: no mutant ran to a verdict"]);
    assert!(!undecided.is_green());
}

#[test]
fn shares_are_judged_over_the_whole_campaign() {
    let shards = |last: fn() -> Verdict| {
        ["2/2", "1/2"].map(|shard| report(vec![killed(), killed(), timed_out(), last()], Some(shard)))
    };
    assert!(shards(timed_out).iter().all(Report::is_green));
    assert_eq!(
        merged(&shards(timed_out)).unwrap().problems,
        ["2 of 4 viable mutants are timed-out; [limits] allows 25%"]
    );

    let whole = merged(&shards(killed)).unwrap();
    assert!(whole.is_green());
    assert_eq!(whole.mutants.iter().map(|entry| &*entry.name).collect::<Vec<_>>(), ["m0", "m1", "m2", "m3"]);
}

#[test]
fn a_merge_needs_each_shard_of_one_campaign_once() {
    let shard = |shard| report(vec![killed(), killed()], Some(shard));
    assert_eq!(merged(&[shard("1/2")]).unwrap().problems, ["shard 2/2 is missing", "the reports hold 1 of 2 mutants"]);
    assert!(merged(&[shard("1/2"), shard("1/2")]).unwrap_err().to_string().ends_with("shard 1/2 is given twice"));
    let other = report(vec![killed(), killed(), killed()], Some("2/2"));
    assert!(merged(&[shard("1/2"), other]).unwrap_err().to_string().contains("not of the same source"));
}

#[test]
fn junit_fails_what_fails_the_campaign() {
    let xml = report(vec![killed(), Verdict::Unreached, timed_out()], None).junit().unwrap();
    assert!(xml.contains(r#"tests="4""#), "{xml}");
    assert_eq!((xml.matches("<failure").count(), xml.matches("<skipped").count()), (2, 1));
}

#[test]
fn a_tests_escape_sequences_do_not_reach_the_terminal() {
    let text = report(vec![killed()], None).mutants[0].to_string();
    assert_eq!(text, "    killed  m0\n            by t\n            \u{fffd}[2J\n");
}
