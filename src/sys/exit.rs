//! Running code when the process exits.

use super::lock::FirstValue;

/// How many times the hook of [`hold_exit`] is registered.
///
/// When several threads call `exit` at once, each registration runs on only one of them, and the
/// first thread to find none left ends the process. So each thread must find one of ours, and wait
/// there. The number is small because glibc keeps those beyond the 32nd on the heap, and an `exit`
/// from a handler that has interrupted `malloc` would hang in freeing them.
const COPIES: usize = 8;

static HOOK: FirstValue<fn(Option<u8>)> = FirstValue::new();

/// Has `handler` called at exit, after all exit handlers and static destructors that are registered
/// later.
pub fn at_exit(handler: extern "C" fn()) {
    stay_loaded();
    // SAFETY: an `extern "C"` function does not unwind, and its code stays loaded.
    unsafe { libc::atexit(handler) };
}

/// As [`at_exit`], but the process lives until `hook` returns, even if several threads exit at once.
/// It is called several times, with the exit status where the platform tells it, and must not unwind.
/// Only the first call of this function counts.
pub fn hold_exit(hook: fn(Option<u8>)) {
    if HOOK.set(hook) {
        stay_loaded();
        (0..COPIES).for_each(|_| register());
    }
}

/// This version uses glibc's `on_exit`, which tells the exit status.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn register() {
    unsafe extern "C" {
        fn on_exit(hook: extern "C" fn(i32, *mut ()), argument: *mut ()) -> i32;
    }
    extern "C" fn call(status: i32, _: *mut ()) {
        HOOK.get().inspect(|hook| hook(Some(status as u8)));
    }
    // SAFETY: the hook does not unwind, and its code stays loaded.
    unsafe { on_exit(call, std::ptr::null_mut()) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn register() {
    extern "C" fn call() {
        HOOK.get().inspect(|hook| hook(None));
    }
    at_exit(call);
}

/// Keeps `dlclose` from unmapping this code, if it is part of a shared library. The C library and
/// the program's signal handlers hold addresses in it that we cannot take back. Only the first call
/// takes the dynamic loader's lock.
#[cfg(unix)]
pub fn stay_loaded() {
    const FLAGS: i32 = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    static IS_PINNED: FirstValue<()> = FirstValue::new();
    if !IS_PINNED.set(()) {
        return;
    }
    // SAFETY: zeros are a valid `Dl_info`, whose name is a C string after a call that succeeds.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(stay_loaded as *const _, &mut found) != 0
            && libc::dlopen(found.dli_fname, FLAGS).is_null()
        {
            // We are part of the executable. Clear the error, so that the program does not see it.
            libc::dlerror();
        }
    }
}

#[cfg(not(unix))]
pub fn stay_loaded() {}
