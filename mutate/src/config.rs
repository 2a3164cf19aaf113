//! `mutants.toml`, and the files that it includes.

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::error::{AtPath, Error, Result, suggestion};
use crate::mutant::Expected;
use crate::source::read_text;

pub(crate) const FILE_NAME: &str = "mutants.toml";
const VERSION: u32 = 1;

/// Everything that a project says about its campaigns.
#[derive(Debug, Default)]
pub(crate) struct Config {
    pub(crate) tests: Tests,
    pub(crate) limits: Limits,
    pub(crate) mutants: Vec<Named>,
    pub(crate) excuses: Vec<Excuse>,
}

/// What judges a mutant.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Tests {
    pub(crate) oracle: Option<Oracle>,
    /// Whose plain tests count. By default, those of the whole workspace.
    pub(crate) packages: Option<Vec<String>>,
    /// Runs in place of the plain test binaries.
    pub(crate) command: Option<String>,
    pub(crate) cargo_args: Vec<String>,
    /// How many mutants the plain tests may judge side by side.
    pub(crate) at_once: Option<NonZeroU8>,
}

/// The test target that runs scenarios.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Oracle {
    pub(crate) package: String,
    pub(crate) test: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Limits {
    pub(crate) timeout_seconds: u32,
    pub(crate) test_memory_mb: u32,
    pub(crate) build_memory_mb: u32,
    excused_percent: Option<u8>,
    timed_out_percent: Option<u8>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout_seconds: 10,
            test_memory_mb: 4096,
            build_memory_mb: 8192,
            excused_percent: None,
            timed_out_percent: None,
        }
    }
}

/// The shares of a whole generated campaign that may end neither killed nor survived.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Allowance {
    pub(crate) excused_percent: Option<u8>,
    pub(crate) timed_out_percent: Option<u8>,
}

impl Limits {
    pub(crate) fn allowance(&self) -> Allowance {
        Allowance { excused_percent: self.excused_percent, timed_out_percent: self.timed_out_percent }
    }
}

/// A `[[mutant]]`, checked.
#[derive(Debug)]
pub(crate) struct Named {
    pub(crate) name: String,
    pub(crate) guarantee: String,
    pub(crate) defined_in: String,
    pub(crate) edits: Vec<Edit>,
    pub(crate) expected: Expected,
}

#[derive(Debug)]
pub(crate) struct Edit {
    pub(crate) file: String,
    pub(crate) find: String,
    pub(crate) replace: String,
}

/// An `[[equivalent]]`: why no test can kill a generated mutant.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Excuse {
    pub(crate) file: String,
    /// As cargo-mutants describes it, without the place.
    pub(crate) mutant: String,
    /// Source text around the change, to tell apart mutants with one description.
    pub(crate) on: Option<String>,
    pub(crate) reason: String,
}

#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawFile {
    #[serde(rename = "version")]
    _version: Option<u32>,
    include: Option<Spanned<Vec<Spanned<String>>>>,
    tests: Option<Spanned<Tests>>,
    limits: Option<Spanned<Limits>>,
    #[serde(default)]
    mutant: Vec<RawMutant>,
    #[serde(default)]
    equivalent: Vec<Spanned<Excuse>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawMutant {
    name: Spanned<String>,
    guarantee: String,
    file: String,
    find: Option<String>,
    replace: Option<String>,
    #[serde(default)]
    edits: Vec<RawEdit>,
    scenario: Option<String>,
    invariant: Option<String>,
    seeds: Option<u64>,
    test: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawEdit {
    file: Option<String>,
    find: String,
    replace: String,
}

impl Config {
    /// Reads `mutants.toml` in `root`.
    pub(crate) fn load(root: &Path) -> Result<Self> {
        let main = Document::read(root, Path::new(FILE_NAME))?;
        let mut raw = main.parse()?;
        let mut config =
            Self { limits: raw.limits.take().map(Spanned::into_inner).unwrap_or_default(), ..Self::default() };
        if let Some(tests) = raw.tests.take() {
            if let Some(command) = &tests.get_ref().command {
                if shlex::split(command).is_none_or(|words| words.is_empty()) {
                    return Err(main.error(tests.span(), "`command` is empty, or a quote in it is not closed"));
                }
                if tests.get_ref().packages.is_some() {
                    return Err(main.error(tests.span(), "give `command` or `packages`, not both"));
                }
            }
            config.tests = tests.into_inner();
        }
        let patterns = raw.include.take().map(Spanned::into_inner).unwrap_or_default();
        let mut names = BTreeMap::new();
        config.add(&main, raw, &mut names)?;
        for path in main.included(root, &patterns)? {
            let document = Document::read(root, &path)?;
            config.add(&document, document.parse()?, &mut names)?;
        }
        Ok(config)
    }

    fn add(&mut self, document: &Document, raw: RawFile, names: &mut BTreeMap<String, String>) -> Result<()> {
        let settings =
            [raw.include.map(|key| key.span()), raw.tests.map(|key| key.span()), raw.limits.map(|key| key.span())];
        if let Some(span) = settings.into_iter().flatten().next() {
            return Err(document.error(span, "an included file holds only [[mutant]] and [[equivalent]] entries"));
        }
        for mutant in raw.mutant {
            let span = mutant.name.span();
            let named = mutant.check(document, &self.tests).map_err(|why| document.error(span.clone(), why))?;
            if let Some(other) = names.insert(named.name.clone(), document.path.clone()) {
                return Err(document.error(span, &format!("{other} already has a mutant of this name")));
            }
            self.mutants.push(named);
        }
        for excuse in raw.equivalent {
            if excuse.get_ref().reason.trim().is_empty() {
                return Err(document.error(excuse.span(), "`reason` must say why no test can kill this mutant"));
            }
            self.excuses.push(excuse.into_inner());
        }
        Ok(())
    }
}

impl RawMutant {
    fn check(self, document: &Document, tests: &Tests) -> Result<Named, &'static str> {
        let name = self.name.into_inner();
        let is_word = |c: char| c.is_ascii_alphanumeric();
        if !name.starts_with(is_word) || name.len() > 200 || !name.chars().all(|c| is_word(c) || "-_.".contains(c)) {
            return Err("a name is a letter or digit, then up to 199 letters, digits, `-`, `_` or `.`");
        }
        if self.guarantee.trim().is_empty() {
            return Err("`guarantee` must say what this mutant breaks");
        }
        let edits = match (self.find, self.replace, self.edits.is_empty()) {
            (Some(find), Some(replace), true) => vec![RawEdit { file: None, find, replace }],
            (None, None, false) => self.edits,
            _ => return Err("give either `find` and `replace`, or `edits`"),
        };
        let edits = edits.into_iter().map(|edit| edit.check(&self.file)).collect::<Result<_, _>>()?;
        let expected = match (self.scenario, self.invariant, self.seeds, self.test) {
            (_, _, Some(0), _) => return Err("`seeds` must be at least 1"),
            (Some(_), Some(_), _, None) if tests.oracle.is_none() => {
                return Err("a `scenario` needs `oracle` under [tests]");
            }
            (Some(scenario), Some(invariant), seeds, None) => Expected::Violation { scenario, invariant, seeds },
            (None, None, None, Some(test)) if !test.trim().is_empty() => Expected::Failure { test },
            (None, None, None, None) => Expected::Anything,
            _ => return Err("give either `scenario` and `invariant` (with `seeds`, if you like), or `test`"),
        };
        Ok(Named { name, guarantee: self.guarantee, defined_in: document.path.clone(), edits, expected })
    }
}

impl RawEdit {
    fn check(self, default_file: &str) -> Result<Edit, &'static str> {
        if self.find.trim().is_empty() {
            return Err("`find` is empty");
        }
        if self.find == self.replace {
            return Err("`replace` is the same as `find`");
        }
        let written = self.file.as_deref().unwrap_or(default_file).replace('\\', "/");
        let parts = Path::new(&written).components().filter(|part| *part != Component::CurDir);
        let file: PathBuf = parts.clone().collect();
        if !parts.into_iter().all(|part| matches!(part, Component::Normal(_))) {
            return Err("`file` is a path from the workspace root, without `..`");
        }
        Ok(Edit { file: file.display().to_string(), find: self.find, replace: self.replace })
    }
}

/// One TOML file, kept so that errors can show the place.
struct Document {
    path: String,
    text: String,
}

impl Document {
    fn read(root: &Path, path: &Path) -> Result<Self> {
        Ok(Self { path: path.display().to_string(), text: read_text(&root.join(path)).input(path)? })
    }

    fn parse(&self) -> Result<RawFile> {
        // First, because a newer version may have keys that this one would take for typos.
        match self.deserialize::<Versioned>()?.version {
            Some(version) if *version.get_ref() != VERSION => {
                let why = format!("this redloop reads version {VERSION}; a later version needs a newer redloop");
                Err(self.error(version.span(), &why))
            }
            _ => self.deserialize(),
        }
    }

    fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            // serde quotes the unknown key, and then each known one.
            let mut quoted = error.message().split('`').skip(1).step_by(2);
            let unknown = quoted.next().filter(|_| error.message().starts_with("unknown field"));
            let hint = unknown.map(|key| suggestion(key, quoted)).unwrap_or_default();
            self.error(error.span().unwrap_or_default(), &format!("{}{hint}", error.message()))
        })
    }

    fn included(&self, root: &Path, patterns: &[Spanned<String>]) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for pattern in patterns {
            let wrong = |why: &str| self.error(pattern.span(), why);
            let absolute = format!("{}/{}", glob::Pattern::escape(&root.to_string_lossy()), pattern.get_ref());
            let mut found = glob::glob(&absolute).map_err(|error| wrong(error.msg))?.peekable();
            if found.peek().is_none() {
                return Err(wrong("this matches no file"));
            }
            for path in found {
                let path = path.map_err(|error| wrong(&error.to_string()))?;
                let path = path.strip_prefix(root).unwrap_or(&path).to_owned();
                if path != Path::new(FILE_NAME) && !paths.contains(&path) {
                    paths.push(path);
                }
            }
        }
        Ok(paths)
    }

    fn error(&self, span: Range<usize>, why: &str) -> Error {
        let snippet = Snippet::source(&self.text).path(&self.path).annotation(AnnotationKind::Primary.span(span));
        Error::Input(Renderer::plain().render(&[Level::ERROR.no_name().primary_title(why).element(snippet)]))
    }
}

#[cfg(test)]
mod tests;
