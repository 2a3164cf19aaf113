//! Files that the lab writes.

use std::io::{self, Write};
use std::path::Path;

/// Writes all of `text`, or leaves `path` as it was.
pub(crate) fn write_whole(path: &Path, text: &str) -> io::Result<()> {
    let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
    file.write_all(text.as_bytes())?;
    file.commit()
}
