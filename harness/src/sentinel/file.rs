//! File handling that the notes patch and the stored state share.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

/// Gives `path` new contents, or leaves it as it was. An existing file keeps its permissions; a new one is private.
pub(super) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.with_file_name("."))?;
    if let Ok(existing) = fs::metadata(path) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// Names the file in an error.
pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}
