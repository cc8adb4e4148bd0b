//! Reserving the name of a file against other processes, without leaving anything on the disk.

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use super::file;
use super::lock::Lock;

/// Each takes a descriptor. Older names stay reserved only within the process.
const MOST_LOCKS: usize = 16;

static KEPT: Lock<Kept> = Lock::new(Kept { names: BTreeSet::new(), locks: VecDeque::new() });

struct Kept {
    names: BTreeSet<u64>,
    locks: VecDeque<FileNameLock>,
}

/// The name is ours until this is dropped.
#[derive(Debug)]
pub struct FileNameLock {
    name: u64,
    _lock: Option<File>,
}

impl FileNameLock {
    /// `None` if the name is someone else's, or has a file from an earlier claim of this process.
    pub fn take(path: &Path) -> Option<Self> {
        let place = file::place(path).unwrap_or_else(|| path.to_owned());
        let hash = |path: &Path| BuildHasherDefault::<DefaultHasher>::default().hash_one(path);
        let (name, exists) = (hash(&place), place.exists());
        let mut kept = KEPT.lock();
        if exists && kept.names.contains(&name) {
            return None;
        }
        kept.locks.retain(|claim| claim.name != name);
        drop(kept);
        // A container may know the folder by another path.
        let byte = hash(place.file_name()?.as_ref());
        Some(Self { name, _lock: platform::lock(place.parent()?, byte).ok()? })
    }

    /// Keeps it for the life of the process.
    pub fn keep(self) {
        let mut kept = KEPT.lock();
        kept.names.insert(self.name);
        kept.locks.truncate(MOST_LOCKS - 1);
        kept.locks.push_front(self);
    }
}

struct Taken;

/// A name is one byte of its folder, locked by an open file description. Unlike a process's lock,
/// that also holds against another copy of this library in the same process.
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod platform {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    use std::path::Path;
    use std::time::Duration;

    use libc::{F_OFD_GETLK, F_OFD_SETLK, F_RDLCK, F_UNLCK, F_WRLCK};

    use super::Taken;
    use crate::sys::process::unique_number;

    /// `None` if the file system has no such locks.
    pub fn lock(folder: &Path, byte: u64) -> Result<Option<File>, Taken> {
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
        // A folder takes only shared locks, so two who come at once see each other, and try again.
        for _ in 0..5 {
            match control(F_OFD_SETLK, F_RDLCK).and_then(|_| control(F_OFD_GETLK, F_WRLCK)) {
                None => return Ok(None),
                Some(F_UNLCK) => return Ok(Some(folder)),
                Some(_) => _ = control(F_OFD_SETLK, F_UNLCK),
            }
            std::thread::sleep(Duration::from_micros(unique_number() % 2000));
        }
        Err(Taken)
    }
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
mod platform {
    pub fn lock(_: &std::path::Path, _: u64) -> Result<Option<std::fs::File>, super::Taken> {
        Ok(None)
    }
}
