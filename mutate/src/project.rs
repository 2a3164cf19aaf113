//! The user's workspace, which is only ever read.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::config::{self, Config};
use crate::error::{AtPath, Error, Result, suggestion};
use crate::mutant::Mutant;
use crate::process::{cargo, stdout_of};
use crate::select::Population;
use crate::source::Sources;
use crate::{generated, named};

/// A cargo workspace with a `mutants.toml` at its root.
#[derive(Debug)]
pub struct Project {
    pub(crate) root: PathBuf,
    pub(crate) config: Config,
    pub(crate) metadata: Metadata,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Metadata {
    workspace_root: PathBuf,
    pub(crate) target_directory: PathBuf,
    pub(crate) build_directory: Option<PathBuf>,
    pub(crate) packages: Vec<Package>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) manifest_path: PathBuf,
    pub(crate) targets: Vec<Target>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Target {
    pub(crate) name: String,
    pub(crate) kind: Vec<String>,
    pub(crate) src_path: PathBuf,
}

impl Target {
    pub(crate) fn is(&self, kind: &str) -> bool {
        self.kind.iter().any(|own| own == kind)
    }
}

impl Project {
    /// Opens the nearest `mutants.toml` at or above `directory`.
    pub fn find(directory: &Path) -> Result<Self> {
        let directory = directory.canonicalize().input(directory)?;
        let holds_config = |dir: &&Path| dir.join(config::FILE_NAME).is_file() && dir.join("Cargo.toml").is_file();
        let root = directory.ancestors().find(holds_config).ok_or_else(|| {
            let place = directory.display();
            Error::Input(format!(
                "no mutants.toml beside a Cargo.toml in {place} or above; `version = 1` is enough to start one"
            ))
        })?;
        let config = Config::load(root)?;
        let json = stdout_of(cargo(root).args(["metadata", "--no-deps", "--format-version", "1"]))?;
        let metadata: Metadata = serde_json::from_slice(&json).lab(Path::new("cargo metadata"))?;
        if metadata.workspace_root != root {
            let why = format!("belongs at the workspace root, {}", metadata.workspace_root.display());
            return Err(why).input(&root.join(config::FILE_NAME));
        }
        let project = Self { root: root.to_owned(), config, metadata };
        project.check_tests().input(Path::new(config::FILE_NAME))?;
        Ok(project)
    }

    fn check_tests(&self) -> Result<(), String> {
        let packages = &self.metadata.packages;
        let package = |name: &str| {
            packages.iter().find(|package| package.name == name).ok_or_else(|| {
                let hint = suggestion(name, packages.iter().map(|package| &*package.name));
                format!("[tests]: the workspace has no package `{name}`{hint}")
            })
        };
        for name in self.config.tests.packages.iter().flatten() {
            package(name)?;
        }
        if let Some(oracle) = &self.config.tests.oracle
            && !package(&oracle.package)?.targets.iter().any(|target| target.is("test") && target.name == oracle.test)
        {
            return Err(format!("[tests]: `{}` has no test target `{}`", oracle.package, oracle.test));
        }
        Ok(())
    }

    /// Where campaigns keep the copy of the source, its builds and, by default, their cases.
    pub(crate) fn home(&self) -> PathBuf {
        self.metadata.target_directory.join("redloop-mutate")
    }

    pub(crate) fn mutants(&self, population: Population, sources: &mut Sources) -> Result<Vec<Mutant>> {
        match population {
            Population::Named => Ok(self.config.mutants.iter().map(|entry| named::resolve(entry, sources)).collect()),
            Population::Generated => generated::list(&self.root, sources),
        }
    }

    /// Whether `file` runs inside the compiler, where no switch can reach it.
    pub(crate) fn runs_at_build_time(&self, file: &str) -> bool {
        let path = self.root.join(file);
        self.metadata.packages.iter().flat_map(|package| &package.targets).any(|target| {
            let is_beside = || target.src_path.parent().is_some_and(|directory| path.starts_with(directory));
            (target.is("custom-build") && target.src_path == path) || (target.is("proc-macro") && is_beside())
        })
    }
}
