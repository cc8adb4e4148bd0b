//! What the library needs of the machine and the process. It knows nothing of timers.

pub mod clock;
pub mod console;
pub mod enable;
pub mod file;
pub mod fork;
pub mod lock;
pub mod process;
pub mod reentry;
pub mod text;
