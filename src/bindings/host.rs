//! The state of a foreign caller's thread, which a call must neither change nor trip over.

pub(super) use platform::Undisturbed;

#[cfg(any(target_os = "linux", target_os = "macos"))]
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
        errno: c_int,
        cancel_state: c_int,
    }

    impl Undisturbed {
        pub fn new() -> Self {
            let mut cancel_state = 0;
            // SAFETY: both pointers are to this thread's own integers.
            unsafe {
                pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel_state);
                Self { errno: *errno(), cancel_state }
            }
        }
    }

    impl Drop for Undisturbed {
        fn drop(&mut self) {
            // SAFETY: as in `new`.
            unsafe {
                pthread_setcancelstate(self.cancel_state, &mut 0);
                *errno() = self.errno;
            }
        }
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod platform {
    pub struct Undisturbed;

    impl Undisturbed {
        pub fn new() -> Self {
            Self
        }
    }
}
