//! Opening a region, and the guard that closes it.

use std::cell::Cell;
use std::fmt::{self, Write};
use std::marker::PhantomData;
use std::panic::Location;

use crate::account::{NO_RANGE, NewRegion, RangeId, Site, Source, WAITS};
use crate::sys::enable::{Live, NotSend};
use crate::sys::reentry::{FastPath, ReentryGuard, is_in_library};
use crate::threads::operations::{Close, KnownRegion};
use crate::threads::{Operation, record};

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
        Self::opened_by(|| open_named(name, (None, 0), Source::Call(at)))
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
            Some(literal) => open_fixed(site, (id, 0), literal, |name| name),
            None => open_built(site, (id, 0), name),
        })
    }

    /// For `wait!`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn open_wait(site: &'static Site, name: fmt::Arguments<'_>) -> Self {
        Self::opened_by(|| match name.as_str() {
            Some(literal) => open_fixed(site, (None, WAITS), literal, |name| name),
            None => open_built(site, (None, WAITS), name),
        })
    }

    /// For `timed`, whose name is no format string.
    #[doc(hidden)]
    #[inline(always)]
    pub fn open_literal(site: &'static Site, name: &'static str) -> Self {
        Self::opened_by(|| open_fixed(site, (None, 0), name, |name| name))
    }

    /// For `function!`, which passes the path of an item inside the function.
    #[doc(hidden)]
    #[inline(always)]
    pub fn open_function(site: &'static Site, item: &'static str) -> Self {
        Self::opened_by(|| open_fixed(site, (None, 0), item, function_around))
    }
}

impl Drop for Region {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(&range_id) = self.range_id.get() {
            close(FastPath::of_this_thread(), range_id);
        }
    }
}

// As for kinds: see `api::profile::changes`.
#[cfg_attr(debug_assertions, inline(never))]
#[cfg_attr(not(debug_assertions), inline)]
fn close(fast_path: FastPath, range_id: RangeId) {
    record(fast_path, move || Close::Region(range_id));
}

/// The user's id for a region, and the flags for the id of its range.
type Options = (Option<u32>, RangeId);

/// Opens the region of a macro whose name is fixed. `name_in` finds the name in the `text`.
#[inline(always)]
fn open_fixed(
    site: &'static Site,
    options: Options,
    text: &str,
    name_in: fn(&str) -> &str,
) -> RangeId {
    #[cfg_attr(debug_assertions, inline(never))]
    #[cfg_attr(not(debug_assertions), inline)]
    fn open_known(fast_path: FastPath, site: &'static Site) -> Option<RangeId> {
        record(fast_path, move || KnownRegion(Source::Macro(site), 0))
    }
    #[cfg_attr(debug_assertions, inline(never))]
    #[cfg_attr(not(debug_assertions), inline)]
    fn open_known_wait(fast_path: FastPath, site: &'static Site) -> Option<RangeId> {
        record(fast_path, move || KnownRegion(Source::Macro(site), WAITS))
    }
    // Being generic, it is compiled in the caller's crate, whose loops would otherwise load its address.
    #[cold]
    #[inline(never)]
    fn open_new(
        site: &'static Site,
        (id, flags): Options,
        text: &str,
        name_in: impl FnOnce(&str) -> &str,
    ) -> RangeId {
        NewRegion { id, flags, ..NewRegion::fixed(name_in(text), Source::Macro(site)) }
            .record_slowly()
    }
    let open_known = if options.1 == WAITS { open_known_wait } else { open_known };
    match open_known(FastPath::of_this_thread(), site) {
        Some(range_id) => range_id,
        None => open_new(site, options, text, name_in),
    }
}

/// The path of a function, from that of an item inside it.
pub(in crate::api) fn function_around(item: &str) -> &str {
    let function = item.rsplit_once("::").map_or(item, |(function, _)| function);
    function.trim_end_matches("::{{closure}}")
}

#[inline(never)]
fn open_built(site: &'static Site, options: Options, name: fmt::Arguments<'_>) -> RangeId {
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
        let range_id = open_named(&text.0, options, Source::Macro(site));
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
pub(super) fn open_named(name: &str, (id, flags): Options, source: Source) -> RangeId {
    record(FastPath::of_this_thread(), move || NewRegion {
        id,
        flags,
        ..NewRegion::new(name, source)
    })
}
