//! What the library needs from the operating system: the clock, locks, signals, `fork`, exit hooks,
//! files and streams. Nothing here knows about timers.
//!
//! The modules that need Unix have stand-ins for other systems in `not_unix.rs`.

pub mod atomic_arc;
pub mod clock;
pub mod console;
#[cfg(unix)]
pub mod daemon;
pub mod enable;
pub mod exit;
#[cfg(all(feature = "roctx", unix))]
pub mod fence;
pub mod file;
pub mod file_name_lock;
#[cfg(unix)]
pub mod fork;
pub mod hint;
pub mod host;
pub mod lock;
#[cfg(not(unix))]
mod not_unix;
#[cfg(unix)]
pub mod polled;
pub mod process;
pub mod reentry;
pub mod sanitizer;
pub mod scheduler;
#[cfg(unix)]
pub mod signal;
pub mod sort;
pub mod stream;
pub mod temp_file;
pub mod text;
pub mod thread_exit;
pub mod thread_pointer;
#[cfg(unix)]
pub mod usage;

#[cfg(not(unix))]
pub use not_unix::*;
