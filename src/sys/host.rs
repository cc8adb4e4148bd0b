//! The state of a foreign caller's thread, which a call must neither change nor trip over.

pub use platform::Undisturbed;

/// For what a timing call may do outside the bindings' own guards: to call a tool, lock or allocate.
#[inline(always)]
pub fn undisturbed<R>(act: impl FnOnce() -> R) -> R {
    let _undisturbed = Undisturbed::new();
    super::sanitizer::unobserved(act)
}

#[cfg(all(feature = "bindings", any(target_os = "linux", target_os = "macos")))]
mod platform {
    use std::ffi::c_int;

    #[cfg(target_os = "linux")]
    use libc::__errno_location as errno;
    #[cfg(target_os = "macos")]
    use libc::__error as errno;

    const PTHREAD_CANCEL_DISABLE: c_int = if cfg!(target_os = "macos") { 0 } else { 1 };

    unsafe extern "C" {
        fn pthread_setcancelstate(state: c_int, old: *mut c_int) -> c_int;
    }

    /// Puts `errno` back, and puts off `pthread_cancel`, whose unwinding would abort in Rust.
    pub struct Undisturbed {
        errno: (*mut c_int, c_int),
        cancel_state: c_int,
    }

    impl Undisturbed {
        #[inline]
        pub fn new() -> Self {
            let mut cancel_state = 0;
            // SAFETY: both pointers are to this thread's own integers.
            unsafe {
                pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel_state);
                let errno = errno();
                Self { errno: (errno, *errno), cancel_state }
            }
        }
    }

    impl Drop for Undisturbed {
        #[inline]
        fn drop(&mut self) {
            // SAFETY: as in `new`.
            unsafe {
                pthread_setcancelstate(self.cancel_state, &mut 0);
                *self.errno.0 = self.errno.1;
            }
        }
    }
}

/// A program in Rust has neither `errno` nor `pthread_cancel` to care for.
#[cfg(not(all(feature = "bindings", any(target_os = "linux", target_os = "macos"))))]
mod platform {
    pub struct Undisturbed;

    impl Undisturbed {
        pub fn new() -> Self {
            Self
        }
    }
}
