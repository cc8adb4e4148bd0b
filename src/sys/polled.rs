//! Writing to a pipe, a terminal or a standard stream without getting stuck when nobody reads it.
//!
//! Each write first polls the descriptor, and then writes no more than is sure to fit. While there
//! is no room, the caller's [`KeepWaiting`] function decides when to give up. The writes go to the
//! descriptor itself, because another thread may hold the lock of Rust's `Stdout` for ever.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use super::stream::{KeepWaiting, descriptor};

const PAUSE: Duration = Duration::from_millis(10);

struct PolledStream<'a> {
    file: ManuallyDrop<File>,
    /// Closes the descriptor, unless it is the program's.
    _opened: Option<File>,
    /// How many bytes can be written without blocking, once `poll` has said that there is room.
    max_write: usize,
    keep_waiting: KeepWaiting<'a>,
}

impl<'a> PolledStream<'a> {
    fn new(descriptor: RawFd, _opened: Option<File>, keep_waiting: KeepWaiting<'a>) -> Self {
        // SAFETY: this `File` is never closed. If the program has closed the descriptor, writing fails.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
        let is_file = file.metadata().is_ok_and(|found| found.is_file());
        let max_write = if is_file { usize::MAX } else { libc::PIPE_BUF };
        Self { file, _opened, max_write, keep_waiting }
    }

    /// Waits a moment for room. Also true if the stream has an error, which the write then returns.
    fn has_room(&self) -> bool {
        let mut wish =
            libc::pollfd { fd: self.file.as_raw_fd(), events: libc::POLLOUT, revents: 0 };
        // SAFETY: the pointer is to one whole entry.
        unsafe { libc::poll(&mut wish, 1, PAUSE.as_millis() as i32) > 0 }
    }
}

impl Write for PolledStream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            if self.has_room() {
                match self.file.write(&bytes[..bytes.len().min(self.max_write)]) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    result => return result,
                }
            }
            (self.keep_waiting)()?;
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// For one of the program's descriptors this allocates nothing, so it also works in a thread that
/// has interrupted the allocator.
pub fn open<'a>(path: &Path, keep_waiting: KeepWaiting<'a>) -> io::Result<impl Write + use<'a>> {
    if let Some(descriptor) = descriptor(path) {
        return Ok(PolledStream::new(descriptor, None, keep_waiting));
    }
    let mut options = File::options();
    options.append(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    loop {
        match options.open(path) {
            // A named pipe cannot be opened until it has a reader.
            Err(error)
                if error.raw_os_error() == Some(libc::ENXIO)
                    && path.metadata()?.file_type().is_fifo() =>
            {
                keep_waiting()?
            }
            Err(error) => return Err(error),
            Ok(file) => return Ok(PolledStream::new(file.as_raw_fd(), Some(file), keep_waiting)),
        }
        std::thread::sleep(PAUSE);
    }
}

/// Checks the permissions without opening the stream: the reader of a named pipe would take our
/// closing it for the end of the data.
pub fn check_writable(path: &Path) -> io::Result<()> {
    let checked = |status| if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) };
    let Some(descriptor) = descriptor(path) else {
        let path = std::ffi::CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the path is a C string.
        return checked(unsafe { libc::access(path.as_ptr(), libc::W_OK) }).map(drop);
    };
    // SAFETY: this only asks, and any number may be asked about.
    match checked(unsafe { libc::fcntl(descriptor, libc::F_GETFL) })? & libc::O_ACCMODE {
        libc::O_RDONLY => Err(io::Error::other("it is not open for writing")),
        _ => Ok(()),
    }
}
