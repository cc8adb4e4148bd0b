//! Running code when the process exits.

/// Code to run at exit. It is a trait because `atexit` passes no argument to its callback, so each
/// hook needs a C function of its own.
pub trait Hook {
    /// Must not unwind. The exit status is `None` where the platform does not tell it.
    fn on_exit(status: Option<u8>);
}

/// Registers one call of the hook, which also works while the process is exiting. [`stay_loaded`]
/// must have been called. This version uses glibc's `on_exit`, which tells the exit status.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn at_exit<H: Hook>() {
    unsafe extern "C" {
        fn on_exit(hook: extern "C" fn(i32, *mut ()), argument: *mut ()) -> i32;
    }
    extern "C" fn call<H: Hook>(status: i32, _: *mut ()) {
        H::on_exit(Some(status as u8));
    }
    // SAFETY: the hook does not unwind, and its code stays loaded.
    unsafe { on_exit(call::<H>, std::ptr::null_mut()) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn at_exit<H: Hook>() {
    extern "C" fn call<H: Hook>() {
        H::on_exit(None);
    }
    // SAFETY: the hook takes no arguments and does not unwind.
    unsafe { libc::atexit(call::<H>) };
}

/// Keeps `dlclose` from unmapping this code, if it is part of a shared library. The C library and
/// the program's signal handlers hold addresses in it that we cannot take back.
#[cfg(unix)]
pub fn stay_loaded() {
    const FLAGS: i32 = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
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
