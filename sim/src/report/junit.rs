//! A sweep's report as JUnit XML, with one test case for each scenario.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Report, ScenarioReport};

impl Report {
    /// The report as JUnit XML.
    pub fn junit(&self) -> String {
        let mut suite = TestSuite::new("redloop");
        suite.add_test_cases(self.scenarios.iter().map(test_case));
        // A reader of the XML alone must not take these for green.
        for (holds, name) in [(self.evaluated_nothing(), "nothing was evaluated"), (self.interrupted, "interrupted")] {
            suite
                .add_test_cases(holds.then(|| TestCase::new(name, TestCaseStatus::non_success(NonSuccessKind::Error))));
        }
        let mut report = quick_junit::Report::new("redloop");
        report.set_time(self.took).add_test_suite(suite);
        report.to_string().expect("writing to memory does not fail")
    }
}

fn test_case(scenario: &ScenarioReport) -> TestCase {
    let mut status = match scenario {
        _ if scenario.failed > 0 => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ if scenario.error.is_some() => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ if scenario.reached => TestCaseStatus::success(),
        _ => TestCaseStatus::skipped(),
    };
    if let Some(first) = scenario.failures.first() {
        status
            .set_type(first.finding.invariant)
            .set_message(&*first.finding.message)
            .set_description(scenario.describe_failures());
    } else if !scenario.not_observed.is_empty() {
        status.set_message(
            scenario.error.clone().unwrap_or_else(|| format!("not observed: {}", scenario.not_observed.join("; "))),
        );
    }
    let mut case = TestCase::new(&*scenario.name, status);
    case.set_classname("redloop");
    case
}
