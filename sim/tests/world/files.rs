//! Scenario files as people write and save them.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use redloop_sim::{Catalogue, Scenario};

use crate::written;

const SAMPLE: &str = r#"about = "A sample."

[[turns]]
say = """
Two
lines"""

[[faults]]
kind = "rate-limit"
at = "call 1"
retry_after = "2s"

[expect]
model_calls = { at_most = 4 }
"#;

fn error(text: &str) -> String {
    Scenario::parse("bad", "bad.toml", text).unwrap_err().to_string()
}

#[test]
fn a_mistake_is_shown_at_its_line_with_its_cause() {
    for (right, wrong, place, cause) in [
        ("retry_after", "retry_afer", "bad.toml:11:1", "did you mean `retry_after`?"),
        ("rate-limit", "rate-limt", "bad.toml:9:8", "did you mean `rate-limit`?"),
        ("rate-limit", "Rate-Limit", "bad.toml:9:8", "did you mean `rate-limit`?"),
        ("[expect]", "[expects]", "bad.toml:13:2", "did you mean `expect`?"),
        ("at_most", "atmost", "bad.toml:14:15", "did you mean `at_most`?"),
        ("call 1", "cal 1", "bad.toml:10:6", "did you mean `call`?"),
        ("call 1", "tool 1", "bad.toml:10:6", "`rate-limit` strikes at `call`"),
        ("rate-limit", "stall", "bad.toml:11:15", "`stall` takes no `retry_after`"),
        ("2s", "2", "bad.toml:11:15", "a duration reads like"),
        ("about", "version = 2\nnew_key", "bad.toml:1:11", "reads scenario versions up to 1"),
    ] {
        let error = error(&SAMPLE.replace(right, wrong));
        assert!(error.contains(place) && error.contains(cause), "{wrong}:\n{error}");
    }
    assert!(error("[[faults]]\nkind = 'hold'\nat = 'tool'").contains("needs `transport = \"turmoil\"`"));
    assert!(error("random_faults.only = ['streem']").contains("did you mean `stream`?"));
    assert_eq!(error("# Nothing.\n"), "error: bad.toml is empty");
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing() {
    assert_eq!(written(&format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"))), written(SAMPLE));
}

#[test]
fn deep_nesting_is_refused() {
    assert!(error(&format!("[[tools]]\nname = 'a'\nresult = {}", "[".repeat(100_000))).contains("bad.toml:3"));
}

#[test]
fn every_built_in_scenario_reads_back_as_it_is_written() {
    for scenario in Catalogue::for_any_agent().all().unwrap() {
        let read = Scenario::parse(&scenario.name, "", &scenario.to_toml()).unwrap();
        assert_eq!(read, Scenario { version: Some(1), ..scenario });
    }
}

#[test]
fn a_folder_gives_each_of_its_scenarios_once_and_refuses_two_of_one_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    std::fs::create_dir(path("deep")).unwrap();
    for name in ["b.toml", "deep/a.TOML", "notes.txt", ".b.toml"] {
        std::fs::write(path(name), SAMPLE).unwrap();
    }
    let select = |arguments: &[String]| Catalogue::for_any_agent().select(arguments);
    let names: Vec<_> =
        select(&[path(""), path("b.toml"), "any-quota".into()]).unwrap().into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["b", "a", "any-quota"]);
    std::fs::write(path("a.toml"), SAMPLE).unwrap();
    assert!(select(&[path("")]).unwrap_err().to_string().contains("two scenarios are named \"a\""));
    assert!(select(&["any-quote".into()]).unwrap_err().to_string().contains("did you mean `any-quota`?"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_file_is_an_error_or_reads_back(at in 0..SAMPLE.len(), length in 0..9usize, junk in "[\\[\\]{}=\"'.,\n0-9a-zé🙂-]{0,4}") {
        let damaged = format!("{}{junk}{}", &SAMPLE[..at], &SAMPLE[SAMPLE.len().min(at + length)..]);
        if let Ok(scenario) = Scenario::parse("written", "", &damaged) {
            prop_assert_eq!(written(&scenario.to_toml()), Scenario { version: Some(1), ..scenario });
        }
    }
}
