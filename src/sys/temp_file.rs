//! A temporary file that takes the place of its target only when it is complete.
//!
//! On Linux the file has no name while it is written (`O_TMPFILE`), so even SIGKILL leaves nothing
//! behind. Where that is not supported it is called `.NAME.draft`, and a later run removes a stale
//! one. Either way it has a hidden name at the end, from which it is renamed over the target.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::process::unique_number;

/// A temporary file that nobody has written to for this long is from a process that was killed.
const STALE: Duration = Duration::from_secs(60);

/// Dropping it without [`publish`](Self::publish) removes the file, and leaves the target as it
/// was.
#[derive(Debug)]
pub struct TempFile {
    pub file: File,
    /// `None` while the file has no name.
    name: Option<HiddenName>,
    target: PathBuf,
}

/// A hidden name beside the target, which is removed when dropped.
#[derive(Debug)]
struct HiddenName(PathBuf);

impl TempFile {
    /// Creates an empty file in the folder of `target`, which must not be a symbolic link.
    pub fn beside(target: PathBuf) -> io::Result<Self> {
        // A rename would replace even a write-protected file, so we first check that we may write
        // to it.
        let permissions = match File::options().append(true).open(&target) {
            Ok(old) => Some(old.metadata()?.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let (file, name) = match create_unnamed(&target) {
            Some(file) => (file, None),
            None => HiddenName::make(&target, |path| File::create_new(path))
                .map(|(file, name)| (file, Some(name)))?,
        };
        // Some file systems have no permissions, and the report matters more.
        let _ = permissions.map(|permissions| file.set_permissions(permissions));
        Ok(Self { file, name, target })
    }

    /// Syncs the file to the disk, and renames it over the target.
    pub fn publish(self) -> io::Result<()> {
        let Self { file, name, target } = self;
        // On a network file system, this is where a full disk shows.
        file.sync_all()?;
        let mut name = match name {
            Some(name) => name,
            None => HiddenName::make(&target, |path| link(&file, path))?.1,
        };
        drop(file);
        fs::rename(&name.0, target)?;
        // Another process may be using the hidden name by now, so the drop must not remove it.
        name.0.clear();
        Ok(())
    }
}

impl HiddenName {
    /// Calls `create` with a hidden name beside `target`. The name is always the same unless it is
    /// in use, so that a later run finds the file that a killed one has left.
    fn make<T>(target: &Path, create: impl Fn(&Path) -> io::Result<T>) -> io::Result<(T, Self)> {
        let attempt = |suffix: &str| {
            let parts = [".".as_ref(), target.file_name().unwrap_or_default(), suffix.as_ref()];
            let path = target.with_file_name(OsString::from_iter(parts));
            let age = path.symlink_metadata().and_then(|found| found.modified());
            if age.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > STALE)) {
                let _ = fs::remove_file(&path);
            }
            Ok((create(&path)?, Self(path)))
        };
        attempt(".draft").or_else(|error: io::Error| match error.kind() {
            io::ErrorKind::AlreadyExists => attempt(&format!(".{:x}", unique_number())),
            _ => Err(error),
        })
    }
}

impl Drop for HiddenName {
    fn drop(&mut self) {
        if !self.0.as_os_str().is_empty() {
            let _ = fs::remove_file(&self.0);
        }
    }
}

/// The path through which Linux can give a name to an unnamed file.
#[cfg(target_os = "linux")]
fn path_of(file: &File) -> String {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file))
}

/// Creates a file without a name in the folder of `target`. `None` on NFS, among others.
#[cfg(target_os = "linux")]
fn create_unnamed(target: &Path) -> Option<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let folder = target.with_file_name(".");
    let file = File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder).ok()?;
    Path::new(&path_of(&file)).exists().then_some(file)
}

/// Gives a name to a file from [`create_unnamed`].
#[cfg(target_os = "linux")]
fn link(file: &File, path: &Path) -> io::Result<()> {
    let from = std::ffi::CString::new(path_of(file))?;
    let to = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    let (here, follow) = (libc::AT_FDCWD, libc::AT_SYMLINK_FOLLOW);
    // SAFETY: both paths are C strings.
    match unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), follow) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(not(target_os = "linux"))]
fn create_unnamed(_: &Path) -> Option<File> {
    None
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::time::SystemTime;

    use super::{HiddenName, STALE};

    #[test]
    fn a_named_temp_file_replaces_a_stale_one_but_not_one_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let make =
            || HiddenName::make(&folder.path().join("a.json"), |path| File::create_new(path));
        let files = || folder.path().read_dir().unwrap().count();
        let (killed, name) = make().unwrap();
        std::mem::forget(name);
        assert_eq!((make().map(|_beside| files()).unwrap(), files()), (2, 1));
        killed.set_modified(SystemTime::now() - 2 * STALE).unwrap();
        assert_eq!((make().map(|_in_its_place| files()).unwrap(), files()), (1, 0));
    }
}
