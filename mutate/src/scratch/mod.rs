//! The copy of the workspace that mutants are written into.
//!
//! It outlives the campaign, and a file in it is written only when its bytes must change, so cargo rebuilds no more
//! than it has to. It holds no links, so no write can land in the user's tree.

mod manifests;
mod reuse;

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::campaign::Progress;
use crate::error::{AtPath, Result};
use crate::process::Interrupt;
use crate::project::Project;
use crate::source::Files;

pub(crate) struct Scratch<'a> {
    project: &'a Project,
    pub(crate) source: PathBuf,
    pub(crate) target: PathBuf,
    is_synced: bool,
    _lock: File,
}

impl<'a> Scratch<'a> {
    /// Waits until no other campaign is using the copy.
    pub(crate) fn open(project: &'a Project, progress: &dyn Progress, interrupt: &Interrupt) -> Result<Self> {
        let home = project.home();
        fs::create_dir_all(&home).lab(&home)?;
        let lock_path = home.join("lock");
        let lock = File::create(&lock_path).lab(&lock_path)?;
        for attempt in 0.. {
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) if attempt == 0 => progress.step("waiting for another campaign to end"),
                Err(TryLockError::WouldBlock) => std::thread::park_timeout(std::time::Duration::from_millis(100)),
                result => {
                    result.lab(&lock_path)?;
                    break;
                }
            }
            interrupt.check()?;
        }
        let target = home.join("target");
        reuse::built_dependencies(&project.metadata, &target).lab(&target)?;
        Ok(Self { project, source: home.join("source"), target, is_synced: false, _lock: lock })
    }

    /// Makes the copy equal to the workspace, but with `sources` and, over those, `changed`.
    pub(crate) fn set(&mut self, sources: &Files, changed: Files) -> Result<()> {
        let mut files = sources.clone();
        if !self.is_synced {
            files.extend(manifests::adjusted(self.project)?);
        }
        files.extend(changed);
        if !self.is_synced {
            self.sync_all_but(&files)?;
            self.is_synced = true;
        }
        files.iter().try_for_each(|(file, text)| self.write(Path::new(file), text.as_bytes()))
    }

    fn sync_all_but(&self, files: &Files) -> Result<()> {
        let root = &self.project.root;
        let mut wanted = BTreeSet::new();
        for entry in WalkDir::new(root).follow_links(true).into_iter().filter_entry(|entry| self.is_source(entry)) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    wanted.insert(entry.path().strip_prefix(root).lab(root)?.to_owned());
                }
                // A link that is broken or leads back up has nothing to copy.
                Err(error) if !error.path().is_some_and(Path::is_symlink) => return Err(error).lab(root),
                _ => {}
            }
        }
        self.remove_all_but(&wanted)?;
        for file in wanted.iter().filter(|file| !files.contains_key(&*file.to_string_lossy())) {
            let original = root.join(file);
            self.write(file, &fs::read(&original).lab(&original)?)?;
        }
        Ok(())
    }

    fn is_source(&self, entry: &DirEntry) -> bool {
        let path = entry.path();
        if entry.depth() == 0 {
            return true;
        }
        if entry.file_type().is_dir() {
            let names = [".git", ".hg", ".jj", "node_modules", "mutants.out", "mutants.out.old", "redloop-out"];
            let is_cache = ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|marker| path.join(marker).exists());
            let is_target = path == self.project.metadata.target_directory;
            return !(is_cache || is_target || names.iter().any(|name| entry.file_name() == *name));
        }
        // Cargo finds the original above the copy, and would join the lists of the two.
        let is_inherited =
            self.source.starts_with(&self.project.root) && path == self.project.root.join(".cargo/config.toml");
        !is_inherited && entry.file_name() != ".git"
    }

    fn remove_all_but(&self, wanted: &BTreeSet<PathBuf>) -> Result<()> {
        fs::create_dir_all(&self.source).lab(&self.source)?;
        for entry in WalkDir::new(&self.source).min_depth(1).contents_first(true) {
            let entry = entry.lab(&self.source)?;
            let path = entry.path();
            if entry.file_type().is_dir() {
                if fs::read_dir(path).lab(path)?.next().is_none() {
                    fs::remove_dir(path).lab(path)?;
                }
            } else if entry.path_is_symlink() || !wanted.contains(path.strip_prefix(&self.source).lab(path)?) {
                fs::remove_file(path).lab(path)?;
            }
        }
        Ok(())
    }

    fn write(&self, file: &Path, bytes: &[u8]) -> Result<()> {
        let path = self.source.join(file);
        let write = || {
            if !fs::read(&path).is_ok_and(|present| present == bytes) {
                fs::create_dir_all(path.parent().unwrap_or(&self.source))?;
                if path.exists() {
                    fs::remove_file(&path)?;
                }
                fs::write(&path, bytes)?;
            }
            fs::set_permissions(&path, fs::metadata(self.project.root.join(file))?.permissions())
        };
        write().lab(&path)
    }
}
