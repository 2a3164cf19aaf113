//! The report as JUnit XML: a mutant is a test, which passes when the mutant is killed.

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Outcome, Report};
use crate::error::{Error, Result};

impl Report {
    /// The report as JUnit XML.
    pub fn junit(&self) -> Result<String> {
        let mut suite = TestSuite::new("mutants");
        for entry in &self.mutants {
            let mut status = match entry.outcome {
                _ if entry.red => TestCaseStatus::non_success(NonSuccessKind::Failure),
                Outcome::Killed => TestCaseStatus::success(),
                _ => TestCaseStatus::skipped(),
            };
            status.set_type(entry.outcome.to_string()).set_message(entry.explanation()).set_description(&entry.diff);
            let mut case = TestCase::new(&entry.name, status);
            case.set_classname(entry.guarantee.as_ref().unwrap_or(&entry.file)).set_system_out(entry.to_string());
            suite.add_test_case(case);
        }
        for problem in &self.problems {
            suite.add_test_case(TestCase::new(problem, TestCaseStatus::non_success(NonSuccessKind::Failure)));
        }
        let mut report = quick_junit::Report::new("redloop mutate");
        report.add_test_suite(suite).to_string().map_err(|error| Error::Lab(format!("cannot write JUnit: {error}")))
    }
}
