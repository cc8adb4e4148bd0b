//! Figures summed over all threads, living and finished. Asking changes none of them.

use std::ops::Deref;
use std::sync::Arc;

use super::record::{Record, visit_all};
use super::registry::Registry;
use crate::account::{Account, OpenTimerId};
use crate::report::{GLOBAL, Measurements, Role, Tree};
use crate::sys::clock::{self, Ticks};
use crate::sys::lock::Lock;
use crate::sys::process::Moment;
use crate::sys::reentry::ReentryGuard;

/// Everything that the process has measured up to now. The caller has not interrupted the library.
pub fn capture() -> Measurements {
    let _reentry_guard = ReentryGuard::enter();
    Copies::new(Registry::lock).add_up()
}

/// In a forked child, what [`capture`] would have given at the fork, and that moment.
pub fn inherited() -> Option<(Measurements, Moment)> {
    let _reentry_guard = ReentryGuard::enter()?;
    let copies = Registry::lock().inherited.take()?;
    let moment = copies.moment;
    Some((copies.add_up(), moment))
}

/// What a report is made from. Adding it up takes far longer than copying it, and holds no lock.
#[derive(Debug)]
pub struct Copies {
    accounts: Vec<(u32, Account)>,
    retired: Arc<Measurements>,
    settled: Vec<Tree>,
    reading: Ticks,
    moment: Moment,
}

impl Copies {
    /// The registry is locked, and the threads are held, only for what is quick to copy.
    pub(super) fn new<R: Deref<Target = Registry>>(registry: impl FnOnce() -> R) -> Self {
        static ONE_AT_A_TIME: Lock<()> = Lock::new(());
        let (_alone, registry) = (ONE_AT_A_TIME.lock(), registry());
        let (records, reading, moment) = (registry.threads.clone(), clock::now(), Moment::now());
        let begun: Vec<_> = visit_all(&records).map(|mut visit| visit.begin_copy()).collect();
        let places: Vec<_> = records.iter().map(|record| record.place()).collect();
        let live = registry.profiles.iter().flatten().map(|live| &live.settled);
        let settled = live.filter(|settled| !settled.rows().is_empty()).cloned().collect();
        let retired = Arc::clone(&registry.retired);
        drop(registry);
        let accounts = records.iter().zip(begun).map(|(record, copy)| record.finish_copy(copy));
        Self {
            accounts: places.into_iter().zip(accounts).collect(),
            retired,
            settled,
            reading,
            moment,
        }
    }

    fn add_up(self) -> Measurements {
        let mut measurements = Arc::unwrap_or_clone(self.retired);
        self.settled.into_iter().for_each(|tree| _ = measurements.profiles.absorb(tree));
        for (place, account) in self.accounts {
            let own = account.measurements(account.time.at(self.reading));
            drop(account);
            measurements.absorb(own, place);
        }
        measurements.count_threads();
        measurements
    }
}

impl Registry {
    /// Whether any thread has this hold.
    pub fn is_open(&self, timer_id: OpenTimerId) -> bool {
        let live = self.profiles.get(timer_id.profile()).into_iter().flatten();
        let mut users = live.flat_map(|live| visit_all(&live.users));
        users.any(|visit| visit.ask(|account| account.profiles.is_open(timer_id)))
    }

    /// The figures of this very profile, without others of its name: all, or `only` one kind's.
    pub fn profile_tree(&self, profile: usize, only: Option<usize>) -> Tree {
        let Some(live) = &self.profiles[profile] else { return Tree::default() };
        sum(&live.settled, &live.info.name, &live.users, |account, now| {
            let mut tree = Tree::default();
            account.profiles.add_kinds_to(&mut tree, profile, only, now);
            tree
        })
    }

    pub fn global_tree(&self) -> Tree {
        sum(&self.retired.global, GLOBAL, &self.threads, |account, now| {
            account.profiles.global_tree(now)
        })
    }
}

/// The profile `name`: what is `settled`, and each thread's share as of now.
fn sum(
    settled: &Tree,
    name: &str,
    records: &[Arc<Record>],
    share: impl Fn(&Account, Ticks) -> Tree,
) -> Tree {
    let (mut tree, reading) = (settled.clone(), clock::now());
    for (record, visit) in records.iter().zip(visit_all(records)) {
        let mut own = visit.ask(|account| share(account, account.time.at(reading)));
        own.assign_to(record.place());
        tree.absorb(own);
    }
    tree.row(None, name, Role::Total);
    tree.spread_over_threads(0);
    tree
}
