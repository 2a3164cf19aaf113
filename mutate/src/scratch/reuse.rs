//! Starts the copy's target directory from the dependencies that the project has built.
//!
//! The two cannot share one directory: cargo names a member's artifacts by its path from the workspace root, so mutants
//! would take the place of the user's own builds. Cargo checks whatever it finds here, and builds what is missing.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use walkdir::WalkDir;

use crate::project::Metadata;

pub(super) fn built_dependencies(metadata: &Metadata, target: &Path) -> io::Result<()> {
    let from = metadata.build_directory.as_ref().unwrap_or(&metadata.target_directory).join("debug");
    let to = target.join("debug");
    let is_member = |package: &str| metadata.packages.iter().any(|member| member.name == package);
    let units: Vec<_> = names_in(&from.join(".fingerprint"))
        .filter(|unit| unit.rsplit_once('-').is_some_and(|(package, _)| !is_member(package)))
        .filter(|unit| !to.join(".fingerprint").join(unit).exists())
        .collect();
    let hashes: BTreeSet<_> = units.iter().filter_map(|unit| hash_of(unit)).collect();

    fs::create_dir_all(to.join("deps"))?;
    for name in names_in(&from.join("deps")).filter(|name| hash_of(name).is_some_and(|hash| hashes.contains(hash))) {
        let (original, copy) = (from.join("deps").join(&name), to.join("deps").join(&name));
        // rustc replaces a library and never writes into it, so the large files can be shared.
        let is_library = name.ends_with(".rlib") || name.ends_with(".rmeta");
        if !(copy.exists() || (is_library && fs::hard_link(&original, &copy).is_ok())) {
            copy_with_times(&original, &copy)?;
        }
    }
    // Fingerprints go last: a unit without one is built again, so being cut short does no harm.
    for directory in ["build", ".fingerprint"] {
        for unit in units.iter().filter(|unit| from.join(directory).join(unit).exists()) {
            copy_with_times(&from.join(directory).join(unit), &to.join(directory).join(unit))?;
        }
    }
    Ok(())
}

fn names_in(directory: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(directory).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().into_string().ok())
}

/// The hash in `name-hash` or `libname-hash.rlib`.
fn hash_of(name: &str) -> Option<&str> {
    name.rsplit_once('-')?.1.split('.').next()
}

/// Cargo tells what is fresh by comparing modification times.
fn copy_with_times(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let inner = entry.path().components().skip(from.components().count());
        let copy = inner.fold(to.to_owned(), |path, part| path.join(part));
        if entry.file_type().is_dir() {
            fs::create_dir_all(&copy)?;
        } else if entry.path().is_file() {
            fs::copy(entry.path(), &copy)?;
            fs::File::open(&copy)?.set_modified(fs::metadata(entry.path())?.modified()?)?;
        }
    }
    Ok(())
}
