//! AMD's ROCTx, for rocprof and rocprofv3.
//!
//! Most of this file deals with pausing. A paused profiler ignores both pushes and pops, and
//! rocprofv3 aborts on a pop whose push it has not seen. So we make no calls during a pause: a
//! range that begins then is left out, and the pop of one that ends then is made after the pause.

use std::cell::{Cell, OnceCell};
use std::ffi::{OsStr, c_char, c_int};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use libloading::os::unix::Library;

use super::Tool;
use super::symbols::{Symbols, function};
use crate::account::label::Label;
use crate::sys::console::warn_first_time;
use crate::sys::fence;
use crate::sys::lock::Lock;
use crate::sys::reentry::thread_key;

/// The variable that names the library to load. A profiler sees only calls to its own generation of
/// the library, so users may need to choose.
const CHOSEN_LIBRARY: &str = "TIMEPROFILE_ROCTX_LIBRARY";

const LIBRARIES: [&str; 5] = [
    "librocprofiler-sdk-roctx.so.1",
    "librocprofiler-sdk-roctx.so.0",
    "librocprofiler-sdk-roctx.so",
    "libroctx64.so.4",
    "libroctx64.so",
];

const WHOLE_PROCESS: u64 = 0;
/// How long a pause waits for other threads to come back from the profiler.
const PATIENCE: Duration = Duration::from_secs(1);

thread_local! {
    static RANGES: Ranges = const {
        Ranges { open: Cell::new(0), unpopped: Cell::new(0), caller: OnceCell::new() }
    };
}

/// One thread's counts.
struct Ranges {
    /// Those that it has pushed, and that have not ended.
    open: Cell<usize>,
    /// Those that have ended during a pause, and are still to be popped.
    unpopped: Cell<usize>,
    caller: OnceCell<&'static Caller>,
}

/// What a pause needs to know of a thread. Only that thread writes to its cache line.
#[derive(Default)]
#[repr(align(128))]
struct Caller {
    is_in_profiler: AtomicBool,
}

struct Roctx {
    push: unsafe extern "C" fn(*const c_char) -> c_int,
    pop: extern "C" fn() -> c_int,
    // The legacy library has neither.
    pause: Option<extern "C" fn(u64) -> c_int>,
    resume: Option<extern "C" fn(u64) -> c_int>,
    is_paused: AtomicBool,
    /// By [`thread_key`], so a new thread takes over the entry of the finished one whose stack it got.
    callers: Lock<HashMap<usize, &'static Caller>>,
}

pub(super) fn find() -> Option<Box<dyn Tool>> {
    // SAFETY: this runs the library's initialisers, which we trust as the user's profiler.
    let open = |name: &OsStr| load(unsafe { Library::new(name) }.ok()?);
    let Some(chosen) = std::env::var_os(CHOSEN_LIBRARY).filter(|name| !name.is_empty()) else {
        let installed = || LIBRARIES.iter().find_map(|name| open(name.as_ref()));
        return load(Library::this()).or_else(installed);
    };
    let found = open(&chosen);
    if found.is_none() {
        warn_first_time!(
            "{CHOSEN_LIBRARY} is {chosen:?}, which cannot be loaded as a ROCTx library"
        );
    }
    found
}

fn load(library: Library) -> Option<Box<dyn Tool>> {
    let symbols = Symbols::new(library);
    // SAFETY: the fields have the types that `roctx.h` declares.
    unsafe {
        Some(Box::new(Roctx {
            push: function(&symbols, "roctxRangePushA")?,
            pop: function(&symbols, "roctxRangePop")?,
            pause: function(&symbols, "roctxProfilerPause"),
            resume: function(&symbols, "roctxProfilerResume"),
            is_paused: false.into(),
            callers: Default::default(),
        }))
    }
}

impl Roctx {
    /// Unless the profiler is paused, makes this thread's overdue pops and then `call`, and returns
    /// true. A pause waits for this to finish.
    #[inline(always)]
    fn unless_paused(&self, ranges: &Ranges, call: impl FnOnce()) -> bool {
        let caller = ranges.caller.get_or_init(|| self.add_caller());
        caller.is_in_profiler.store(true, Relaxed);
        // Either this thread sees the pause, or the pause sees this thread.
        fence::light();
        let is_recording = !self.is_paused.load(Acquire);
        if is_recording {
            (0..ranges.unpopped.take()).for_each(|_| _ = (self.pop)());
            call();
        }
        caller.is_in_profiler.store(false, Release);
        is_recording
    }

    #[cold]
    fn add_caller(&self) -> &'static Caller {
        self.callers.lock().entry(thread_key()).or_insert_with(|| Box::leak(Box::default()))
    }

    /// Ends up to so many of this thread's ranges.
    fn pop_when_possible(&self, most: usize) {
        RANGES.with(|ranges| {
            let ended = ranges.open.get().min(most);
            ranges.open.set(ranges.open.get() - ended);
            ranges.unpopped.set(ranges.unpopped.get() + ended);
            self.unless_paused(ranges, || ());
        });
    }
}

impl Tool for Roctx {
    fn push(&self, label: &'static Label, _: usize, _: Option<u64>) -> bool {
        RANGES.with(|ranges| {
            self.unless_paused(ranges, || {
                // SAFETY: the text is a C string that is never freed.
                unsafe { (self.push)(label.c_text.as_ptr()) };
                ranges.open.set(ranges.open.get() + 1);
            })
        })
    }

    fn pop(&self, _: usize) {
        // If none is open, this range was already popped when this thread began the pause.
        self.pop_when_possible(1);
    }

    fn capture(&self, on: bool) {
        let (Some(pause), Some(resume)) = (self.pause, self.resume) else { return };
        if on {
            resume(WHOLE_PROCESS);
            self.is_paused.store(false, Release);
            return self.pop_when_possible(0);
        }
        self.pop_when_possible(usize::MAX);
        self.is_paused.store(true, Relaxed);
        fence::heavy();
        let callers: Vec<_> = self.callers.lock().values().copied().collect();
        let begun = Instant::now();
        for caller in callers {
            while caller.is_in_profiler.load(Acquire) && begun.elapsed() < PATIENCE {
                std::thread::yield_now();
            }
        }
        pause(WHOLE_PROCESS);
    }
}
