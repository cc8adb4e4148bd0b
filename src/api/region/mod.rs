//! Named regions, for code that has no profile at hand.

mod guard;
mod iterations;
mod macros;

use std::panic::Location;

pub use guard::Region;

pub(super) use guard::function_around;
pub use iterations::{Iterations, iterations};

use crate::account::{BEGUN, Caller, Name, NewRegion, Source};
use crate::api::error::Error;
use crate::sys::enable::ENABLED;
use crate::sys::reentry::FastPath;
use crate::threads::operations::EndRegion;
use crate::threads::{record, with_owner};

/// Opens a region that lasts until [`end`], for spans that no block encloses.
///
/// ```
/// timeprofile::begin("io");
/// timeprofile::end("io")?;
/// # Ok::<(), timeprofile::Error>(())
/// ```
#[inline]
#[track_caller]
pub fn begin(name: &str) {
    #[inline(never)]
    fn open(fast_path: FastPath, name: &str, at: Caller) {
        begin_at(fast_path, name, None, at);
    }
    if ENABLED {
        open(FastPath::of_this_thread(), name, Location::caller());
    }
}

/// As [`begin`], with an id that picks the region's colour and its CrayPat region.
#[inline]
#[track_caller]
pub fn begin_with_id(id: u32, name: &str) {
    if ENABLED {
        begin_at(FastPath::of_this_thread(), name, Some(id), Location::caller());
    }
}

#[inline(always)]
fn begin_at(fast_path: FastPath, name: &str, id: Option<u32>, at: Caller) {
    record(fast_path, move || NewRegion {
        id,
        flags: BEGUN,
        ..NewRegion::new(name, Source::Call(at))
    });
}

/// Closes the region that [`begin`] opened.
///
/// It is an error, which changes nothing, unless `name` is this thread's innermost region and
/// `begin` opened it.
#[inline]
#[track_caller]
pub fn end(name: &str) -> Result<(), Error> {
    #[inline(never)]
    fn is_refused(fast_path: FastPath, name: &str, at: Caller) -> bool {
        record(fast_path, move || EndRegion(Name::new(name), Source::Call(at)))
    }
    let at = Location::caller();
    if ENABLED && is_refused(FastPath::of_this_thread(), name, at) {
        return Err(refused_end(name, at));
    }
    Ok(())
}

#[cold]
pub(crate) fn refused_end(name: &str, at: Caller) -> Error {
    let name = name.to_owned();
    match innermost_region() {
        None => Error::NoOpenRegion { name, at },
        Some(open) if open == name => Error::RegionNotBegun { name, at },
        Some(open) => Error::WrongRegion { name, open, at },
    }
}

pub(crate) fn innermost_region() -> Option<String> {
    with_owner(|owner| owner.update(|account| account.regions.innermost().map(str::to_owned)))?
}
