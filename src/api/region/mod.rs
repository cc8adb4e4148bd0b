//! Named regions, for code that has no profile at hand.

mod guard;
mod iterations;
mod macros;

use std::panic::Location;

pub use guard::Region;
#[cfg(feature = "bindings")]
pub(crate) use guard::close;
pub(super) use guard::function_around;
pub use iterations::{Iterations, iterations};

use crate::account::{BEGUN, Caller, Name, Source};
use crate::api::error::Error;
use crate::sys::enable::ENABLED;
use crate::sys::reentry::FastPath;
use crate::threads::{current, with_owner};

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
    begin_at(name, None, Location::caller());
}

/// As [`begin`], with an id that picks the region's colour and its CrayPat region.
#[inline]
#[track_caller]
pub fn begin_with_id(id: u32, name: &str) {
    begin_at(name, Some(id), Location::caller());
}

#[inline(always)]
fn begin_at(name: &str, id: Option<u32>, at: Caller) {
    if ENABLED && !begin_known(FastPath::of_this_thread(), name, at) {
        guard::learn_named(name, id, Source::Call(at), BEGUN);
    }
}

#[inline(never)]
fn begin_known(fast_path: FastPath, name: &str, at: Caller) -> bool {
    guard::open_known(fast_path, name, Source::Call(at), BEGUN).is_some()
}

/// Closes the region that [`begin`] opened.
///
/// It is an error, which changes nothing, unless `name` is this thread's innermost region and
/// `begin` opened it.
#[inline]
#[track_caller]
pub fn end(name: &str) -> Result<(), Error> {
    let at = Location::caller();
    if !ENABLED || end_innermost(FastPath::of_this_thread(), name, at) {
        Ok(())
    } else {
        end_slowly(name, Source::Call(at), at)
    }
}

#[inline(never)]
fn end_innermost(fast_path: FastPath, name: &str, at: Caller) -> bool {
    current::edge(
        fast_path,
        #[inline(always)]
        |account, edge| account.regions.end(Name::new(name), Source::Call(at), edge),
    )
    .is_some()
}

#[inline(never)]
pub(crate) fn end_slowly(text: &str, source: Source, at: Caller) -> Result<(), Error> {
    let name = Name::new(text);
    let ended = with_owner(|owner| {
        owner.edge(
            false,
            |account, edge| account.regions.end(name, source, edge).map(Ok),
            |account, edge| match account.regions.learn_and_end(name, source, edge) {
                true => Ok(()),
                false => Err(end_error(text, account.regions.innermost(), at)),
            },
        )
    });
    ended.unwrap_or(Ok(()))
}

#[cold]
fn end_error(name: &str, innermost: Option<&str>, at: Caller) -> Error {
    let name = name.to_owned();
    match innermost {
        None => Error::NoOpenRegion { name, at },
        Some(open) if open == name => Error::RegionNotBegun { name, at },
        Some(open) => Error::WrongRegion { name, open: open.to_owned(), at },
    }
}
