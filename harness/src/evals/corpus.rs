//! Cases on disk: `NAME.toml` in the corpus folder, and candidates in its `candidates` folder.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Case, Check};
use crate::text::is_identifier;
use crate::version::Version;

const NAME_BYTES_MAX: usize = 100;

/// A folder of cases, to be kept under version control.
#[derive(Debug, Clone)]
pub struct Corpus(pub PathBuf);

/// A file of a corpus that cannot be read or written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct CorpusError {
    /// The file or folder.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: String,
}

#[derive(Deserialize)]
struct Versioned {
    #[serde(rename = "version")]
    _version: Version,
}

impl Corpus {
    /// The cases in the corpus itself, by name, reviewed or not.
    pub fn cases(&self) -> Result<BTreeMap<String, Case>, CorpusError> {
        read_folder(&self.0)
    }

    /// The candidates, by name.
    pub fn candidates(&self) -> Result<BTreeMap<String, Case>, CorpusError> {
        read_folder(&self.candidate_folder())
    }

    /// Stores a candidate under a name that is not taken, and returns its path.
    pub fn propose(&self, name: &str, candidate: &Case) -> Result<PathBuf, CorpusError> {
        create(file(&self.candidate_folder(), name)?, candidate)
    }

    /// Moves a candidate into the corpus with a check and the name of its reviewer, and returns its new path.
    pub fn review(&self, name: &str, reviewer: &str, check: Check) -> Result<PathBuf, CorpusError> {
        let candidate = file(&self.candidate_folder(), name)?;
        let mut case = read(&candidate)?;
        (case.reviewed_by, case.check) = (reviewer.to_owned(), Some(check));
        case.reviewed_check().ok_or("the reviewer's name is blank").map_err(at(&candidate))?;
        let path = create(file(&self.0, name)?, &case)?;
        fs::remove_file(&candidate).map_err(at(&candidate))?;
        Ok(path)
    }

    fn candidate_folder(&self) -> PathBuf {
        self.0.join("candidates")
    }
}

fn at<E: ToString>(path: &Path) -> impl FnOnce(E) -> CorpusError {
    |cause| CorpusError { path: path.to_owned(), cause: cause.to_string() }
}

fn file(folder: &Path, name: &str) -> Result<PathBuf, CorpusError> {
    if !is_identifier(name, NAME_BYTES_MAX) {
        return Err(at(folder)(format!("the name {name:?} is not 1 to {NAME_BYTES_MAX} letters, digits, `_` or `-`")));
    }
    Ok(folder.join(name).with_extension("toml"))
}

fn read_folder(folder: &Path) -> Result<BTreeMap<String, Case>, CorpusError> {
    let mut cases = BTreeMap::new();
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(cases),
        entries => entries.map_err(at(folder))?,
    };
    for entry in entries {
        let path = entry.map_err(at(folder))?.path();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if cases.insert(name, read(&path)?).is_some() {
                return Err(at(&path)("another file has the same name"));
            }
        }
    }
    Ok(cases)
}

fn read(path: &Path) -> Result<Case, CorpusError> {
    let text = fs::read_to_string(path).map_err(at(path))?.replace("\r\n", "\n");
    // First the version alone, or a newer file would be blamed for its new keys.
    toml::from_str::<Versioned>(&text).map_err(at(path))?;
    let case: Case = toml::from_str(&text).map_err(at(path))?;
    case.flaw().map_or(Ok(()), Err).map_err(at(path))?;
    Ok(case)
}

/// Writes the whole file or none of it, and never over another.
fn create(path: PathBuf, case: &Case) -> Result<PathBuf, CorpusError> {
    case.flaw().map_or(Ok(()), Err).map_err(at(&path))?;
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder).map_err(at(&folder))?;
    let mut draft =
        tempfile::Builder::new().make_in(&folder, |draft| fs::File::create_new(draft)).map_err(at(&folder))?;
    draft.write_all(toml::to_string(case).map_err(at(&path))?.as_bytes()).map_err(at(&path))?;
    draft.as_file().sync_all().map_err(at(&path))?;
    draft.persist_noclobber(&path).map_err(|failure| failure.error).map_err(at(&path))?;
    Ok(path)
}
