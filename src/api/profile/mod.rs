//! A solver's timers, one for each kind of work.

mod changes;
mod handle;
#[cfg(feature = "cuda")]
pub(crate) mod on_device;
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

use crate::account::{Action, Caller, OpenTimerId, Verb};
use crate::api::error::Error;
use crate::api::kinds::Kinds;
use crate::api::profile_kind::ProfileKind;
use crate::report::Report;
use crate::report::{GLOBAL, Measurements, Stats};
use crate::sys::enable::{ENABLED, Live};
use crate::sys::reentry::{FastPath, ReentryGuard};
use crate::threads::{self, Registry, with_registry};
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
    /// The id of its first kind. It repeats the handle's index, so that a start need not load that.
    timer_id: Live<OpenTimerId>,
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
        if ENABLED { global_stats(kind.label()) } else { Stats::default() }
    }

    /// Prints the table of the global timers to standard output.
    #[inline]
    pub fn print_global() {
        if ENABLED {
            show(
                |registry| Measurements {
                    global: registry.global_tree(),
                    ..Measurements::default()
                },
                Report::print,
            );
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
        let index = handle.get().and_then(Option::as_ref).map(|handle| handle.index());
        let timer_id = Live::new(|| index.map_or(OpenTimerId::NONE, OpenTimerId::of_profile));
        Self { handle, timer_id, kinds: PhantomData }
    }

    /// Makes a change to a kind of this profile. If it is refused, `action` says what was asked for.
    #[inline(always)]
    fn change(
        &self,
        kind: K,
        at: Caller,
        make: impl FnOnce(FastPath, OpenTimerId) -> OpenTimerId,
        action: impl FnOnce(OpenTimerId) -> Action,
    ) -> Result<(), Error> {
        let Some(first) = self.timer_id.get() else { return Ok(()) };
        if make(FastPath::of_this_thread(), first.with_kind(kind.index())) != OpenTimerId::NONE {
            return Ok(());
        }
        crate::sys::hint::unlikely();
        self.handle()
            .map_or(Ok(()), |handle| handle.explain(action(handle.timer_id(kind.index())), at))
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
        let at = Location::caller();
        let start = |fast_path, timer_id| changes::start(fast_path, timer_id, at);
        self.change(kind, at, start, |timer_id| Action::new(Verb::Start, timer_id))
    }

    /// Stops a kind. TOTAL stops too, if nothing else holds it.
    ///
    /// It is an error if [`start`](Self::start) did not start the kind on this thread, or if it is
    /// TOTAL and another kind runs.
    #[inline]
    #[track_caller]
    pub fn stop(&self, kind: K) -> Result<(), Error> {
        self.change(kind, Location::caller(), changes::close, |timer_id| {
            Action::new(Verb::Close, timer_id)
        })
    }

    /// Stops `from` and starts `to` on one reading of the clock. `switch(k, k)` is a lap.
    ///
    /// If either step would be an error, neither happens.
    #[inline]
    #[track_caller]
    pub fn switch(&self, from: K, to: K) -> Result<(), Error> {
        let (to, at) = (to.index(), Location::caller());
        let switch = |fast_path, timer_id| changes::switch(fast_path, timer_id, to, at);
        self.change(from, at, switch, |timer_id| Action::switch(timer_id, to))
    }

    /// Times a kind until the guard is dropped. If the kind runs already, as in recursion, only
    /// the outermost interval is timed and counted.
    #[inline]
    #[track_caller]
    pub fn scope(&self, kind: K) -> Scope<K> {
        let at = Location::caller();
        let first = self.timer_id.get().copied().unwrap_or_default();
        Scope::new(|| changes::scope(FastPath::of_this_thread(), first.with_kind(kind.index()), at))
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
        self.handle().map_or(Duration::ZERO, |handle| Handle::last(handle.timer_id(kind.index())))
    }

    /// Whether the kind runs on this thread.
    #[inline]
    pub fn is_running(&self, kind: K) -> bool {
        self.handle().is_some_and(|handle| Handle::is_running(handle.timer_id(kind.index())))
    }

    /// The kind's figures over all threads, finished ones too.
    #[inline]
    pub fn stats(&self, kind: K) -> Stats {
        self.handle().map(|handle| handle.stats(kind.index())).unwrap_or_default()
    }

    /// The label and the figures of each kind that has run, TOTAL first, over all threads.
    ///
    /// ```
    /// # let tp = timeprofile::TimeProfile::new("cg");
    /// for (label, stats) in tp.kinds() {
    ///     println!("{label}: {:?}", stats.self_time());
    /// }
    /// ```
    pub fn kinds(&self) -> impl Iterator<Item = (&'static str, Stats)> + use<K> {
        self.handle().map(Handle::kinds).unwrap_or_default().into_iter()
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
        self.handle().into_iter().for_each(print);
    }
}

pub(crate) fn print(handle: &Handle) {
    show(figures_of(handle), Report::print);
}

/// All of it runs in the library, so that a signal handler that prints meanwhile is ignored.
fn show<R>(
    measurements: impl FnOnce(&Registry) -> Measurements,
    show: impl FnOnce(&Report) -> R,
) -> Option<R> {
    device::settle();
    let _reentry_guard = ReentryGuard::enter()?;
    let measurements = measurements(&Registry::lock());
    Some(show(&Report::of_part(measurements)))
}

fn figures_of(handle: &Handle) -> impl FnOnce(&Registry) -> Measurements {
    |registry| Measurements {
        profiles: registry.profile_tree(handle.index(), None),
        ..Measurements::default()
    }
}

pub(crate) fn global_stats(label: &str) -> Stats {
    with_registry(|registry| registry.global_tree().kind(GLOBAL, label))
        .flatten()
        .unwrap_or_default()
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
        // The formatter runs the user's code, which may be timed, so it gets only the finished text.
        let text = self.handle().and_then(|handle| show(figures_of(handle), Report::to_string));
        f.write_str(&text.unwrap_or_default())
    }
}

impl<K: Kinds> fmt::Debug for TimeProfile<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.handle().map_or("", |handle| &handle.info.name);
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
        threads::attend();
    }
}
