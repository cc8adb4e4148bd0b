//! AMD's ROCTx, for rocprof and rocprofv3.

use std::ffi::{c_char, c_int};

use super::Tool;
use super::symbols::Symbols;
use crate::sys::console::warn;
use crate::tools::label::Label;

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

struct Roctx {
    push: unsafe extern "C" fn(*const c_char) -> c_int,
    pop: extern "C" fn() -> c_int,
    // The legacy library has neither.
    pause: Option<extern "C" fn(u64) -> c_int>,
    resume: Option<extern "C" fn(u64) -> c_int>,
}

pub(super) fn find() -> Option<Box<dyn Tool>> {
    let Some(chosen) = std::env::var_os(CHOSEN_LIBRARY).filter(|name| !name.is_empty()) else {
        let installed = LIBRARIES.iter().filter_map(|name| Symbols::open(name.as_ref()).ok());
        return [Symbols::in_process()]
            .into_iter()
            .chain(installed)
            .find_map(|symbols| load(&symbols));
    };
    let found = Symbols::open(&chosen).ok().and_then(|symbols| load(&symbols));
    if found.is_none() {
        warn(format_args!(
            "{CHOSEN_LIBRARY} is {chosen:?}, which cannot be loaded as a ROCTx library"
        ));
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
        }))
    }
}

impl Tool for Roctx {
    fn push(&self, label: &'static Label, _: usize, _: Option<u64>) {
        // SAFETY: the text is a C string that is never freed.
        unsafe { (self.push)(label.c_text.as_ptr()) };
    }

    fn pop(&self, _: usize) {
        (self.pop)();
    }

    fn capture(&self, on: bool) {
        if let Some(control) = if on { self.resume } else { self.pause } {
            control(WHOLE_PROCESS);
        }
    }
}
