//! Shows on a terminal how many files have been read, once reading has taken half a second.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

pub struct Progress {
    done: usize,
    files: usize,
    next_update: Option<Instant>,
    is_shown: bool,
}

impl Progress {
    pub fn new(files: usize) -> Self {
        let next_update =
            io::stderr().is_terminal().then(|| Instant::now() + Duration::from_millis(500));
        Self { done: 0, files, next_update, is_shown: false }
    }

    pub fn advance(&mut self) {
        if self.next_update.is_some_and(|next| Instant::now() >= next) {
            let _ = write!(io::stderr(), "\rmerged {} of {} files", self.done, self.files);
            (self.next_update, self.is_shown) =
                (Some(Instant::now() + Duration::from_millis(100)), true);
        }
        self.done += 1;
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}
