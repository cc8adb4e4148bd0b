//! Keeping ThreadSanitizer from reporting races that are none.
//!
//! In a C program under that tool, this library is not instrumented. The tool sees our calls of
//! `malloc` and `memcpy`, but not the locks that order them. So it is told to look away while a
//! thread reads what others have recorded.

use super::lock::FirstValue;

type Annotation = extern "C" fn(*const u8, i32);

/// The tool's functions that begin and end such a stretch, if the program runs under it.
static IGNORE: FirstValue<[Annotation; 2]> = FirstValue::new();

/// Takes the dynamic loader's lock, so it is called as the library is loaded.
#[cfg(all(feature = "bindings", target_os = "linux"))]
pub fn detect() {
    // SAFETY: the functions take a file and a line. The last call clears the error of a failed search.
    unsafe {
        let find = |name: &std::ffi::CStr| -> Option<Annotation> {
            std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()))
        };
        let found = find(c"AnnotateIgnoreWritesBegin").zip(find(c"AnnotateIgnoreWritesEnd"));
        found.inspect(|&(begin, end)| _ = IGNORE.set([begin, end]));
        libc::dlerror();
    }
}

/// Runs `act`, which must not unwind, unseen by the tool.
#[inline]
pub fn unobserved<R>(act: impl FnOnce() -> R) -> R {
    let edges = if cfg!(feature = "bindings") { IGNORE.get() } else { None };
    let tell = |edge: usize| edges.inspect(|edges| edges[edge](std::ptr::null(), 0));
    tell(0);
    let result = act();
    tell(1);
    result
}
