//! What many runs of one scenario add up to, in memory that does not grow with their number.

use std::collections::{BTreeMap, BTreeSet};

use super::Run;
use crate::chance::fingerprint;
use crate::fault::Fault;

/// Adding runs in any order gives the same tally.
#[derive(Default)]
pub(super) struct Tally {
    pub runs: u64,
    pub failed: u64,
    pub digest: u64,
    pub exercised: BTreeSet<&'static str>,
    pub marks: BTreeSet<&'static str>,
    /// The written faults that have fired in no run.
    pub unfired: Option<Vec<Fault>>,
    pub tools_observed: bool,
    pub findings: BTreeMap<&'static str, Group>,
}

/// The runs that broke one invariant.
pub(super) struct Group {
    pub runs: u64,
    /// The lowest seed among them.
    pub seed: u64,
    pub run: Run,
}

impl Tally {
    pub(super) fn add(&mut self, scenario: &str, seed: u64, run: &Run, digest: u64, failed: bool) {
        self.runs += 1;
        self.failed += u64::from(failed);
        self.digest = self.digest.wrapping_add(fingerprint((scenario, seed, digest)));
        self.exercised.extend(&run.exercised);
        self.marks.extend(&run.marks);
        self.tools_observed |= run.trace.tools_observed;
        self.unfired.get_or_insert_with(|| run.trace.unfired.clone()).retain(|fault| run.trace.unfired.contains(fault));
        for finding in &run.findings {
            let group =
                self.findings.entry(finding.invariant).or_insert_with(|| Group { runs: 0, seed, run: run.clone() });
            group.runs += 1;
            if seed < group.seed {
                (group.seed, group.run) = (seed, run.clone());
            }
        }
    }
}
