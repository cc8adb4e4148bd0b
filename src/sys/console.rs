//! Writing to the standard streams. A closed or full one is not the timer's business to panic over.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Writes what `render` makes, in one write, so that ranks and threads do not interleave.
/// `render` is told whether to use colour.
pub fn print(
    mut stream: impl Write + IsTerminal,
    render: impl FnOnce(bool) -> String,
) -> io::Result<()> {
    let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    let text = render(stream.is_terminal() && !is_refused);
    stream.write_all(text.as_bytes())?;
    stream.flush()
}

pub fn warn(message: impl Display) {
    let _ = io::stderr().write_all(format!("timeprofile: {message}\n").as_bytes());
}

pub fn warn_once(has_warned: &AtomicBool, message: impl Display) {
    if !has_warned.swap(true, Relaxed) {
        warn(message);
    }
}
