//! What stands in for the Unix modules on other systems, where nothing forks and no signal is
//! caught. Each function is documented in the module of the same name.

pub mod daemon {
    #[derive(Debug)]
    pub struct DaemonHandover;

    impl DaemonHandover {
        pub fn new() -> Self {
            Self
        }

        pub fn is_daemon(&self) -> bool {
            false
        }

        pub fn claim_writing(&self) -> bool {
            true
        }
    }
}

pub mod fork {
    #[derive(Debug, Default)]
    pub struct NoFork(());

    pub fn generation() -> u32 {
        1
    }
}

/// These writes may block, so whoever waits for the writing thread must set the time limit.
pub mod polled {
    use std::io::{self, Write};
    use std::path::Path;

    pub fn open(path: &Path, _: std::time::Duration) -> io::Result<Box<dyn Write>> {
        crate::sys::stream::open_blocking(path)
    }

    pub fn check_writable(_: &Path) -> io::Result<()> {
        Ok(())
    }
}

pub mod signal {
    pub fn catch(_handler: extern "C" fn(i32)) {}

    pub fn release() {}

    pub fn set_alarm(_seconds: u32) {}

    pub fn name(_signal: i32) -> &'static str {
        "signal"
    }

    pub fn is_meant_for_us(_signal: i32) -> bool {
        true
    }

    pub fn die_of(signal: i32) -> ! {
        std::process::exit(128 + signal)
    }

    pub fn with_all_blocked<R>(act: impl FnOnce() -> R) -> R {
        act()
    }
}

pub mod usage {
    pub fn host() -> Option<String> {
        std::env::var("COMPUTERNAME").ok()
    }

    pub fn cpu_times() -> Option<(std::time::Duration, std::time::Duration)> {
        None
    }

    pub fn peak_memory() -> Option<u64> {
        None
    }
}
