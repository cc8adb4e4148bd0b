//! Compiling the library out.
//!
//! The API is written once, and keeps its state in a [`Live`]. Without the `enable` feature a
//! `Live` is empty and has no size, so the compiler removes all code that uses its value.

#[cfg(all(feature = "macros", feature = "enable"))]
pub use timeprofile_macros::timed;
#[cfg(all(feature = "macros", not(feature = "enable")))]
pub use timeprofile_macros::untimed as timed;

/// Whether the feature `enable` is on. If not, nothing is timed and a run writes nothing.
pub const ENABLED: bool = cfg!(feature = "enable");

/// A `T` if the library is enabled, and nothing otherwise.
#[derive(Clone, Debug)]
pub(crate) struct Live<T>([T; ENABLED as usize]);

impl<T> Live<T> {
    // One version with `array::from_fn` would do for both, but the compiler does not always inline
    // it.
    #[cfg(feature = "enable")]
    #[inline(always)]
    pub fn new(make: impl FnOnce() -> T) -> Self {
        Self([make()])
    }

    #[cfg(not(feature = "enable"))]
    #[inline(always)]
    pub fn new(_: impl FnOnce() -> T) -> Self {
        Self([])
    }

    #[inline(always)]
    pub fn try_new<E>(make: impl FnOnce() -> Result<T, E>) -> Result<Self, E> {
        let made = ENABLED.then(make).transpose()?;
        Ok(Self::new(|| made.unwrap_or_else(|| unreachable!("it is made if it is enabled"))))
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        self.0.first()
    }

    #[cfg(feature = "mpi")]
    #[inline(always)]
    pub fn into_inner(self) -> Option<T> {
        self.0.into_iter().next()
    }

    #[inline(always)]
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.0.first_mut()
    }
}

/// Keeps a guard on the thread that made it.
pub(crate) type NotSend = std::marker::PhantomData<*const ()>;
