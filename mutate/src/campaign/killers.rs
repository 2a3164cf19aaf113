//! Which checks have killed which mutants. This orders the checks, and never decides a verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use crate::error::{AtPath, Result};
use crate::mutant::{Mutant, Origin};
use crate::suite::Check;

type LabelsByKey = BTreeMap<String, BTreeSet<String>>;

pub(super) struct Killers {
    path: PathBuf,
    known: Mutex<LabelsByKey>,
}

impl Killers {
    pub(super) fn load(path: PathBuf) -> Self {
        let known = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        Self { path, known: Mutex::new(known) }
    }

    pub(super) fn save(&self) -> Result<()> {
        std::fs::write(&self.path, serde_json::to_vec(&*self.known()).lab(&self.path)?).lab(&self.path)
    }

    pub(super) fn note(&self, mutant: &Mutant, check: &Check) {
        let keys = keys(mutant);
        let mut known = self.known();
        known.remove(&keys[0]);
        for key in keys {
            known.entry(key).or_default().insert(check.label());
        }
    }

    /// Whether `check` was this mutant's last killer, has killed in its function, and has killed in its file.
    pub(super) fn promise(&self, mutant: &Mutant, check: &Check) -> [bool; 3] {
        let (known, label) = (self.known(), check.label());
        keys(mutant).map(|key| known.get(&key).is_some_and(|labels| labels.contains(&label)))
    }

    fn known(&self) -> MutexGuard<'_, LabelsByKey> {
        self.known.lock().unwrap_or_else(|poison| poison.into_inner())
    }
}

/// No key holds a line number, so an edit above a mutant loses nothing.
fn keys(mutant: &Mutant) -> [String; 3] {
    let (own, function) = match &mutant.origin {
        Origin::Generated { description, function, .. } => (description, function.as_deref().unwrap_or_default()),
        Origin::Named { .. } => (&mutant.name, ""),
    };
    [format!("{}: {own}", mutant.file), format!("{} fn {function}", mutant.file), mutant.file.clone()]
}
