//! Figures summed over all threads, living and finished. Asking changes none of them.

use std::sync::Arc;

use super::record::{Record, readers};
use super::registry::{Registry, last_reset};
use crate::account::{Account, OpenTimerId};
use crate::report::{Count, GLOBAL, Measurements, Role, Tree, coverage};
use crate::sys::clock::{self, Ticks};
use crate::sys::lock::Lock;

use crate::sys::reentry::ReentryGuard;

/// Everything that the process has measured up to now. The caller has not interrupted the library.
pub fn capture() -> Measurements {
    let _reentry_guard = ReentryGuard::enter();
    copy()()
}

/// Copies all accounts, and returns the function that adds them up.
///
/// The registry is locked, and the threads are stopped, only for what is quick to copy. Large call
/// trees follow in batches. Adding up takes far longer, and holds nobody up.
pub(super) fn copy() -> impl FnOnce() -> Measurements + Send {
    static ONE_COPY_AT_A_TIME: Lock<()> = Lock::new(());
    let (_copying, registry) = (ONE_COPY_AT_A_TIME.lock(), Registry::lock());
    let (records, reading) = (registry.threads.clone(), clock::now());
    let mut accounts: Vec<_> = readers(&records).map(|mut reader| reader.begin_copy()).collect();
    let places: Vec<_> = records.iter().map(|record| record.place()).collect();
    let live = registry.profiles.iter().flatten().map(|live| &live.settled);
    let settled: Vec<_> = live.filter(|settled| !settled.rows().is_empty()).cloned().collect();
    let (retired, coverage) = (Arc::clone(&registry.retired), registry.coverage.clone());
    let reset = last_reset();
    drop(registry);
    records.iter().zip(&mut accounts).for_each(|(record, copy)| record.finish_copy(copy));
    let schedulings: Vec<_> = records.iter().map(|record| record.scheduling.read()).collect();

    move || {
        let mut sum = Arc::unwrap_or_clone(retired);
        settled.into_iter().for_each(|tree| _ = sum.profiles.absorb(tree));
        // Rows are listed in the order in which they are added, and finished workers had only some.
        let of_finished = std::mem::take(&mut sum.regions);
        for ((place, account), scheduling) in places.into_iter().zip(accounts).zip(schedulings) {
            let now = account.time_at(reading);
            sum.absorb(account.into_measurements(now), place, scheduling);
        }
        sum.counts[Count::UntimedRegions] += sum.regions.absorb(of_finished);
        sum.regions.settle_open_calls(reading.saturating_sub(reset));
        sum.finish_process(&coverage, [clock::first_reading().max(reset), reading]);
        sum
    }
}

impl Registry {
    /// Whether any thread has this timer open.
    pub fn is_open(&self, id_on_thread: impl Fn(usize) -> OpenTimerId) -> bool {
        self.threads.iter().any(|record| {
            let timer_id = id_on_thread(record.thread);
            let live = self.profiles.get(timer_id.profile()).and_then(Option::as_ref);
            live.is_some_and(|live| live.users.iter().any(|user| Arc::ptr_eq(user, record)))
                && record.reader().ask(|account| account.profiles.is_open(timer_id))
        })
    }

    /// The figures of this very profile, without others of its name: all, or `only` one kind's.
    pub fn profile_tree(&self, profile: usize, only: Option<usize>) -> Tree {
        let Some(live) = &self.profiles[profile] else { return Tree::default() };
        self.sum(
            &live.settled,
            (coverage::PROFILES, &live.info.name),
            &live.users,
            |account, now| {
                let mut tree = Tree::default();
                account.profiles.add_kinds_to(
                    &mut tree,
                    profile,
                    only,
                    now,
                    account.unbooked_waiting(now),
                );
                tree
            },
        )
    }

    /// A tree in which the regions whose path has this `end` are right. It is far quicker than a report.
    #[cfg(feature = "bindings")]
    pub fn regions_ending(&self, end: &[&str]) -> Tree {
        let (mut tree, reading) = (self.retired.regions.branches_ending(end), clock::now());
        for (record, reader) in self.threads.iter().zip(readers(&self.threads)) {
            let mut own = reader.regions_ending(end, reading);
            own.assign_to(record.place());
            tree.absorb(own);
        }
        tree.settle_open_calls(reading.saturating_sub(last_reset()));
        tree.finish_alone(&self.coverage, coverage::REGIONS);
        tree
    }

    pub fn global_tree(&self) -> Tree {
        self.sum(
            &self.retired.global,
            (coverage::GLOBALS, GLOBAL),
            &self.threads,
            |account, now| account.profiles.global_tree(now, account.unbooked_waiting(now)),
        )
    }

    /// The profile `name` in the tree with the key `top`: what is `settled`, and each thread's share as of now.
    fn sum(
        &self,
        settled: &Tree,
        (top, name): (u64, &str),
        records: &[Arc<Record>],
        share: impl Fn(&Account, Ticks) -> Tree,
    ) -> Tree {
        let (mut tree, reading) = (settled.clone(), clock::now());
        for (record, reader) in records.iter().zip(readers(records)) {
            let mut own = reader.ask(|account| share(account, account.time_at(reading)));
            own.assign_to(record.place());
            tree.absorb(own);
        }
        tree.row(None, name, Role::Total);
        tree.finish_alone(&self.coverage, top);
        tree
    }
}
