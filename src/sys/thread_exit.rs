//! Running code when a thread exits, as late as the platform allows, so that timers in the
//! destructors of the program's thread-locals still count.

pub use platform::ThreadExit;

/// The current thread, or `None` once its thread-locals are destroyed: `std::thread::current` may
/// panic then. We learn of that only from our own destructor, and the program's may come first.
pub fn current_thread() -> Option<std::thread::Thread> {
    (!platform::is_past_thread_locals())
        .then(|| std::panic::catch_unwind(std::thread::current).ok())?
}

/// Linux uses the destructor of a pthread key. It runs after those of all thread-locals, can be
/// armed from another key's destructor, and is not run by `exit`. So the program's destructors and
/// exit handlers are timed like any other code.
#[cfg(target_os = "linux")]
mod platform {
    use std::cell::Cell;
    use std::ffi::c_void;
    use std::ptr;

    use crate::sys::lock::Once;

    /// The low bit of a key's value, set once the first round of destructors has passed.
    const HAS_WAITED: usize = 1;

    thread_local! {
        // It has no destructor, since registering one takes the dynamic loader's lock. A library's
        // constructor runs under that lock, and may be waiting for this thread.
        static IS_LATE: Cell<bool> = const { Cell::new(false) };
    }

    pub fn is_past_thread_locals() -> bool {
        IS_LATE.get()
    }

    pub struct ThreadExit {
        act: fn(),
        key: Once<Option<libc::pthread_key_t>>,
    }

    impl ThreadExit {
        /// `act` must not unwind.
        pub const fn new(act: fn()) -> Self {
            Self { act, key: Once::new() }
        }

        /// Has `act` called when this thread exits. Arming it several times may give only one call.
        pub fn arm(&'static self) {
            // This may take the dynamic loader's lock, which must not happen under one of ours.
            crate::sys::exit::stay_loaded();
            self.key.get_or_init(|| {
                let mut key = 0;
                // SAFETY: the destructor does not unwind, and its code stays loaded.
                (unsafe { libc::pthread_key_create(&mut key, Some(destroy)) } == 0).then_some(key)
            });
            self.set(0);
        }

        fn set(&'static self, flag: usize) {
            let value = ptr::from_ref(self).map_addr(|address| address | flag);
            // SAFETY: the key is never deleted.
            self.key
                .get()
                .and_then(|key| Some(unsafe { libc::pthread_setspecific((*key)?, value.cast()) }));
        }
    }

    /// Lets the first round of destructors pass, since the program's keys may come after ours.
    extern "C" fn destroy(value: *mut c_void) {
        IS_LATE.set(true);
        // SAFETY: `set` made the value from a `&'static ThreadExit`.
        let hook =
            unsafe { &*value.map_addr(|address| address & !HAS_WAITED).cast::<ThreadExit>() };
        if value.addr() & HAS_WAITED == 0 {
            hook.set(HAS_WAITED)
        } else {
            crate::sys::sanitizer::unobserved(hook.act)
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::cell::Cell;

    struct Armed(Cell<Vec<fn()>>);

    impl Drop for Armed {
        fn drop(&mut self) {
            self.0.take().into_iter().rev().for_each(|act| act());
        }
    }

    thread_local! {
        static ARMED: Armed = const { Armed(Cell::new(Vec::new())) };
    }

    pub fn is_past_thread_locals() -> bool {
        ARMED.try_with(|_| ()).is_err()
    }

    pub struct ThreadExit(fn());

    impl ThreadExit {
        /// `act` must not unwind.
        pub const fn new(act: fn()) -> Self {
            Self(act)
        }

        /// Has `act` called when this thread exits.
        pub fn arm(&'static self) {
            let _ = ARMED.try_with(|armed| armed.0.set([armed.0.take(), vec![self.0]].concat()));
        }
    }
}
