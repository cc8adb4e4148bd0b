//! Writing to a pipe, a terminal or a standard stream without getting stuck when nobody reads it.
//!
//! Each write first polls the descriptor, and then writes no more than is sure to fit. It fails with
//! [`ErrorKind::TimedOut`] when there has been no room for too long. The writes go to the
//! descriptor itself, because another thread may hold the lock of Rust's `Stdout` for ever.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use super::stream::descriptor;

const PAUSE: Duration = Duration::from_millis(10);

struct PolledStream {
    file: ManuallyDrop<File>,
    /// Closes the descriptor, unless it is the program's.
    _opened: Option<File>,
    /// How many bytes can be written without blocking, once `poll` has said that there is room.
    max_write: usize,
    patience: Duration,
}

impl PolledStream {
    fn new(descriptor: RawFd, _opened: Option<File>, patience: Duration) -> Self {
        // SAFETY: this `File` is never closed. If the program has closed the descriptor, writing fails.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
        let is_file = file.metadata().is_ok_and(|found| found.is_file());
        let max_write = if is_file { usize::MAX } else { libc::PIPE_BUF };
        Self { file, _opened, max_write, patience }
    }

    /// Waits a moment for room. Also true if the stream has an error, which the write then returns.
    fn has_room(&self) -> bool {
        let mut wish =
            libc::pollfd { fd: self.file.as_raw_fd(), events: libc::POLLOUT, revents: 0 };
        // SAFETY: the pointer is to one whole entry.
        unsafe { libc::poll(&mut wish, 1, PAUSE.as_millis() as i32) > 0 }
    }
}

impl Write for PolledStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let begun = Instant::now();
        while begun.elapsed() < self.patience {
            if self.has_room() {
                match self.file.write(&bytes[..bytes.len().min(self.max_write)]) {
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    result => return result,
                }
            }
        }
        // A buffer above this stream tries again when it is dropped.
        self.patience = Duration::ZERO;
        Err(ErrorKind::TimedOut.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// For one of the program's descriptors this allocates nothing, so it also works in a thread that
/// has interrupted the allocator.
pub fn open(path: &Path, patience: Duration) -> io::Result<impl Write + use<>> {
    if let Some(descriptor) = descriptor(path) {
        return Ok(PolledStream::new(descriptor, None, patience));
    }
    let begun = Instant::now();
    while begun.elapsed() < patience {
        match File::options()
            .append(true)
            .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
            .open(path)
        {
            // A named pipe cannot be opened until it has a reader.
            Err(error)
                if error.raw_os_error() == Some(libc::ENXIO)
                    && path.metadata()?.file_type().is_fifo() => {}
            opened => {
                return opened
                    .map(|file| PolledStream::new(file.as_raw_fd(), Some(file), patience));
            }
        }
        std::thread::sleep(PAUSE);
    }
    Err(ErrorKind::TimedOut.into())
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
