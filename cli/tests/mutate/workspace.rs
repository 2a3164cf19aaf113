//! A small workspace with no dependencies, and the command run in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub(crate) const AGENT: &str = "agent/src/lib.rs";
pub(crate) const ORACLE: &str = "judge/tests/oracle.rs";
pub(crate) const WITH_ORACLE: &str =
    "version = 1\n[tests]\noracle = { package = 'judge', test = 'oracle' }\npackages = ['agent']\n";
pub(crate) const BUDGET_HOLDS: &str = "scenario = 'budget'\ninvariant = 'budget-holds'";
pub(crate) const REFUND_IS_CAPPED: &str = "scenario = 'refund'\ninvariant = 'refund-is-capped'";

pub(crate) fn mutant(name: &str, find: &str, replace: &str, expected: &str) -> String {
    format!(
        "[[mutant]]\nname = '{name}'\nguarantee = 'g'\nfile = '{AGENT}'\nfind = '{find}'\nreplace = '{replace}'\n{expected}\n"
    )
}

pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
}

pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Workspace {
    pub(crate) fn new(name: &str, mutants_toml: &[&str]) -> Self {
        // The space is there for the commands that a campaign prints.
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mutate fixtures").join(name);
        if root.exists() {
            fs::remove_dir_all(&root).unwrap();
        }
        let workspace = Self { root };
        let package = |name| format!("[package]\nname = '{name}'\nedition = '2024'\n");
        let oracle = "[dependencies]\nagent.path = '../agent'\n[[test]]\nname = 'oracle'\nharness = false";
        workspace.write(
            "Cargo.toml",
            "[workspace]\nresolver = '3'\nmembers = ['agent', 'judge']\n[profile.dev]\ndebug = false",
        );
        workspace.write("agent/Cargo.toml", &package("agent"));
        workspace.write(AGENT, include_str!("fixture/agent.rs"));
        workspace.write("judge/Cargo.toml", &(package("judge") + oracle));
        workspace.write("judge/src/lib.rs", "#[test]\nfn judges_no_mutant() { panic!() }");
        workspace.write(ORACLE, include_str!("fixture/oracle.rs"));
        workspace.write("mutants.toml", &mutants_toml.concat());
        workspace
    }

    pub(crate) fn repository() -> Self {
        Self { root: Path::new(env!("CARGO_MANIFEST_DIR")).join("..") }
    }

    pub(crate) fn write(&self, file: &str, text: &str) {
        let path = self.root.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.join(file)).unwrap()
    }

    pub(crate) fn edit(&self, file: &str, find: &str, replace: &str) {
        let text = self.read(file);
        assert!(text.contains(find), "{find}");
        self.write(file, &text.replace(find, replace));
    }

    /// Every file outside the target directory.
    pub(crate) fn contents(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let (mut files, mut pending) = (BTreeMap::new(), vec![self.root.clone()]);
        while let Some(path) = pending.pop() {
            if path.is_file() {
                files.insert(path.clone(), fs::read(path).unwrap());
            } else if path != self.root.join("target") {
                pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            }
        }
        files
    }

    /// A line of shell, as a user would type it.
    pub(crate) fn command(&self, line: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_redloop")).parent().unwrap();
        let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(&self.root).env("PATH", path).env_remove("CARGO_TARGET_DIR");
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        println!("$ {line}\n{stderr}{stdout}");
        Ran { status: output.status.code().unwrap(), stdout, stderr }
    }

    pub(crate) fn campaign(&self, arguments: &str, status: i32) -> Value {
        let ran = self.run(&format!("redloop mutate --format json {arguments}"));
        assert_eq!(ran.status, status);
        serde_json::from_str(&ran.stdout).unwrap()
    }

    /// What a campaign says when it gives no report.
    pub(crate) fn refusal(&self, arguments: &str, status: i32) -> String {
        let ran = self.run(&format!("redloop mutate {arguments}"));
        assert_eq!((ran.status, &*ran.stdout), (status, ""));
        ran.stderr
    }
}

/// The text at `pointer` for each mutant of a report, or "-".
pub(crate) fn each<'a>(report: &'a Value, pointer: &str) -> Vec<&'a str> {
    let text = |mutant: &'a Value| mutant.pointer(pointer).and_then(Value::as_str).unwrap_or("-");
    report["mutants"].as_array().unwrap().iter().map(text).collect()
}
