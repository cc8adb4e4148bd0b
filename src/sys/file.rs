//! Replacing a file so that nobody ever sees half of it.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::stream;
use super::temp_file::TempFile;

const BUFFER: usize = 1 << 16;

pub const STDOUT: &str = "/dev/stdout";
pub const STDERR: &str = "/dev/stderr";
const DESCRIPTORS: [&str; 2] = ["/dev/fd", "/proc/self/fd"];

/// If `write` fails, or the process is killed meanwhile, the old file stays as it was.
pub fn replace(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    if is_stream(path) {
        return buffered(open_stream(path)?, write);
    }
    let temp_file = temp_file(path)?;
    buffered(&temp_file.file, write)?;
    temp_file.publish()
}

pub fn buffered(
    out: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER, out);
    write(&mut out)?;
    out.flush()
}

/// Fails if [`replace`] could not even begin. It leaves no trace.
pub fn check_writable(path: &Path) -> io::Result<()> {
    if is_stream(path) { stream::check_writable(path) } else { temp_file(path).map(drop) }
}

pub fn temp_file(path: &Path) -> io::Result<TempFile> {
    let target = follow_links(path);
    if path.to_string_lossy().ends_with(std::path::is_separator) || target.file_name().is_none() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    TempFile::beside(target)
}

/// A device or a pipe must be written to and not replaced, and so must whatever a standard stream
/// was redirected to.
pub fn is_stream(path: &Path) -> bool {
    descriptor(path).is_some()
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// The descriptor of this process that `path` stands for. If one that goes to a file were opened
/// again, it would have two positions, and the program would write over our text.
pub fn descriptor(path: &Path) -> Option<i32> {
    match path.to_str()? {
        STDOUT => Some(1),
        STDERR => Some(2),
        _ => {
            let number = DESCRIPTORS.iter().find_map(|folder| path.strip_prefix(folder).ok())?;
            number.to_str()?.parse().ok().filter(|&number| number >= 0)
        }
    }
}

pub fn open_stream(path: &Path) -> io::Result<Box<dyn Write>> {
    Ok(match descriptor(path) {
        Some(1) => Box::new(io::stdout().lock()),
        Some(2) => Box::new(io::stderr().lock()),
        _ => Box::new(File::options().append(true).open(path)?),
    })
}

/// Whether replacing one would replace the other. Neither need exist yet.
pub fn is_same(one: &Path, other: &Path) -> bool {
    !is_stream(one) && place(one).is_some_and(|one| Some(one) == place(other))
}

/// The one path of what [`replace`] would replace.
pub fn place(path: &Path) -> Option<PathBuf> {
    let target = follow_links(path);
    Some(target.parent()?.canonicalize().ok()?.join(target.file_name()?))
}

/// Unlike `fs::canonicalize`, this follows a link to a file that is yet to be made.
fn follow_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(40).last().unwrap_or_default()
}
