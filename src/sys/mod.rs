//! What the library needs of the machine and the process. It knows nothing of timers.

pub mod atomic_arc;
pub mod clock;
pub mod console;
pub mod daemon;
pub mod enable;
pub mod exit;
pub mod file;
pub mod file_name_lock;
pub mod fork;
pub mod lock;
pub mod process;
pub mod reentry;
pub mod signal;
pub mod sort;
pub mod stream;
pub mod temp_file;
pub mod text;
pub mod thread_exit;
