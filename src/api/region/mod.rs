//! Named regions, for code that has no profile at hand.

mod guard;
mod iterations;
mod macros;

use std::panic::Location;

pub use guard::Region;
pub use iterations::{Iterations, iterations};

use crate::account::{BEGUN, Origin};
use crate::api::error::{Caller, Error};
use crate::sys::enable::ENABLED;
use crate::threads::thread;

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
    if ENABLED {
        guard::open_named(name, None, Origin::Call(Location::caller()), BEGUN, None);
    }
}

/// As [`begin`], with an id that picks the region's colour and its CrayPat region.
#[inline]
#[track_caller]
pub fn begin_with_id(id: u32, name: &str) {
    if ENABLED {
        guard::open_named(name, Some(id), Origin::Call(Location::caller()), BEGUN, None);
    }
}

/// Closes the region that [`begin`] opened.
///
/// It is an error, which changes nothing, unless `name` is this thread's innermost region and
/// `begin` opened it.
#[inline]
#[track_caller]
pub fn end(name: &str) -> Result<(), Error> {
    let at = Location::caller();
    if !ENABLED || try_end(name, at) { Ok(()) } else { Err(end_error(name, at)) }
}

#[inline(never)]
fn try_end(name: &str, at: Caller) -> bool {
    let ended = thread::update(
        #[inline(always)]
        move |ledger, call| ledger.regions.end(name, Origin::Call(at), &mut call.edge(ledger)),
    );
    ended != Some(false)
}

#[cold]
fn end_error(name: &str, at: Caller) -> Error {
    let name = name.to_owned();
    match thread::ask(|ledger| ledger.regions.innermost().map(str::to_owned)).flatten() {
        None => Error::NoOpenRegion { name, at },
        Some(open) if open == name => Error::RegionNotBegun { name, at },
        Some(open) => Error::WrongRegion { name, open, at },
    }
}
