//! Finds scenarios: built-in names, files and folders.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::error::closest;
use super::{InputError, Scenario};

/// The largest scenario file.
pub(crate) const MOST_BYTES: u64 = 16 << 20;

/// A folder of scenario files that was embedded at build time by `include_dir!`.
pub type Embedded = include_dir::Dir<'static>;

static FOR_ANY_AGENT: Embedded = include_dir::include_dir!("$CARGO_MANIFEST_DIR/scenarios");

/// The scenarios that have names, and need no file.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    texts: BTreeMap<&'static str, &'static str>,
}

impl Catalogue {
    /// The built-in scenarios that suit any agent.
    pub fn for_any_agent() -> Self {
        Self::default().with(&FOR_ANY_AGENT)
    }

    /// Adds the `.toml` files in and below `folder`.
    pub fn with(mut self, folder: &'static Embedded) -> Self {
        for file in folder.files().filter(|file| is_toml(file.path())) {
            let name = file.path().file_stem().and_then(|stem| stem.to_str()).expect("an embedded file has a name");
            let earlier = self.texts.insert(name, file.contents_utf8().expect("an embedded scenario is UTF-8"));
            assert!(earlier.is_none(), "two built-in scenarios are named {name}");
        }
        folder.dirs().fold(self, Self::with)
    }

    /// The names, in order.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.texts.keys().copied()
    }

    /// Every scenario, by name.
    pub fn all(&self) -> Result<Vec<Scenario>, InputError> {
        self.texts.keys().map(|name| self.one(name)).collect()
    }

    /// The scenario with this name, or else in this file.
    pub fn one(&self, argument: &str) -> Result<Scenario, InputError> {
        if let Some(text) = self.texts.get(argument) {
            return Scenario::parse(argument, &format!("{argument}.toml"), text);
        }
        if Path::new(argument).exists() {
            return Scenario::read(Path::new(argument));
        }
        let hint = closest(argument, self.texts.keys().copied())
            .map_or_else(|| "`redloop list` shows the built-in ones".into(), |name| format!("did you mean `{name}`?"));
        Err(InputError::new(format_args!("{argument:?} is no built-in scenario, file or folder; {hint}")))
    }

    /// The scenarios that names, files and folders stand for, each once.
    pub fn select(&self, arguments: &[String]) -> Result<Vec<Scenario>, InputError> {
        let mut selected: Vec<Scenario> = Vec::new();
        let mut origins = BTreeMap::new();
        for argument in arguments {
            let path = Path::new(argument);
            let is_folder = path.is_dir() && !self.texts.contains_key(&**argument);
            let found = if is_folder { Scenario::read_folder(path)? } else { vec![self.one(argument)?] };
            for scenario in found {
                let origin = scenario.path.as_ref().and_then(|path| path.canonicalize().ok());
                match origins.insert(scenario.name.clone(), (origin.clone(), scenario.argument())) {
                    None => selected.push(scenario),
                    Some((same, _)) if same == origin => {}
                    Some((_, other)) => {
                        let (name, own) = (&scenario.name, scenario.argument());
                        return Err(InputError::new(format_args!(
                            "two scenarios are named {name:?}: {other} and {own}"
                        )));
                    }
                }
            }
        }
        Ok(selected)
    }
}

impl Scenario {
    /// Reads a scenario file.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let (origin, text) = (path.display().to_string(), read_text(path)?);
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Self { path: Some(path.to_owned()), ..Self::parse(&name, &origin, &text)? })
    }

    /// Reads the `.toml` files in and below a folder, in the order of their paths.
    pub(crate) fn read_folder(folder: &Path) -> Result<Vec<Self>, InputError> {
        files_below(folder)?.iter().map(|path| Self::read(path)).collect()
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String, InputError> {
    let (origin, mut text) = (path.display(), String::new());
    let size = fs::File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_string(&mut text));
    if size.map_err(|error| InputError::new(format_args!("cannot read {origin}: {error}")))? as u64 > MOST_BYTES {
        return Err(InputError::new(format_args!("{origin} is larger than {} MiB", MOST_BYTES >> 20)));
    }
    Ok(text)
}

pub(crate) fn files_below(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    let visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(visible);
    let paths: Result<Vec<_>, _> = entries.map(|entry| entry.map(walkdir::DirEntry::into_path)).collect();
    let paths = paths.map_err(|error| InputError::new(format_args!("cannot list scenarios: {error}")))?;
    Ok(paths.into_iter().filter(|path| is_toml(path) && path.is_file()).collect())
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}
