//! Finding a tool's functions at run time, so that a build needs none of its software.

use std::ffi::OsStr;

use libloading::os::unix::Library;

/// A library that is never unloaded, since threads may call it until the process ends.
pub struct Symbols(std::mem::ManuallyDrop<Library>);

impl Symbols {
    /// What is linked into the program, or preloaded.
    pub fn in_process() -> Self {
        Self(std::mem::ManuallyDrop::new(Library::this()))
    }

    #[cfg_attr(not(feature = "roctx"), allow(dead_code))]
    pub fn open(name: &OsStr) -> Result<Self, libloading::Error> {
        // SAFETY: this runs the library's initialisers, which we trust as the user's profiler.
        unsafe { Library::new(name) }.map(|library| Self(std::mem::ManuallyDrop::new(library)))
    }

    /// # Safety
    /// `F` is the type of that function.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Option<F> {
        // SAFETY: the caller vouches for the type, and the library stays loaded.
        unsafe { self.0.get::<F>(name) }.ok().map(|symbol| *symbol)
    }
}
