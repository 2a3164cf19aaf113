//! Builds the copy, and asks cargo how it would run each test binary.

use std::ffi::{OsStr, OsString};
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use serde::Deserialize;

use super::Stage;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::process::{Interrupt, capped, cargo_program, stdout_of, watch};
use crate::scratch::Scratch;

const BINARY_MARKER: &str = "REDLOOP_TEST_BINARY";

/// Which tests a campaign has a use for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Targets {
    Only(Stage),
    All,
}

#[derive(Debug, Default)]
pub(crate) struct CompileError {
    pub(crate) code: Option<String>,
    pub(crate) message: String,
    pub(crate) rendered: String,
    /// Where the error is, and then the macro calls that led there.
    pub(crate) primary: Vec<Place>,
    pub(crate) secondary: Vec<Place>,
}

#[derive(Debug)]
pub(crate) struct Place {
    pub(crate) file: String,
    pub(crate) offset: usize,
}

pub(crate) struct BuildFailure {
    /// Empty if it was not the compiler that refused.
    pub(crate) errors: Vec<CompileError>,
    output: String,
}

impl BuildFailure {
    pub(crate) fn describe(&self) -> &str {
        self.errors.first().map_or(&self.output, |error| &error.rendered).trim_end()
    }

    /// The compiler's complaint. A full disk or a lost network is an error, and no verdict on a mutant.
    pub(crate) fn blamed_on_source(&self) -> Result<String> {
        let description = self.describe().to_owned();
        if self.errors.is_empty() {
            Err(Error::Lab(format!("the build failed:\n{description}")))
        } else {
            Ok(description)
        }
    }
}

#[derive(Default)]
pub(super) struct TestBinary {
    pub(super) path: PathBuf,
    pub(super) environment: Vec<(OsString, OsString)>,
    /// The names of its tests, once they have been asked for.
    pub(super) tests: OnceLock<Vec<String>>,
}

impl TestBinary {
    pub(super) fn variable(&self, name: &str) -> &OsStr {
        self.environment.iter().find(|(key, _)| key == name).map(|(_, value)| &**value).unwrap_or_default()
    }

    /// The name of its target, with `_` for `-`.
    pub(super) fn target(&self) -> String {
        let file = self.path.file_name().unwrap_or_default().to_string_lossy();
        file.rsplit_once('-').map_or(&*file, |(target, _hash)| target).to_owned()
    }
}

/// A command that runs in the copy, and can neither build in the user's target directory nor spend their money.
pub(super) fn in_copy(program: impl AsRef<OsStr>, scratch: &Scratch, config: &Config) -> Command {
    let mut command = capped(program, config.limits.build_memory_mb, None);
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.ends_with("_API_KEY")
            || text == "ANTHROPIC_AUTH_TOKEN"
            || (text.starts_with("REDLOOP_") && text != "REDLOOP_SEEDS")
        {
            command.env_remove(name);
        }
    }
    command
        .current_dir(&scratch.source)
        .env("CARGO_TARGET_DIR", &scratch.target)
        .env("CARGO_BUILD_BUILD_DIR", &scratch.target);
    // Or git, run by a test, would find the user's repository above the copy.
    command.env("GIT_CEILING_DIRECTORIES", scratch.source.parent().unwrap_or(&scratch.source));
    command.env("CARGO_TERM_COLOR", "never").env("RUST_BACKTRACE", "0").env_remove("RUST_TEST_NOCAPTURE");
    command
}

pub(super) fn build(
    scratch: &Scratch,
    config: &Config,
    targets: Targets,
    interrupt: &Interrupt,
) -> Result<Result<Vec<TestBinary>, BuildFailure>> {
    let cargo_test = || {
        let mut command = in_copy(cargo_program(), scratch, config);
        command.args(["test", "--workspace"]).args(&config.tests.cargo_args);
        match config.tests.oracle.as_ref().filter(|_| targets == Targets::Only(Stage::Oracle)) {
            Some(oracle) => command.args(["--test", &oracle.test]),
            None => command.arg("--tests"),
        };
        command
    };
    let mut compile = cargo_test();
    compile.args(["--no-run", "--message-format=json"]);
    let (mut errors, mut output) = (Vec::new(), String::new());
    let finished = watch(compile, None, interrupt, |line| {
        match serde_json::from_str::<Message>(line) {
            Ok(message) => errors.extend(message.message.and_then(Diagnostic::into_error)),
            Err(_) if line.trim_start().starts_with("Compiling ") => {}
            Err(_) => output.extend([line, "\n"]),
        }
        ControlFlow::Continue(())
    })?;
    if !finished.succeeded() {
        return Ok(Err(BuildFailure { errors, output }));
    }

    // Running binaries directly saves a cargo per mutant. A runner that only prints shows what cargo would give them.
    let runner = format!(r#"target.'cfg(all())'.runner = ['sh', '-c', 'printf "{BINARY_MARKER}=%s\0" "$0"; env -0']"#);
    let printed = stdout_of(cargo_test().args(["--config", &runner]));
    interrupt.check()?;
    let mut binaries = Vec::new();
    for record in printed?.split(|byte| *byte == 0) {
        let mut parts = record.splitn(2, |byte| *byte == b'=').map(OsStr::from_bytes);
        match (parts.next().zip(parts.next()), binaries.last_mut()) {
            (Some((name, path)), _) if name == BINARY_MARKER => {
                binaries.push(TestBinary { path: path.into(), ..Default::default() })
            }
            (Some((name, value)), Some(binary)) => binary.environment.push((name.to_owned(), value.to_owned())),
            _ => {}
        }
    }
    if binaries.is_empty() && config.tests.command.is_none() {
        return Err(Error::Lab(
            "cargo named no test binary to run; set `command` under [tests] in mutants.toml".to_owned(),
        ));
    }
    Ok(Ok(binaries))
}

#[derive(Deserialize)]
struct Message {
    message: Option<Diagnostic>,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    message: String,
    code: Option<Code>,
    rendered: Option<String>,
    spans: Vec<DiagnosticSpan>,
    children: Vec<Diagnostic>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct DiagnosticSpan {
    file_name: String,
    byte_start: usize,
    is_primary: bool,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: DiagnosticSpan,
}

impl Diagnostic {
    /// An error with no place is the linker's or the machine's, and says nothing of the source.
    fn into_error(self) -> Option<CompileError> {
        if self.level != "error" || self.spans.is_empty() {
            return None;
        }
        let places = |span| {
            let calls = std::iter::successors(Some(span), |span: &&DiagnosticSpan| {
                span.expansion.as_ref().map(|call| &call.span)
            });
            calls.map(|span| Place { file: span.file_name.clone(), offset: span.byte_start })
        };
        let notes = self.children.iter().flat_map(|child| &child.spans);
        Some(CompileError {
            primary: self.spans.iter().filter(|span| span.is_primary).flat_map(places).collect(),
            secondary: self.spans.iter().filter(|span| !span.is_primary).chain(notes).flat_map(places).collect(),
            code: self.code.map(|code| code.code),
            rendered: self.rendered.unwrap_or_else(|| self.message.clone()),
            message: self.message,
        })
    }
}
