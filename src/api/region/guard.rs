//! Opening a region, and the guard that closes it.

use std::cell::Cell;
use std::fmt::{self, Write};
use std::marker::PhantomData;
use std::panic::Location;

use crate::account::{Account, Edge, NO_RANGE, Name, RangeId, Site, Source};
use crate::sys::enable::{Live, NotSend};
use crate::sys::reentry::{FastPath, ReentryGuard, is_in_library};
use crate::threads::{current, with_owner};

/// A region that is open until this is dropped, for when no block encloses it. It is not `Send`.
///
/// Regions nest, so dropping it also closes those that were opened since and are still open.
///
/// ```
/// struct Checkpoint {
///     bytes: Vec<u8>,
///     _timed: timeprofile::Region,
/// }
///
/// let checkpoint = Checkpoint { bytes: Vec::new(), _timed: timeprofile::Region::new("io") };
/// ```
#[derive(Debug)]
#[must_use = "the region closes when this is dropped: keep it in a field or a variable"]
pub struct Region {
    pub(super) range_id: Live<RangeId>,
    thread: NotSend,
}

impl Region {
    /// Opens the region `name`.
    #[inline]
    #[track_caller]
    pub fn new(name: &str) -> Self {
        let at = Location::caller();
        Self::opened_by(|| open_named(name, None, Source::Call(at)))
    }

    #[inline(always)]
    pub(super) fn opened_by(open: impl FnOnce() -> RangeId) -> Self {
        Self { range_id: Live::new(open), thread: PhantomData }
    }

    /// A guard of nothing.
    #[doc(hidden)]
    #[inline(always)]
    pub fn inert() -> Self {
        Self::opened_by(|| NO_RANGE)
    }

    /// For `region!`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn open(site: &'static Site, id: Option<u32>, name: fmt::Arguments<'_>) -> Self {
        Self::opened_by(|| match name.as_str() {
            Some(literal) => open_site(site).unwrap_or_else(|| learn_site(site, id, literal)),
            None => open_built(site, id, name),
        })
    }

    /// For `timed`, whose name is no format string.
    #[doc(hidden)]
    #[inline(always)]
    pub fn open_literal(site: &'static Site, name: &'static str) -> Self {
        Self::opened_by(|| open_site(site).unwrap_or_else(|| learn_site(site, None, name)))
    }

    /// For `function!`, which passes the path of an item inside the function.
    #[doc(hidden)]
    #[inline(always)]
    pub fn open_function(site: &'static Site, item: &'static str) -> Self {
        Self::opened_by(|| open_site(site).unwrap_or_else(|| learn_function(site, item)))
    }
}

impl Drop for Region {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(&range_id) = self.range_id.get()
            && !close_innermost(FastPath::of_this_thread(), range_id)
        {
            close(range_id);
        }
    }
}

#[inline(always)]
fn open_site(site: &'static Site) -> Option<RangeId> {
    #[inline(never)]
    fn hot(fast_path: FastPath, site: &'static Site) -> Option<RangeId> {
        current::edge(
            fast_path,
            #[inline(always)]
            |account, edge| account.regions.open_site(site, edge),
        )
    }
    hot(FastPath::of_this_thread(), site)
}

#[inline(never)]
fn learn_function(site: &'static Site, item: &'static str) -> RangeId {
    open_slowly(site, None, || function_around(item))
}

/// The path of a function, from that of an item inside it.
pub(in crate::api) fn function_around(item: &str) -> &str {
    let function = item.rsplit_once("::").map_or(item, |(function, _)| function);
    function.trim_end_matches("::{{closure}}")
}

#[inline(never)]
fn learn_site(site: &'static Site, id: Option<u32>, name: &'static str) -> RangeId {
    open_slowly(site, id, || name)
}

#[inline(always)]
fn open_slowly(site: &'static Site, id: Option<u32>, name: impl Fn() -> &'static str) -> RangeId {
    let opened = with_owner(|owner| {
        owner.edge(
            true,
            #[inline(always)]
            |account, edge| account.regions.open_site(site, edge),
            |account, edge| {
                account.regions.learn_and_open(
                    (Name::new(name()), id),
                    Source::Macro(site),
                    true,
                    0,
                    edge,
                )
            },
        )
    });
    opened.unwrap_or(NO_RANGE)
}

#[inline(never)]
fn open_built(site: &'static Site, id: Option<u32>, name: fmt::Arguments<'_>) -> RangeId {
    thread_local! {
        static BUFFER: Cell<String> = const { Cell::new(String::new()) };
    }
    // Formatting allocates, so an allocator that builds a name must not get to do it in turn.
    if is_in_library() {
        return NO_RANGE;
    }
    let opened = BUFFER.try_with(|buffer| {
        // Taken out, because a `Display` may open regions of its own.
        let mut text = NameBuffer(buffer.take());
        text.0.clear();
        // A `Display` that fails leaves the name as far as it got.
        let _ = text.write_fmt(name);
        let range_id = open_named(&text.0, id, Source::Macro(site));
        buffer.set(text.0);
        range_id
    });
    opened.unwrap_or(NO_RANGE)
}

struct NameBuffer(String);

impl Write for NameBuffer {
    #[inline]
    fn write_str(&mut self, part: &str) -> fmt::Result {
        let _reentry_guard =
            (self.0.capacity() - self.0.len() < part.len()).then(ReentryGuard::enter);
        self.0.push_str(part);
        Ok(())
    }
}

#[inline(never)]
pub(super) fn open_named(name: &str, id: Option<u32>, source: Source) -> RangeId {
    let hot = |fast_path: FastPath| open_known(fast_path, name, source, 0);
    hot(FastPath::of_this_thread()).unwrap_or_else(|| learn_named(name, id, source, 0))
}

/// `flags` go into the region's ticket.
#[inline(always)]
pub(super) fn open_known(
    fast_path: FastPath,
    name: &str,
    source: Source,
    flags: RangeId,
) -> Option<RangeId> {
    current::edge(
        fast_path,
        #[inline(always)]
        |account, edge| account.regions.open_named(Name::new(name), source, flags, edge),
    )
}

#[inline(never)]
pub(super) fn learn_named(name: &str, id: Option<u32>, source: Source, flags: RangeId) -> RangeId {
    let name = Name::new(name);
    let opened = with_owner(|owner| {
        owner.edge(
            true,
            |account, edge| account.regions.open_named(name, source, flags, edge),
            |account, edge| account.regions.learn_and_open((name, id), source, false, flags, edge),
        )
    });
    opened.unwrap_or(NO_RANGE)
}

#[inline(never)]
fn close_innermost(fast_path: FastPath, range_id: RangeId) -> bool {
    current::edge(
        fast_path,
        #[inline(always)]
        |account, edge| account.regions.close(range_id, edge),
    )
    .is_some()
}

#[inline(never)]
pub fn close(range_id: RangeId) {
    if range_id != NO_RANGE {
        close_slowly(range_id, |account, edge| account.regions.close(range_id, edge));
    }
}

#[inline]
pub(super) fn close_slowly(
    range_id: RangeId,
    known: impl FnOnce(&Account, &mut Edge<'_>) -> Option<()>,
) {
    with_owner(|owner| {
        owner.edge(false, known, |account, edge| {
            account.regions.close_with_inner(range_id, None, edge)
        })
    });
}
