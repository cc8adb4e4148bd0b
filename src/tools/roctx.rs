//! AMD's ROCTx, for rocprof and rocprofv3.
//!
//! A paused profiler hears of neither pushes nor pops, and rocprofv3 aborts on a pop without its
//! push. So none is made during a pause: a range that begins then is left out, and a pop waits.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::Tool;
use super::symbols::Symbols;
use crate::account::label::Label;
use crate::sys::console::warn_once;
use crate::sys::reentry::thread_key;

/// A profiler sees only its own generation of the library, so users can choose.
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
    /// The ranges that the profiler has from this thread, and that have not ended.
    static OPEN: Cell<usize> = const { Cell::new(0) };
    /// Those that have ended during a pause.
    static UNPOPPED: Cell<usize> = const { Cell::new(0) };
}

#[derive(Default)]
#[repr(align(128))]
struct PaddedCounter(AtomicUsize);

struct Roctx {
    push: unsafe extern "C" fn(*const c_char) -> c_int,
    pop: extern "C" fn() -> c_int,
    // The legacy library has neither.
    pause: Option<extern "C" fn(u64) -> c_int>,
    resume: Option<extern "C" fn(u64) -> c_int>,
    is_paused: AtomicBool,
    /// Threads that are calling the profiler. Several counters, so that they do not fight over one.
    callers: [PaddedCounter; 31],
}

pub(super) fn find() -> Option<Box<dyn Tool>> {
    static UNUSABLE: AtomicBool = AtomicBool::new(false);
    let Some(chosen) = std::env::var_os(CHOSEN_LIBRARY).filter(|name| !name.is_empty()) else {
        let installed = LIBRARIES.iter().filter_map(|name| Symbols::open(name.as_ref()).ok());
        return [Symbols::in_process()]
            .into_iter()
            .chain(installed)
            .find_map(|symbols| load(&symbols));
    };
    let found = Symbols::open(&chosen).ok().and_then(|symbols| load(&symbols));
    if found.is_none() {
        warn_once(
            &UNUSABLE,
            format_args!(
                "{CHOSEN_LIBRARY} is {chosen:?}, which cannot be loaded as a ROCTx library"
            ),
        );
    }
    found
}

fn load(symbols: &Symbols) -> Option<Box<dyn Tool>> {
    // SAFETY: the fields have the types that `roctx.h` declares.
    unsafe {
        Some(Box::new(Roctx {
            push: symbols.function("roctxRangePushA")?,
            pop: symbols.function("roctxRangePop")?,
            pause: symbols.function("roctxProfilerPause"),
            resume: symbols.function("roctxProfilerResume"),
            is_paused: false.into(),
            callers: Default::default(),
        }))
    }
}

impl Roctx {
    /// Makes this thread's overdue pops and then `call`, with no pause beginning meanwhile.
    /// Returns whether it did.
    fn unless_paused(&self, call: impl FnOnce()) -> bool {
        let callers = &self.callers[thread_key() % self.callers.len()].0;
        callers.fetch_add(1, SeqCst);
        let is_recording = !self.is_paused.load(SeqCst);
        if is_recording {
            (0..UNPOPPED.take()).for_each(|_| _ = (self.pop)());
            call();
        }
        callers.fetch_sub(1, SeqCst);
        is_recording
    }

    fn pop_when_possible(&self, ranges: usize) {
        UNPOPPED.set(UNPOPPED.get() + ranges);
        self.unless_paused(|| ());
    }
}

impl Tool for Roctx {
    fn push(&self, label: &'static Label, _: usize, _: Option<u64>) -> bool {
        self.unless_paused(|| {
            // SAFETY: the text is a C string that is never freed.
            unsafe { (self.push)(label.c_text.as_ptr()) };
            OPEN.set(OPEN.get() + 1);
        })
    }

    fn pop(&self, _: usize) {
        // With none open, it is one that this thread's pause has ended.
        let ranges = OPEN.get().min(1);
        OPEN.set(OPEN.get() - ranges);
        self.pop_when_possible(ranges);
    }

    fn capture(&self, on: bool) {
        let (Some(pause), Some(resume)) = (self.pause, self.resume) else { return };
        if on {
            resume(WHOLE_PROCESS);
            self.is_paused.store(false, SeqCst);
            return self.pop_when_possible(0);
        }
        self.pop_when_possible(OPEN.take());
        self.is_paused.store(true, SeqCst);
        let begun = Instant::now();
        for PaddedCounter(callers) in &self.callers {
            while callers.load(SeqCst) > 0 && begun.elapsed() < PATIENCE {
                std::thread::yield_now();
            }
        }
        pause(WHOLE_PROCESS);
    }
}
