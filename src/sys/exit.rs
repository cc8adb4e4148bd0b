//! Being called when the process exits.

pub use hook::at_exit;
pub use library::stay_loaded;

pub trait Hook {
    /// Must not unwind. The status is `None` where the platform does not tell it.
    fn on_exit(status: Option<u8>);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod hook {
    use std::ffi::{c_int, c_void};

    unsafe extern "C" {
        fn on_exit(hook: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }

    /// Adds one call, also while the process is exiting. [`super::stay_loaded`] must come first.
    pub fn at_exit<H: super::Hook>() {
        extern "C" fn call<H: super::Hook>(status: c_int, _: *mut c_void) {
            H::on_exit(Some(status as u8));
        }
        // SAFETY: the hook does not unwind, and its code stays loaded.
        unsafe { on_exit(call::<H>, std::ptr::null_mut()) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod hook {
    /// Adds one call, also while the process is exiting.
    pub fn at_exit<H: super::Hook>() {
        extern "C" fn call<H: super::Hook>() {
            H::on_exit(None);
        }
        // SAFETY: the hook takes no arguments and does not unwind.
        unsafe { libc::atexit(call::<H>) };
    }
}

#[cfg(unix)]
mod library {
    /// Keeps `dlclose` from unmapping this code, if it is part of a shared library. The C library
    /// and the program's signal handlers hold addresses in it that cannot be taken back.
    pub fn stay_loaded() {
        const FLAGS: i32 = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: zeros are a valid `Dl_info`, whose name is a C string after a call that succeeds.
        unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            if libc::dladdr(stay_loaded as *const _, &mut found) != 0
                && libc::dlopen(found.dli_fname, FLAGS).is_null()
            {
                // This is the executable, and the error is not the program's.
                libc::dlerror();
            }
        }
    }
}

#[cfg(not(unix))]
mod library {
    pub fn stay_loaded() {}
}
