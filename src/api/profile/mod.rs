//! A solver's timers, one for each kind of work.

mod handle;
#[cfg(feature = "cuda")]
mod on_device;
mod scope;

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use handle::Handle;
#[cfg(feature = "cuda")]
pub use on_device::DeviceScope;
pub use scope::{Scope, scope};

use crate::account::NO_TICKET;
use crate::api::error::Error;
use crate::api::kinds::Kinds;
use crate::api::profile_kind::ProfileKind;
use crate::report::Report;
use crate::report::{Figures, Stats};
use crate::sys::enable::{ENABLED, Live};
use crate::threads::with_registry;
use crate::tools::device;

/// A named set of timers, one for each kind in `K`, to embed in a solver.
///
/// All methods take `&self`, and any thread may call them. A timer runs on the thread that started
/// it, and the threads' figures add up. Clones share their timers. A refused call returns an
/// [`Error`] and changes nothing.
///
/// ```
/// use timeprofile::{Kind, TimeProfile};
///
/// let tp = TimeProfile::new("cg");
/// tp.start(Kind::Preamble)?; // TOTAL starts by itself
/// tp.switch(Kind::Preamble, Kind::Compute)?;
/// tp.add_flops(Kind::Compute, 2_000_000);
/// tp.stop(Kind::Compute)?;
/// tp.print();
/// # Ok::<(), timeprofile::Error>(())
/// ```
#[derive(Clone)]
pub struct TimeProfile<K: Kinds = ProfileKind> {
    handle: Live<Option<Arc<Handle>>>,
    kinds: PhantomData<fn(K)>,
}

impl TimeProfile {
    /// A profile of the built-in kinds. Reports merge profiles of one name.
    #[inline]
    pub fn new(name: impl AsRef<str>) -> Self {
        Self::with_kinds(name)
    }

    /// A profile that stays out of the global timers.
    #[inline]
    pub fn local(name: impl AsRef<str>) -> Self {
        Self::local_with_kinds(name)
    }

    /// The figures of a global timer, which runs on a thread while any profile there runs a kind
    /// with this label. Lower-level kinds have none, and give zero.
    #[inline]
    pub fn global_stats(kind: impl Kinds) -> Stats {
        let stats = ENABLED.then(|| with_registry(|registry| registry.global_stats(kind.label())));
        stats.flatten().unwrap_or_default()
    }

    /// Prints the table of the global timers to standard output.
    #[inline]
    pub fn print_global() {
        if ENABLED && let Some(global) = with_registry(|registry| registry.global_tree()) {
            Report::of_part(Figures { global, ..Figures::default() }).print();
        }
    }
}

impl<K: Kinds> TimeProfile<K> {
    /// A profile of kinds that [`kinds!`](crate::kinds!) declared.
    #[inline]
    pub fn with_kinds(name: impl AsRef<str>) -> Self {
        Self::create(name, true)
    }

    /// The same, but it stays out of the global timers.
    #[inline]
    pub fn local_with_kinds(name: impl AsRef<str>) -> Self {
        Self::create(name, false)
    }

    #[inline]
    fn create(name: impl AsRef<str>, is_global: bool) -> Self {
        let handle = Live::new(|| Handle::new(name.as_ref(), K::table(), is_global));
        Self { handle, kinds: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn handle(&self) -> Option<&Handle> {
        self.handle.get()?.as_deref()
    }

    /// Starts a kind on this thread, and TOTAL with it. Kinds may nest and overlap in any order.
    ///
    /// It is an error if the kind runs already. TOTAL may be started by hand once, at any time.
    #[inline]
    #[track_caller]
    pub fn start(&self, kind: K) -> Result<(), Error> {
        let (kind, at) = (kind.index(), Location::caller());
        match self.handle() {
            Some(handle) if !handle.start(kind, at) => Err(handle.start_error(kind, at)),
            _ => Ok(()),
        }
    }

    /// Stops a kind. TOTAL stops too, if nothing else holds it.
    ///
    /// It is an error if [`start`](Self::start) did not start the kind on this thread, or if it is
    /// TOTAL and another kind runs.
    #[inline]
    #[track_caller]
    pub fn stop(&self, kind: K) -> Result<(), Error> {
        match self.handle() {
            Some(handle) if !handle.stop(kind.index()) => {
                Err(handle.stop_error(kind.index(), Location::caller()))
            }
            _ => Ok(()),
        }
    }

    /// Stops `from` and starts `to` on one reading of the clock. `switch(k, k)` is a lap.
    ///
    /// If either step would be an error, neither happens.
    #[inline]
    #[track_caller]
    pub fn switch(&self, from: K, to: K) -> Result<(), Error> {
        let (from, to, at) = (from.index(), to.index(), Location::caller());
        match self.handle() {
            Some(handle) if !handle.switch(from, to, at) => Err(handle.switch_error(from, to, at)),
            _ => Ok(()),
        }
    }

    /// Times a kind until the guard is dropped. If the kind runs already, as in recursion, only
    /// the outermost interval is timed and counted.
    #[inline]
    #[track_caller]
    pub fn scope(&self, kind: K) -> Scope<K> {
        let at = Location::caller();
        Scope::new(kind, || {
            self.handle().map_or(NO_TICKET, |handle| scope::open(handle, kind.index(), at))
        })
    }

    /// Counts floating-point operations for a kind, which gives its row a rate in GFLOP/s.
    #[inline]
    pub fn add_flops(&self, kind: K, flops: u64) {
        if let Some(handle) = self.handle() {
            handle.add_flops(kind.index(), flops);
        }
    }

    /// Counts bytes moved for a kind, which gives its row a rate in GB/s.
    #[inline]
    pub fn add_bytes(&self, kind: K, bytes: u64) {
        if let Some(handle) = self.handle() {
            handle.add_bytes(kind.index(), bytes);
        }
    }

    /// The length of the kind's last finished interval on this thread, or zero if there is none.
    #[inline]
    pub fn last(&self, kind: K) -> Duration {
        self.handle().map_or(Duration::ZERO, |handle| handle.last(kind.index()))
    }

    /// Whether the kind runs on this thread.
    #[inline]
    pub fn is_running(&self, kind: K) -> bool {
        self.handle().is_some_and(|handle| handle.is_running(kind.index()))
    }

    /// The kind's figures over all threads, finished ones too.
    #[inline]
    pub fn stats(&self, kind: K) -> Stats {
        let stats = self.handle().and_then(|handle| {
            device::settle();
            with_registry(|registry| registry.stats(handle.index, kind.index()))
        });
        stats.unwrap_or_default()
    }

    /// Empties this profile on all threads, and leaves the global timers as they are.
    ///
    /// It is an error while any thread runs the profile; [`reset`](crate::reset) has no such limit.
    #[inline]
    #[track_caller]
    pub fn reset(&self) -> Result<(), Error> {
        let at = Location::caller();
        self.handle().map_or(Ok(()), |handle| handle.reset(at))
    }

    /// Prints this profile's table to standard output. `Display` gives the same text.
    #[inline]
    pub fn print(&self) {
        if let Some(handle) = self.handle() {
            report_of(handle).print();
        }
    }
}

fn report_of(handle: &Handle) -> Report {
    device::settle();
    let profiles = with_registry(|registry| registry.profile_tree(handle.index));
    Report::of_part(Figures { profiles: profiles.unwrap_or_default(), ..Figures::default() })
}

/// A profile named `default`.
impl<K: Kinds> Default for TimeProfile<K> {
    #[inline]
    fn default() -> Self {
        Self::with_kinds("default")
    }
}

impl<K: Kinds> fmt::Display for TimeProfile<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.handle().map_or(Ok(()), |handle| report_of(handle).fmt(f))
    }
}

impl<K: Kinds> fmt::Debug for TimeProfile<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.handle().map_or("", |handle| &handle.identity.name);
        f.debug_tuple("TimeProfile").field(&name).finish()
    }
}

/// Empties every profile, global timer and region, on all threads, and the trace, to leave a
/// warm-up out. Open intervals go on from this moment.
#[inline]
pub fn reset() {
    if ENABLED {
        device::settle();
        crate::run::capture::restart_wall();
        with_registry(|registry| registry.reset());
        // So that the trace has this thread's open ranges, even if it makes no further call.
        crate::threads::thread::read_mail();
    }
}
