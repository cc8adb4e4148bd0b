//! Printing tables and warnings to the standard streams. A stream that is closed or full never
//! makes the library panic.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const PREFIX: &str = "timeprofile: ";
/// How long a warning waits for a standard error that nobody reads.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub enum StandardStream {
    Output = 1,
    Error = 2,
}

impl StandardStream {
    /// Text of up to 64 KiB goes in one write, so that ranks and threads do not interleave.
    pub fn print(self, text: impl Display) -> io::Result<()> {
        let stream: &mut dyn Write = match self {
            Self::Output => &mut io::stdout(),
            Self::Error => &mut io::stderr(),
        };
        let mut out = io::BufWriter::with_capacity(64 << 10, stream);
        write!(out, "{text}")?;
        out.flush()
    }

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

/// Prints one line to standard error, or gives up if nobody reads it.
pub fn warn(message: impl Display) {
    tell(&[&format!("{PREFIX}{message}\n")]);
}

/// As [`warn`], but allocates nothing. It is for a thread that may have interrupted the allocator.
pub fn warn_without_memory(message: &str) {
    tell(&[PREFIX, message, "\n"]);
}

fn tell(parts: &[&str]) {
    let begun = Instant::now();
    let patience =
        || if begun.elapsed() < PATIENCE { Ok(()) } else { Err(io::ErrorKind::TimedOut.into()) };
    let Ok(mut out) = super::polled::open(super::stream::STDERR.as_ref(), &patience) else {
        return;
    };
    let _ = parts.iter().try_for_each(|part| out.write_all(part.as_bytes()));
}

/// Warns only the first time that it is called with this flag.
pub fn warn_once(has_warned: &AtomicBool, message: impl Display) {
    if !has_warned.swap(true, Relaxed) {
        warn(message);
    }
}

/// Prints a formatted warning the first time that this line is reached.
macro_rules! warn_first_time {
    ($($message:tt)+) => {{
        static HAS_WARNED: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        $crate::sys::console::warn_once(&HAS_WARNED, format_args!($($message)+))
    }};
}
pub(crate) use warn_first_time;
