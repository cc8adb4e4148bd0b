//! Being called when a thread exits, as late as the platform allows.

pub use platform::ThreadExit;

/// `None` in the destructors of keys, where the standard library may panic if it is asked.
pub fn current_thread() -> Option<std::thread::Thread> {
    (!platform::is_past_thread_locals()).then(std::thread::current)
}

/// A key's destructor follows those of all thread-locals, can be set from another key's, and is not
/// run by `exit`. So the destructors and exit handlers of the program are timed like any other code.
#[cfg(target_os = "linux")]
mod platform {
    use std::cell::Cell;
    use std::ffi::c_void;
    use std::ptr;

    use crate::sys::lock::Once;

    /// In the low bit of a key's value.
    const HAS_WAITED: usize = 1;

    struct Witness;

    impl Drop for Witness {
        fn drop(&mut self) {
            IS_LATE.set(true);
        }
    }

    thread_local! {
        static IS_LATE: Cell<bool> = const { Cell::new(false) };
        static WITNESS: Witness = const { Witness };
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

        /// Asks for the call on this thread. It may come once for several requests.
        pub fn arm(&'static self) {
            // The loader's lock must not be taken under ours.
            if self.key.get().is_none() {
                crate::sys::exit::stay_loaded();
            }
            self.key.get_or_init(|| {
                let mut key = 0;
                // SAFETY: the destructor does not unwind, and its code stays loaded.
                (unsafe { libc::pthread_key_create(&mut key, Some(destroy)) } == 0).then_some(key)
            });
            self.set(0);
            let _ = WITNESS.try_with(|_| ());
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
        // SAFETY: `set` has made it of a static.
        let hook =
            unsafe { &*value.map_addr(|address| address & !HAS_WAITED).cast::<ThreadExit>() };
        if value.addr() & HAS_WAITED == 0 { hook.set(HAS_WAITED) } else { (hook.act)() }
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

        /// Asks for the call on this thread.
        pub fn arm(&'static self) {
            let _ = ARMED.try_with(|armed| armed.0.set([armed.0.take(), vec![self.0]].concat()));
        }
    }
}
