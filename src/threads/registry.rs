//! The **registry**: all threads and profiles of the process, and the sums of those that are gone.
//!
//! Its lock is taken before any record's. The fast path takes neither.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::places::{Folded, Places};

use super::record::{Record, Request, Settings, readers};
use crate::account::{Account, Change, KindTable, LongInterval, ProfileInfo};
use crate::report::coverage::Coverage;
use crate::report::{Count, Measurements, Tree};
use crate::sys::clock::{self, Ticks};
use crate::sys::lock::{Guard, Lazy, Lock};
use crate::sys::process::Moment;
use crate::sys::reentry::ReentryGuard;
use crate::sys::scheduler::Scheduling;

static REGISTRY: Lazy<Lock<Registry>> = Lazy::new(Lock::default);

static LAST_RESET: AtomicU64 = AtomicU64::new(0);

/// The reading of the clock at the last reset. No thread holds a future's call open, so the reset
/// cannot cut it, and it is cut when it ends.
pub fn last_reset() -> Ticks {
    LAST_RESET.load(Relaxed)
}

#[derive(Default)]
pub struct Registry {
    pub(super) threads: Vec<Arc<Record>>,
    /// By [`ProfileInfo::index`]; `None` once dropped.
    pub(super) profiles: Vec<Option<LiveProfile>>,
    /// Dropped profiles, whose indices are free once no thread has timers for them.
    dropped: Vec<Arc<ProfileInfo>>,
    sweep_at: usize,
    free: Vec<usize>,
    defaults: Vec<Arc<ProfileInfo>>,
    /// The sums of finished threads, except for their share of live profiles. It is in an `Arc` so
    /// that a report can copy it after it has let go of the lock.
    pub(super) retired: Arc<Measurements>,
    /// What gives all that had been measured when this process was forked, and that moment.
    pub(super) inherited: Option<(Box<dyn FnOnce() -> Measurements + Send>, Moment)>,
    pub(super) coverage: Coverage,
    places: Places,
    settings: Settings,
}

#[derive(Debug)]
pub(super) struct LiveProfile {
    pub info: Arc<ProfileInfo>,
    pub users: Vec<Arc<Record>>,
    /// What no living thread's account holds: finished threads, and device time.
    pub settled: Tree,
}

/// Runs `act` under the registry's lock, unless this thread is inside the library already.
pub fn with_registry<R>(act: impl FnOnce(&mut Registry) -> R) -> Option<R> {
    let _reentry_guard = ReentryGuard::enter()?;
    Some(act(&mut Registry::lock()))
}

impl Registry {
    /// For a caller that is inside the library.
    pub fn lock() -> Guard<'static, Self> {
        REGISTRY.lock()
    }

    pub(super) fn add_thread(&mut self) -> Arc<Record> {
        let reading = clock::now();
        let record = Arc::new(Record::new(self.places.take(reading), reading));
        record.reader().request(Request::Settings(self.settings.clone()));
        self.threads.push(Arc::clone(&record));
        record
    }

    /// `None` unless a live profile has this index.
    pub(super) fn info(&self, profile: usize) -> Option<Arc<ProfileInfo>> {
        Some(Arc::clone(&self.profiles.get(profile)?.as_ref()?.info))
    }

    /// Returns whether the profile is still alive.
    pub(super) fn add_user(&mut self, profile: usize, record: &Arc<Record>) -> bool {
        self.profiles[profile].as_mut().map(|live| live.users.push(Arc::clone(record))).is_some()
    }

    /// Stops a finished thread's timers and folds it into the sums. Gives its time at the `reading`.
    pub(super) fn retire_thread(
        &mut self,
        record: &Arc<Record>,
        mut account: Account,
        reading: Ticks,
        scheduling: Scheduling,
    ) -> Ticks {
        let is_other = |other: &Arc<Record>| !Arc::ptr_eq(other, record);
        self.threads.retain(is_other);
        let (place, last_call) = (record.place(), account.latest());
        let now = account.time_at(reading);
        let busy_until = if account.is_idle() { last_call } else { now };
        account.stop_everything(now);
        for index in account.profiles.iter().map(|profile| profile.info.index).collect::<Vec<_>>() {
            if let Some(live) = &mut self.profiles[index] {
                live.users.retain(is_other);
                let mut tree = Tree::default();
                account.profiles.add_to(&mut tree, index, now);
                account.profiles.remove(index);
                tree.assign_to(place);
                live.settled.absorb(tree);
            }
        }
        Arc::make_mut(&mut self.retired).absorb(account.into_measurements(now), place, scheduling);
        if let Some(folded) = self.places.leave(place, busy_until) {
            self.renumber(&folded, place);
        }
        now
    }

    #[cold]
    pub(super) fn add_long_intervals(&mut self, intervals: &mut Vec<LongInterval>) {
        for LongInterval { key, start, end } in intervals.drain(..) {
            self.coverage.add(key, clock::nanos(start), clock::nanos(end));
        }
    }

    fn renumber(&mut self, from: &Folded, to: u32) {
        let holder = self.threads.iter().find(|record| record.place() == from.place);
        holder.inspect(|record| record.move_to(to));
        if from.has_figures {
            let Measurements { profiles, global, regions, erased, .. } =
                Arc::make_mut(&mut self.retired);
            let settled = self.profiles.iter_mut().flatten().map(|live| &mut live.settled);
            let trees = settled.chain([profiles, global, regions, erased]);
            trees.for_each(|tree| tree.reassign(from.place, to));
        }
    }

    /// In a forked child, only the thread that forked goes on.
    #[cfg(unix)]
    pub(super) fn retire_other_threads(&mut self) {
        let (us, reading) = (crate::sys::reentry::thread_key(), clock::now());
        for record in self.threads.clone().iter().filter(|record| record.thread != us) {
            record.account.give_up();
            let mut copy = record.reader().begin_copy();
            record.finish_copy(&mut copy);
            self.retire_thread(record, copy, reading, Scheduling::default());
        }
        // The thread that goes on has a new id here.
        self.threads.iter().for_each(|record| record.scheduling.begin());
    }

    pub fn add_profile(
        &mut self,
        name: Box<str>,
        kinds: &'static KindTable,
        is_global: bool,
    ) -> Arc<ProfileInfo> {
        let index = self.reusable_index().unwrap_or_else(|| {
            // No profile has the index 0.
            self.profiles.resize_with(self.profiles.len().max(1) + 1, || None);
            self.profiles.len() - 1
        });
        let info = Arc::new(ProfileInfo { index, name, kinds, is_global });
        let (users, settled) = Default::default();
        self.profiles[index] = Some(LiveProfile { info: Arc::clone(&info), users, settled });
        info
    }

    fn reusable_index(&mut self) -> Option<usize> {
        // Looking only when the list has doubled keeps profiles that are still in use from making
        // this quadratic.
        if self.free.is_empty() && self.dropped.len() > self.sweep_at {
            let unused = self.dropped.extract_if(.., |info| Arc::get_mut(info).is_some());
            self.free.extend(unused.map(|info| info.index));
            self.sweep_at = 2 * self.dropped.len();
        }
        self.free.pop()
    }

    pub(super) fn default_profile(&mut self, kinds: &'static KindTable) -> Arc<ProfileInfo> {
        let known = self.defaults.iter().find(|default| std::ptr::eq(default.kinds, kinds));
        known.cloned().unwrap_or_else(|| {
            let default = self.add_profile("default".into(), kinds, true);
            self.defaults.push(Arc::clone(&default));
            default
        })
    }

    pub fn drop_profile(&mut self, profile: usize) {
        let Some(live) = self.profiles[profile].take() else { return };
        let reading = clock::now();
        for user in &live.users {
            user.reader().request(Request::Change(Change::DropProfile(profile), reading));
        }
        if !live.settled.rows().is_empty() {
            Arc::make_mut(&mut self.retired).profiles.absorb(live.settled);
        }
        self.dropped.push(live.info);
    }

    /// Empties a profile. If it runs on some thread, the error is the index of the running kind.
    pub fn reset_profile(&mut self, profile: usize) -> Result<(), usize> {
        let Some(live) = &mut self.profiles[profile] else { return Ok(()) };
        let readers: Vec<_> = readers(&live.users).collect();
        let running = |account: &Account| account.profiles.running_kind(profile);
        if let Some(kind) = readers.iter().find_map(|reader| reader.ask(running)) {
            return Err(kind);
        }
        let reading = clock::now();
        for mut reader in readers {
            reader.request(Request::Change(Change::ResetProfile(profile), reading));
        }
        if !live.settled.rows().is_empty() {
            Arc::make_mut(&mut self.retired).erased.absorb(std::mem::take(&mut live.settled));
        }
        Ok(())
    }

    pub fn reset(&mut self) {
        self.settings.trace.iter().for_each(|trace| trace.reset());
        let reading = clock::now();
        LAST_RESET.store(reading, Relaxed);
        for record in &self.threads {
            record.reader().request(Request::Change(Change::Reset, reading));
            record.scheduling.restart();
        }
        self.coverage = Coverage::default();
        for live in self.profiles.iter_mut().flatten() {
            live.settled = Tree::default();
        }
        let before = std::mem::take(&mut self.retired);
        let after = Arc::make_mut(&mut self.retired);
        after.counts[Count::Resets] = before.counts[Count::Resets] + 1;
        after.misuses = before.misuses.clone();
        after.regions = before.regions.only_open_calls();
    }

    #[cfg(feature = "bindings")]
    pub fn add_misuse(&mut self, place: &str, message: &str) {
        Arc::make_mut(&mut self.retired).misuses.add(place, message, 1);
    }

    pub fn configure(&mut self, settings: Settings) {
        for record in &self.threads {
            record.reader().request(Request::Settings(settings.clone()));
        }
        self.settings = settings;
    }

    /// Until the next run opens.
    #[cfg(feature = "bindings")]
    pub fn close_fast_paths(&mut self) {
        self.configure(Settings { is_slow: true, ..self.settings.clone() });
    }

    /// Adds figures that were not measured in a thread's account.
    #[cfg(feature = "cuda")]
    pub fn add_to_kind(&mut self, profile: &ProfileInfo, kind: usize, stats: &crate::Stats) {
        let live = self.profiles[profile.index].as_mut();
        let tree = live.map_or_else(
            || &mut Arc::make_mut(&mut self.retired).profiles,
            |live| &mut live.settled,
        );
        let mut row = tree.row(None, &profile.name, crate::report::Role::Total);
        if kind < profile.kinds.total() {
            let (label, role) = profile.describe(kind);
            row = tree.row(Some(row), label, role);
        }
        tree.row_at(row).add(stats, &Default::default());
    }
}
