//! Reserving the name of an output file, so that two runs never write over each other's reports.
//!
//! Nothing is left on the disk. Between processes, a name is reserved by locking one byte of its
//! *folder*, at an offset that is a hash of the name. Within a process, a list remembers the names
//! that earlier runs have used.

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::Path;

use super::file;
use super::lock::Lock;

/// Each lock takes a descriptor, so older names stay reserved only within this process.
const MAX_OPEN_LOCKS: usize = 16;

/// The names that this process's runs have used, the latest last.
static KEPT: Lock<Vec<FileNameLock>> = Lock::new(Vec::new());

/// Reserves a file's name until it is dropped.
#[derive(Debug)]
pub struct FileNameLock {
    path_hash: u64,
    /// Holds the lock between processes, if there is one.
    folder: Option<File>,
}

impl FileNameLock {
    /// `None` if another process has the name, or if an earlier run of this process had it and its
    /// file still exists.
    pub fn take(path: &Path) -> Option<Self> {
        let path = file::canonical(path).unwrap_or_else(|| path.to_owned());
        let hash = |path: &Path| BuildHasherDefault::<DefaultHasher>::default().hash_one(path);
        let (path_hash, exists) = (hash(&path), path.exists());
        for earlier in KEPT.lock().iter_mut().filter(|kept| kept.path_hash == path_hash) {
            if exists {
                return None;
            }
            earlier.folder = None;
        }
        // Only the file's name is hashed, since a container may know the folder by another path.
        let byte = hash(path.file_name()?.as_ref());
        Some(Self { path_hash, folder: lock_byte(path.parent()?, byte).ok()? })
    }

    /// Keeps the name reserved for the life of the process.
    pub fn keep(self) {
        let mut kept = KEPT.lock();
        kept.retain(|earlier| earlier.path_hash != self.path_hash);
        kept.push(self);
        kept.iter_mut().rev().skip(MAX_OPEN_LOCKS).for_each(|old| old.folder = None);
    }
}

/// Fails if someone else has the byte locked, and gives `None` if the file system has no such locks.
///
/// The lock belongs to the open file description. Unlike a lock that belongs to the process, it
/// also holds against another copy of this library in the same process.
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn lock_byte(folder: &Path, byte: u64) -> io::Result<Option<File>> {
    use libc::{F_OFD_GETLK, F_OFD_SETLK, F_RDLCK, F_UNLCK, F_WRLCK};
    use std::os::fd::AsRawFd;

    let Ok(folder) = File::open(folder) else { return Ok(None) };
    let control = |command, kind: i32| {
        // SAFETY: zeros are a valid `flock`, and the pointer is to it.
        unsafe {
            let mut range: libc::flock = std::mem::zeroed();
            (range.l_type, range.l_start, range.l_len) = (kind as _, (byte >> 2) as _, 1);
            let status = libc::fcntl(folder.as_raw_fd(), command, &mut range);
            (status == 0).then_some(i32::from(range.l_type))
        }
    };
    // A folder takes only shared locks. So we take one, and then ask whether anyone else has one.
    // Two processes that come at once see each other, and try again after a random pause.
    for _ in 0..5 {
        match control(F_OFD_SETLK, F_RDLCK).and_then(|_| control(F_OFD_GETLK, F_WRLCK)) {
            None => return Ok(None),
            Some(F_UNLCK) => return Ok(Some(folder)),
            Some(_) => _ = control(F_OFD_SETLK, F_UNLCK),
        }
        let micros = super::process::unique_number() % 2000;
        std::thread::sleep(std::time::Duration::from_micros(micros));
    }
    Err(io::ErrorKind::WouldBlock.into())
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
fn lock_byte(_: &Path, _: u64) -> io::Result<Option<File>> {
    Ok(None)
}
