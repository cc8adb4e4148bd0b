//! All threads and profiles of the process, and the sums of those that are gone.
//!
//! Its lock is taken before any record's. The hot path takes neither.

use std::sync::Arc;

use super::record::{Letter, Record, Settings, visit_all};
use crate::account::{Change, Identity, Ledger};
use crate::api::kinds::KindTable;
use crate::report::{Count, Figures, Tree};
use crate::sys::clock::{self, Ticks};
use crate::sys::lock::{Guard, Lazy, Lock};
use crate::sys::reentry::Inside;

pub(super) static REGISTRY: Lazy<Lock<Registry>> = Lazy::new(|| {
    #[cfg(unix)]
    crate::sys::fork::in_each_child(|| Registry::lock().forget_other_threads());
    Lock::default()
});

#[derive(Debug, Default)]
pub struct Registry {
    pub(super) threads: Vec<Arc<Record>>,
    /// By [`Identity::index`]; `None` once dropped.
    pub(super) profiles: Vec<Option<LiveProfile>>,
    /// Dropped profiles, whose indices are free once no thread has a sheet for them.
    dropped: Vec<Arc<Identity>>,
    sweep_at: usize,
    free: Vec<usize>,
    defaults: Vec<Arc<Identity>>,
    /// Finished threads, but for their share of live profiles.
    pub(super) retired: Figures,
    settings: Settings,
}

#[derive(Debug)]
pub(super) struct LiveProfile {
    pub identity: Arc<Identity>,
    pub users: Vec<Arc<Record>>,
    /// What no living thread's sheet holds: finished threads, and device time.
    pub settled: Tree,
    /// How many of those threads are counted under this name by another profile too.
    repeated_threads: u64,
}

impl LiveProfile {
    pub fn add_settled_to(&self, tree: &mut Tree) {
        if self.settled.rows().is_empty() {
            return;
        }
        tree.merge(&self.settled);
        if let Some(total) = tree.find(None, &self.identity.name) {
            let total = tree.stats_at(total);
            total.threads = total.threads.saturating_sub(self.repeated_threads);
        }
    }
}

/// Runs `act` under the registry's lock, unless this thread is inside the library already.
pub fn with_registry<R>(act: impl FnOnce(&mut Registry) -> R) -> Option<R> {
    let _inside = Inside::enter()?;
    Some(act(&mut Registry::lock()))
}

impl Registry {
    /// For a caller that is inside the library.
    pub fn lock() -> Guard<'static, Self> {
        REGISTRY.lock()
    }

    pub(super) fn add_thread(&mut self, record: &Arc<Record>) {
        record.visit().post(Letter::Settings(self.settings.clone()));
        self.threads.push(Arc::clone(record));
    }

    pub(super) fn add_user(&mut self, profile: usize, record: &Arc<Record>) {
        if let Some(live) = &mut self.profiles[profile] {
            live.users.push(Arc::clone(record));
        }
    }

    /// Folds a finished thread into the sums.
    pub(super) fn retire_thread(&mut self, record: &Arc<Record>, mut ledger: Ledger, now: Ticks) {
        let is_other = |other: &Arc<Record>| !Arc::ptr_eq(other, record);
        self.threads.retain(is_other);
        let indices: Vec<usize> =
            ledger.profiles.iter().map(|sheet| sheet.identity.index).collect();
        let is_live = |index: &usize| self.profiles[*index].is_some();
        let sheets: Vec<_> = indices
            .into_iter()
            .filter(is_live)
            .filter_map(|index| ledger.profiles.take(index))
            .collect();

        let mut figures = ledger.figures(now);
        let mut names = hashbrown::HashSet::new();
        for sheet in &sheets {
            let Some(live) = &mut self.profiles[sheet.identity.index] else { continue };
            live.users.retain(is_other);
            if sheet.sheet.is_used() {
                sheet.add_to(&mut live.settled, now);
                let name = &*sheet.identity.name;
                let is_counted =
                    figures.profiles.get(&[name]).is_some_and(|total| total.threads > 0);
                let is_repeat = sheet.sheet.has_timed() && (!names.insert(name) || is_counted);
                live.repeated_threads += u64::from(is_repeat);
                figures.counts[Count::Threads] = 1;
            }
        }
        self.retired.merge(&figures);
    }

    /// In a forked child, only the thread that forked exists.
    #[cfg(unix)]
    pub(super) fn forget_other_threads(&mut self) {
        let users = self.profiles.iter_mut().flatten().map(|live| &mut live.users);
        let us = crate::sys::reentry::thread_key();
        for records in users.chain([&mut self.threads]) {
            // They may be in mid-update, so they are not even dropped.
            records.extract_if(.., |record| record.thread != us).for_each(std::mem::forget);
        }
    }

    pub fn add_profile(
        &mut self,
        name: Box<str>,
        kinds: &'static KindTable,
        is_global: bool,
    ) -> Arc<Identity> {
        let index = self.reusable_index().unwrap_or_else(|| {
            self.profiles.push(None);
            self.profiles.len() - 1
        });
        let identity = Arc::new(Identity { index, name, kinds, is_global });
        let (users, settled, repeated_threads) = Default::default();
        self.profiles[index] =
            Some(LiveProfile { identity: Arc::clone(&identity), users, settled, repeated_threads });
        identity
    }

    fn reusable_index(&mut self) -> Option<usize> {
        // Looking only when the list has doubled keeps those still in use from making this quadratic.
        if self.free.is_empty() && self.dropped.len() > self.sweep_at {
            let unused = self.dropped.extract_if(.., |identity| Arc::get_mut(identity).is_some());
            self.free.extend(unused.map(|identity| identity.index));
            self.sweep_at = 2 * self.dropped.len();
        }
        self.free.pop()
    }

    pub(super) fn default_profile(&mut self, kinds: &'static KindTable) -> Arc<Identity> {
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
            user.visit().post(Letter::Change(Change::DropProfile(profile), reading));
        }
        live.add_settled_to(&mut self.retired.profiles);
        self.dropped.push(live.identity);
    }

    /// Empties a profile, or gives a kind that runs on some thread.
    pub fn reset_profile(&mut self, profile: usize) -> Result<(), usize> {
        let Some(live) = &mut self.profiles[profile] else { return Ok(()) };
        let visits: Vec<_> = visit_all(&live.users).collect();
        let running = |ledger: &Ledger| ledger.profiles.get(profile)?.sheet.running_kind();
        if let Some(kind) = visits.iter().find_map(|visit| visit.ask(running)) {
            return Err(kind);
        }
        let reading = clock::now();
        for mut visit in visits {
            visit.post(Letter::Change(Change::ResetProfile(profile), reading));
        }
        self.retired.erased.merge(&std::mem::take(&mut live.settled));
        live.repeated_threads = 0;
        Ok(())
    }

    pub fn reset(&mut self) {
        self.settings.trace.iter().for_each(|trace| trace.reset());
        let reading = clock::now();
        for record in &self.threads {
            record.visit().post(Letter::Change(Change::Reset, reading));
        }
        for live in self.profiles.iter_mut().flatten() {
            (live.settled, live.repeated_threads) = Default::default();
        }
        let before = std::mem::take(&mut self.retired);
        self.retired.counts[Count::Resets] = before.counts[Count::Resets] + 1;
    }

    pub fn configure(&mut self, settings: Settings) {
        for record in &self.threads {
            record.visit().post(Letter::Settings(settings.clone()));
        }
        self.settings = settings;
    }

    /// Adds figures that were not measured on a thread's sheet.
    #[cfg(feature = "cuda")]
    pub fn add_to_kind(&mut self, profile: &Identity, kind: usize, stats: &crate::Stats) {
        let live = self.profiles[profile.index].as_mut();
        let tree = live.map_or(&mut self.retired.profiles, |live| &mut live.settled);
        let mut row = tree.row(None, &profile.name, crate::report::Role::Total);
        if kind < profile.kinds.total() {
            let (label, role) = profile.describe(kind);
            row = tree.row(Some(row), label, role);
        }
        tree.stats_at(row).merge(stats);
    }
}
