//! GPTL, from the shared library that `GPTL_LIBRARY` names, on its fastest clock.

use std::ffi::{CString, c_char, c_int};

use libloading::Library;

use crate::harness::Table;

pub const VARIABLE: &str = "GPTL_LIBRARY";
/// `GPTLnanotime`, which reads the counter of an x86.
const COUNTER: c_int = 2;

type ByName = unsafe extern "C" fn(*const c_char) -> c_int;
type ByHandle = unsafe extern "C" fn(*const c_char, *mut c_int) -> c_int;

pub struct Gptl(Library);

/// One of its timers, by handle.
pub struct Timer {
    name: CString,
    handle: c_int,
    calls: [ByHandle; 2],
}

impl Timer {
    #[inline(always)]
    pub fn start(&mut self) {
        // SAFETY: it is given a C string and a handle.
        assert!(unsafe { self.calls[0](self.name.as_ptr(), &mut self.handle) } == 0);
    }

    #[inline(always)]
    pub fn stop(&mut self) {
        // SAFETY: as in `start`.
        assert!(unsafe { self.calls[1](self.name.as_ptr(), &mut self.handle) } == 0);
    }
}

impl Gptl {
    pub fn timer(&self, name: CString) -> Timer {
        // SAFETY: this is the type that `gptl.h` declares.
        let calls =
            ["GPTLstart_handle", "GPTLstop_handle"].map(|name| unsafe { self.function(name) });
        Timer { name, handle: 0, calls }
    }
    pub fn load() -> Option<Self> {
        // SAFETY: the user vouches for the library.
        let gptl = Self(unsafe { Library::new(std::env::var_os(VARIABLE)?) }.unwrap());
        // SAFETY: these are the types that `gptl.h` declares.
        unsafe {
            assert_eq!(gptl.function::<extern "C" fn(c_int) -> c_int>("GPTLsetutr")(COUNTER), 0);
            assert_eq!(gptl.function::<extern "C" fn() -> c_int>("GPTLinitialize")(), 0);
        }
        Some(gptl)
    }

    /// # Safety
    /// `F` is the type of that function.
    unsafe fn function<F: Copy>(&self, name: &str) -> F {
        // SAFETY: the caller vouches for the type.
        *unsafe { self.0.get(name) }.unwrap()
    }

    pub fn add_to<T: Table>(&self, table: &T) {
        let (name, mut timer) = (c"compute".as_ptr(), self.timer(c"compute".into()));
        let by_handle = |work: &mut T::Work| {
            timer.start();
            T::work(work);
            timer.stop();
        };
        table.peer("GPTL, by handle", by_handle, || ());

        // SAFETY: these are the types that `gptl.h` declares, and the name is a C string.
        unsafe {
            let [start, stop]: [ByName; 2] =
                ["GPTLstart", "GPTLstop"].map(|name| self.function(name));
            let by_name = |work: &mut T::Work| {
                assert!(start(name) == 0);
                T::work(work);
                assert!(stop(name) == 0);
            };
            table.peer("GPTL, by name", by_name, || ());
        }
    }
}
