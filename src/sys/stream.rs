//! Writing to a pipe, a terminal or a standard stream without being stuck there.

pub use platform::{check_writable, open, standard_error};

/// Called again and again while a stream takes nothing. Its error ends the wait.
pub type KeepWaiting<'a> = &'a dyn Fn() -> std::io::Result<()>;

/// These write to the descriptor itself: another thread may keep the lock of Rust's handle.
#[cfg(unix)]
mod platform {
    use std::fs::File;
    use std::io::{self, ErrorKind, Write};
    use std::mem::ManuallyDrop;
    use std::os::fd::{AsRawFd, FromRawFd, RawFd};
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
    use std::path::Path;
    use std::time::Duration;

    use super::KeepWaiting;
    use crate::sys::file::descriptor;

    const PAUSE: Duration = Duration::from_millis(10);

    struct PolledStream<'a> {
        file: ManuallyDrop<File>,
        is_owned: bool,
        /// What can be written without blocking, once there is room at all.
        most: usize,
        keep_waiting: KeepWaiting<'a>,
    }

    impl<'a> PolledStream<'a> {
        fn new(file: File, is_owned: bool, keep_waiting: KeepWaiting<'a>) -> Self {
            let is_file = file.metadata().is_ok_and(|found| found.is_file());
            let most = if is_file { usize::MAX } else { libc::PIPE_BUF };
            Self { file: ManuallyDrop::new(file), is_owned, most, keep_waiting }
        }

        fn of_program(descriptor: RawFd, keep_waiting: KeepWaiting<'a>) -> Self {
            // SAFETY: it is never closed here, and if the program has closed it, writing fails.
            Self::new(unsafe { File::from_raw_fd(descriptor) }, false, keep_waiting)
        }

        /// Or an error to tell.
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
                    match self.file.write(&bytes[..bytes.len().min(self.most)]) {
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

    impl Drop for PolledStream<'_> {
        fn drop(&mut self) {
            if self.is_owned {
                // SAFETY: it is not used again.
                unsafe { ManuallyDrop::drop(&mut self.file) };
            }
        }
    }

    /// It allocates nothing.
    pub fn standard_error(keep_waiting: KeepWaiting<'_>) -> impl Write {
        PolledStream::of_program(libc::STDERR_FILENO, keep_waiting)
    }

    pub fn open<'a>(
        path: &Path,
        keep_waiting: KeepWaiting<'a>,
    ) -> io::Result<impl Write + use<'a>> {
        if let Some(descriptor) = descriptor(path) {
            return Ok(PolledStream::of_program(descriptor, keep_waiting));
        }
        let mut options = File::options();
        options.append(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
        loop {
            match options.open(path) {
                // It has no reader yet.
                Err(error)
                    if error.raw_os_error() == Some(libc::ENXIO)
                        && path.metadata()?.file_type().is_fifo() =>
                {
                    keep_waiting()?
                }
                result => return Ok(PolledStream::new(result?, true, keep_waiting)),
            }
            std::thread::sleep(PAUSE);
        }
    }

    /// It opens nothing, which the reader of a named pipe would take for the end.
    pub fn check_writable(path: &Path) -> io::Result<()> {
        let checked =
            |status| if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) };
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
}

/// These may block, and whoever waits for them must set a limit.
#[cfg(not(unix))]
mod platform {
    use std::io::{self, Write};
    use std::path::Path;

    use super::KeepWaiting;

    pub fn standard_error(_: KeepWaiting<'_>) -> impl Write {
        io::stderr()
    }

    pub fn open(path: &Path, _: KeepWaiting<'_>) -> io::Result<Box<dyn Write>> {
        crate::sys::file::open_stream(path)
    }

    pub fn check_writable(_: &Path) -> io::Result<()> {
        Ok(())
    }
}
