//! GPTL, from the shared library that `GPTL_LIBRARY` names, on its fastest clock.

use std::ffi::{c_char, c_int};

use libloading::Library;

use crate::harness::Table;

pub const VARIABLE: &str = "GPTL_LIBRARY";
/// `GPTLnanotime`, which reads the counter of an x86.
const COUNTER: c_int = 2;

type ByName = unsafe extern "C" fn(*const c_char) -> c_int;
type ByHandle = unsafe extern "C" fn(*const c_char, *mut c_int) -> c_int;

pub struct Gptl(Library);

impl Gptl {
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
        let (name, mut handle) = (c"compute".as_ptr(), 0);
        // SAFETY: these are the types that `gptl.h` declares, and the name is a C string.
        unsafe {
            let [start, stop]: [ByHandle; 2] =
                ["GPTLstart_handle", "GPTLstop_handle"].map(|name| self.function(name));
            let by_handle = |work: &mut T::Work| {
                assert!(start(name, &mut handle) == 0);
                T::work(work);
                assert!(stop(name, &mut handle) == 0);
            };
            table.peer("GPTL, by handle", by_handle, || ());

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
