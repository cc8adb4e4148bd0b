//! Finding a tool's functions at run time, so that a build needs none of its software.

use std::mem::ManuallyDrop;

use libloading::os::unix::Library;

/// A library that is never unloaded, since threads may call it until the process ends.
pub type Symbols = ManuallyDrop<Library>;

/// # Safety
/// `F` is the type of the function called `name`.
pub unsafe fn function<F: Copy>(symbols: &Symbols, name: &str) -> Option<F> {
    // SAFETY: the caller vouches for the type, and the library stays loaded.
    unsafe { symbols.get::<F>(name) }.ok().map(|symbol| *symbol)
}
