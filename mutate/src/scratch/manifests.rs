//! The manifests that have to differ in the copy.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use toml::{Table, Value};

use crate::config::Tests;
use crate::error::{AtPath, Result};
use crate::project::{Package, Project};
use crate::source::{Files, read_text};

pub(super) fn adjusted(project: &Project) -> Result<Files> {
    let packages = &project.metadata.packages;
    let root_manifest = project.root.join("Cargo.toml");
    let paths: BTreeSet<_> = packages.iter().map(|package| &package.manifest_path).chain([&root_manifest]).collect();
    let mut files = Files::new();
    for path in paths {
        let file =
            path.strip_prefix(&project.root).map_err(|_| "a member must lie under the workspace root").input(path)?;
        let original: Table = read_text(path).input(path)?.parse().input(path)?;
        let mut manifest = original.clone();
        redirect_paths(&mut manifest, false, &project.root, file.parent().unwrap_or(file));
        if let Some(package) = packages.iter().find(|package| package.manifest_path == *path) {
            drop_idle_tests(&mut manifest, package, &project.config.tests);
        }
        if manifest != original {
            files.insert(file.display().to_string(), manifest.to_string());
        }
    }
    Ok(files)
}

/// Keeps a path dependency outside the workspace pointing there, and one inside pointing into the copy.
fn redirect_paths(table: &mut Table, in_dependencies: bool, root: &Path, directory: &Path) {
    for (key, value) in table {
        match value {
            Value::Table(inner) => {
                redirect_paths(
                    inner,
                    in_dependencies || key.ends_with("dependencies") || key == "patch",
                    root,
                    directory,
                );
            }
            Value::String(path) if in_dependencies && key == "path" => {
                let Ok(absolute) = root.join(directory).join(&*path).canonicalize() else { continue };
                let up = directory.components().map(|_| Component::ParentDir);
                let redirected = match absolute.strip_prefix(root) {
                    Ok(_) if Path::new(path).is_relative() => continue,
                    Ok(inside) => up.chain([Component::CurDir]).chain(inside.components()).collect(),
                    Err(_) => absolute,
                };
                *path = redirected.display().to_string();
            }
            _ => {}
        }
    }
}

/// Switches off the tests of a package that judges no mutant.
///
/// `cargo test -p` would do, but it resolves features anew, and so rebuilds dependencies that the project has built.
fn drop_idle_tests(manifest: &mut Table, package: &Package, tests: &Tests) {
    if tests.packages.as_ref().is_none_or(|judges| judges.contains(&package.name)) {
        return;
    }
    let oracle = tests.oracle.as_ref().filter(|oracle| oracle.package == package.name);
    for target in &package.targets {
        let entry = match ["bin", "test", "example", "bench"].into_iter().find(|kind| target.is(kind)) {
            Some("test") if oracle.is_some_and(|oracle| oracle.test == target.name) => None,
            Some(kind) => {
                let listed = manifest.entry(kind).or_insert(Value::Array(Vec::new())).as_array_mut();
                listed.and_then(|listed| entry_called(listed, &target.name))
            }
            None if target.is("custom-build") => None,
            None => manifest.entry("lib").or_insert(Table::new().into()).as_table_mut(),
        };
        if let Some(entry) = entry {
            entry.insert("test".to_owned(), false.into());
        }
    }
}

fn entry_called<'a>(listed: &'a mut Vec<Value>, name: &str) -> Option<&'a mut Table> {
    let is_it = |entry: &Value| entry.get("name").and_then(Value::as_str) == Some(name);
    if !listed.iter().any(is_it) {
        listed.push(Table::from_iter([("name".to_owned(), name.into())]).into());
    }
    listed.iter_mut().find(|entry| is_it(entry))?.as_table_mut()
}
