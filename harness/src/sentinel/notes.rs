//! Teaches an agent about wedges, through its instructions file.

use std::path::Path;
use std::{fs, io};

use super::file;
use super::wording::squeeze;

const SECTION: &str = include_str!("notes.md");
const MARKER: &str = "AUP-rejection wedge";

/// What [`patch_notes`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotesPatch {
    /// The section is now at the end of the file.
    Appended,
    /// The file had the section, and was not touched.
    AlreadyThere,
}

/// Appends the section on wedges to an instructions file such as CLAUDE.md, once and atomically.
pub fn patch_notes(path: &Path) -> io::Result<NotesPatch> {
    // CLAUDE.md is often a link to AGENTS.md, and must stay one.
    fs::canonicalize(path).and_then(|target| patch(&target)).map_err(file::at(path))
}

fn patch(path: &Path) -> io::Result<NotesPatch> {
    let notes = fs::read_to_string(path)?;
    // Squeezed, so that the marker is still found after an editor has rewrapped it.
    if squeeze(&notes).contains(&squeeze(MARKER)) {
        return Ok(NotesPatch::AlreadyThere);
    }
    // A rename would replace a read-only file without complaint.
    if fs::metadata(path)?.permissions().readonly() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
    }
    let gap = match notes.chars().last() {
        None => "",
        Some('\n') => "\n",
        Some(_) => "\n\n",
    };
    let newline = if notes.contains("\r\n") { "\r\n" } else { "\n" };
    let addition = format!("{gap}{SECTION}").replace('\n', newline);
    file::replace(path, (notes + &addition).as_bytes())?;
    Ok(NotesPatch::Appended)
}
