//! The report in Stryker's mutation-testing schema (version 2), and as a page that shows mutants in their source.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Entry, Outcome, Report};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::source::{Position, Span, read_text};

/// Where a stale mutant is shown.
const TOP: Span = Span { start: Position { line: 1, column: 1 }, end: Position { line: 1, column: 1 } };

impl Report {
    /// The report in Stryker's schema, with the source of `project`.
    pub fn stryker(&self, project: &Project) -> Value {
        let files = self.by_file(project).map(|(file, source, entries)| {
            let mutants: Vec<_> = entries.into_iter().map(|(id, entry)| stryker_mutant(id, entry)).collect();
            (file.to_owned(), json!({"language": "rust", "source": source, "mutants": mutants}))
        });
        json!({
            "schemaVersion": "2",
            "thresholds": {"high": 100, "low": 100},
            "framework": {"name": "redloop", "version": env!("CARGO_PKG_VERSION")},
            "files": Value::Object(files.collect()),
        })
    }

    /// One page that needs no script and no network.
    pub fn html(&self, project: &Project) -> Result<String> {
        let files = self.by_file(project).map(|(file, source, entries)| {
            let mut lines: Vec<_> = source.split('\n').map(|text| (text, Vec::new())).collect();
            for (_, entry) in &entries {
                let line = entry.location.unwrap_or(TOP).start.line.clamp(1, lines.len());
                lines[line - 1].1.push(json!({"entry": entry, "explanation": entry.explanation()}));
            }
            let red = entries.iter().filter(|(_, entry)| entry.red).count();
            let lines: Vec<_> = (1..).zip(lines).map(|(number, (text, mutants))| (number, text, mutants)).collect();
            json!({"name": file, "total": entries.len(), "red": red, "lines": lines})
        });
        let context = json!({"summary": self.summary(), "files": Vec::from_iter(files)});
        // The name's ending turns escaping on.
        let page = minijinja::Environment::new().render_named_str(
            "page.html",
            include_str!("page.html"),
            minijinja::value::Serde(context),
        );
        page.map_err(|error| Error::Lab(format!("cannot write HTML: {error}")))
    }

    fn by_file(&self, project: &Project) -> impl Iterator<Item = (&str, String, Vec<(usize, &Entry)>)> {
        let mut files = BTreeMap::<&str, Vec<_>>::new();
        for (id, entry) in self.mutants.iter().enumerate() {
            files.entry(&entry.file).or_default().push((id, entry));
        }
        // A stale mutant's file may be gone, and a merged report could name any path.
        let source = |file: &str| {
            let path = project.root.join(file).canonicalize().ok().filter(|path| path.starts_with(&project.root));
            path.and_then(|path| read_text(&path).ok()).unwrap_or_default()
        };
        files.into_iter().map(move |(file, entries)| (file, source(file), entries))
    }
}

fn stryker_mutant(id: usize, entry: &Entry) -> Value {
    let status = match entry.outcome {
        Outcome::Killed => "Killed",
        // Stryker would score `Timeout` as a catch.
        Outcome::Survived | Outcome::TimedOut => "Survived",
        Outcome::Unviable | Outcome::Stale => "CompileError",
        Outcome::Equivalent => "Ignored",
    };
    json!({
        "id": id.to_string(),
        "mutatorName": entry.guarantee.as_deref().or(entry.genre.as_deref()).unwrap_or_default(),
        "description": entry.name,
        "location": entry.location.unwrap_or(TOP),
        "replacement": entry.replacement.as_deref().unwrap_or_default(),
        "status": status,
        "statusReason": format!("{}: {}", entry.outcome, entry.explanation()),
    })
}
