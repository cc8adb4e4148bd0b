//! Printing tables and warnings to the standard streams. A stream that is closed or full never
//! makes the library panic.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

/// A longer warning is cut. On Linux, a pipe never interleaves a write of this size with others.
const MAX_WARNING_BYTES: usize = 4096;
/// How long a warning waits for a standard error that nobody reads.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub enum StandardStream {
    Output = 1,
    Error = 2,
}

impl StandardStream {
    pub fn has_colour(self) -> bool {
        let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        let is_terminal = match self {
            Self::Output => io::stdout().is_terminal(),
            Self::Error => io::stderr().is_terminal(),
        };
        is_terminal && !is_refused
    }

    /// The variable `COLUMNS`, or else the width of the terminal.
    pub fn columns(self) -> Option<usize> {
        let asked = std::env::var("COLUMNS").ok().and_then(|text| text.trim().parse().ok());
        [asked, self.terminal_columns()].into_iter().flatten().find(|&columns| columns > 0)
    }

    #[cfg(unix)]
    fn terminal_columns(self) -> Option<usize> {
        let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: this request writes one `winsize`, and fails on anything but a terminal.
        let status = unsafe { libc::ioctl(self as libc::c_int, libc::TIOCGWINSZ, &raw mut size) };
        (status == 0).then_some(size.ws_col.into())
    }

    #[cfg(not(unix))]
    fn terminal_columns(self) -> Option<usize> {
        None
    }
}

/// Prints to standard output. Up to 64 KiB go in one write, so that ranks and threads do not interleave.
pub fn print(text: &dyn Display) -> io::Result<()> {
    super::file::buffered(&mut io::stdout(), |out| write!(out, "{text}"))
}

/// Prints one line to standard error, or gives up if nobody reads it. It allocates nothing, since
/// this thread may have interrupted the allocator.
pub fn warn(message: impl Display) {
    let mut line = io::Cursor::new([0; MAX_WARNING_BYTES]);
    let _ = writeln!(line, "timeprofile: {message}");
    let out = super::polled::open(super::stream::STDERR.as_ref(), PATIENCE);
    let _ = out.and_then(|mut out| out.write_all(&line.get_ref()[..line.position() as usize]));
}

/// Prints a formatted warning the first time that this line is reached.
macro_rules! warn_first_time {
    ($($message:tt)+) => {{
        static HAS_WARNED: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        if !HAS_WARNED.swap(true, std::sync::atomic::Ordering::Relaxed) {
            $crate::sys::console::warn(format_args!($($message)+))
        }
    }};
}
pub(crate) use warn_first_time;
