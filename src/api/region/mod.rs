//! Named regions, for code that has no profile at hand.

mod guard;
mod iterations;
mod macros;

use std::panic::Location;

pub use guard::Region;

pub(super) use guard::function_around;
pub use iterations::{Iterations, iterations};

use crate::account::{BEGUN, Caller, Name, NewRegion, Source, WrongEnd};
use crate::api::error::Error;
use crate::sys::enable::ENABLED;
use crate::sys::reentry::FastPath;
use crate::threads::operations::EndRegion;
use crate::threads::record;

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
/// It is an error unless `name` is this thread's innermost region and `begin` opened it. If `begin`
/// opened it further out, it closes all the same, with those inside it, so that one missed `end` does
/// not spoil the rest of the run. Any other error changes nothing.
#[inline]
#[track_caller]
pub fn end(name: &str) -> Result<(), Error> {
    #[inline(never)]
    fn close(fast_path: FastPath, name: &str, at: Caller) -> Option<Box<WrongEnd>> {
        record(fast_path, move || EndRegion(Name::new(name), Source::Call(at)))
    }
    let at = Location::caller();
    if ENABLED && let Some(wrong) = close(FastPath::of_this_thread(), name, at) {
        return Err(end_error(name, *wrong, at));
    }
    Ok(())
}

#[cold]
pub(crate) fn end_error(name: &str, wrong: WrongEnd, at: Caller) -> Error {
    let name = name.to_owned();
    match wrong.innermost {
        None => Error::NoOpenRegion { name, at },
        Some(open) if wrong.has_closed => Error::InnerRegionOpen { name, open, at },
        Some(open) if open == name => Error::RegionNotBegun { name, at },
        Some(open) => Error::WrongRegion { name, open, at },
    }
}
