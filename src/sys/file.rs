//! Replacing a file so that nobody ever sees half of it.
//!
//! The new contents go to a [`TempFile`], which is renamed over the old file once it is complete.
//! If the path is a symbolic link, the file behind it is replaced and the link stays.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::polled;
use super::stream::{is_stream, open_blocking};
use super::temp_file::TempFile;

const BUFFER_BYTES: usize = 1 << 16;

/// If `write` fails, or the process is killed meanwhile, the old file stays as it was. A stream
/// cannot be replaced, and is written to directly.
pub fn replace(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    if is_stream(path) {
        return buffered(&mut open_blocking(path)?, write);
    }
    let mut temp_file = temp_file(path)?;
    buffered(&mut temp_file.file, write)?;
    temp_file.publish()
}

pub fn buffered(
    out: &mut dyn Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
    write(&mut out)?;
    out.flush()
}

/// Fails if [`replace`] could not even begin. The check leaves nothing on the disk.
pub fn check_writable(path: &Path) -> io::Result<()> {
    if is_stream(path) { polled::check_writable(path) } else { temp_file(path).map(drop) }
}

/// Creates the temporary file that will replace `path`.
pub fn temp_file(path: &Path) -> io::Result<TempFile> {
    let target = follow_links(path);
    if path.to_string_lossy().ends_with(std::path::is_separator) || target.file_name().is_none() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    TempFile::beside(target)
}

/// Whether replacing one path would also replace the other. Neither file need exist yet.
pub fn is_same(one: &Path, other: &Path) -> bool {
    !is_stream(one) && canonical(one).is_some_and(|one| Some(one) == canonical(other))
}

/// The canonical path of the file that [`replace`] would replace. Only its folder must exist.
pub fn canonical(path: &Path) -> Option<PathBuf> {
    let target = follow_links(path);
    Some(target.parent()?.canonicalize().ok()?.join(target.file_name()?))
}

/// Unlike `fs::canonicalize`, this follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(40).last().unwrap_or_default()
}
