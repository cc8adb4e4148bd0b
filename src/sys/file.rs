//! Replacing a file so that nobody ever sees half of it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const BUFFER: usize = 1 << 16;

pub const STDOUT: &str = "/dev/stdout";
pub const STDERR: &str = "/dev/stderr";

/// If `write` fails, or the process is killed meanwhile, the old file stays as it was.
pub fn replace(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let fill = |file: &mut dyn Write| {
        let mut buffered = BufWriter::with_capacity(BUFFER, file);
        write(&mut buffered)?;
        buffered.flush()
    };
    if is_stream(path) {
        return fill(&mut *open_stream(path)?);
    }
    let (draft, mut file) = Draft::beside(path)?;
    fill(&mut file)?;
    // On a network file system, this is where a full disk shows.
    file.sync_all()?;
    drop(file);
    fs::rename(&draft.path, &draft.target)
}

/// Fails if [`replace`] could not even begin. It leaves no trace.
pub fn check_writable(path: &Path) -> io::Result<()> {
    if is_stream(path) { Ok(()) } else { Draft::beside(path).map(drop) }
}

/// A device or a pipe must be written to and not replaced, and so must whatever a standard stream
/// was redirected to.
pub fn is_stream(path: &Path) -> bool {
    [STDOUT, STDERR, "/dev/fd", "/proc/self/fd"].iter().any(|start| path.starts_with(start))
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// If a standard stream that goes to a file were opened again, it would have two positions, and
/// the program would write over our text.
fn open_stream(path: &Path) -> io::Result<Box<dyn Write>> {
    Ok(match path.to_str() {
        Some(STDOUT | "/dev/fd/1" | "/proc/self/fd/1") => Box::new(io::stdout().lock()),
        Some(STDERR | "/dev/fd/2" | "/proc/self/fd/2") => Box::new(io::stderr().lock()),
        _ => Box::new(File::options().append(true).open(path)?),
    })
}

/// Whether replacing one would replace the other. Neither need exist yet.
pub fn is_same(one: &Path, other: &Path) -> bool {
    let place = |path| {
        let target = follow_links(path);
        Some(target.parent()?.canonicalize().ok()?.join(target.file_name()?))
    };
    !is_stream(one) && place(one).is_some_and(|one| Some(one) == place(other))
}

/// Removed when dropped, unless it has been renamed.
struct Draft {
    path: PathBuf,
    target: PathBuf,
}

impl Draft {
    fn beside(path: &Path) -> io::Result<(Self, File)> {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        let target = follow_links(path);
        let names_a_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        let name =
            target.file_name().filter(|_| !names_a_folder).ok_or(io::ErrorKind::IsADirectory)?;
        // Renaming would succeed over a file that is protected.
        let permissions = match File::options().append(true).open(&target) {
            Ok(old) => Some(old.metadata()?.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        // The time tells this draft from one that a killed process of the same id left behind.
        let time = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
        let mut draft_name = OsString::from(".");
        draft_name.push(name);
        draft_name.push(format!(
            ".{:x}-{time:x}-{}",
            std::process::id(),
            DRAFTS.fetch_add(1, Relaxed)
        ));
        let path = target.with_file_name(draft_name);
        let file = File::create_new(&path)?;
        let draft = Self { path, target };
        // Some file systems have no permissions, and the report matters more.
        let _ = permissions.map(|permissions| file.set_permissions(permissions));
        Ok((draft, file))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Unlike `fs::canonicalize`, this follows a link to a file that is yet to be made.
fn follow_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(40).last().unwrap_or_default()
}
