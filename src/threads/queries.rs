//! Figures summed over all threads, living and finished. Asking changes none of them.

use std::sync::Arc;

use super::record::{Record, visit_all};
use super::registry::Registry;
use crate::account::{Identity, Ledger};
use crate::report::{Figures, GLOBAL, Role, Stats, Tree};
use crate::sys::clock::{self, Ticks};
use crate::sys::reentry::Inside;

/// Everything that the process has measured up to now.
pub fn capture() -> Figures {
    let Some(_inside) = Inside::enter() else { return Figures::default() };
    let registry = Registry::lock();
    let reading = clock::now();
    let copies: Vec<Ledger> = visit_all(&registry.threads).map(|visit| visit.copy()).collect();
    let mut figures = registry.retired.clone();
    registry.profiles.iter().flatten().for_each(|live| live.add_settled_to(&mut figures.profiles));
    drop(registry);
    for ledger in copies {
        figures.merge(&ledger.figures(ledger.time_at(reading)));
    }
    figures
}

impl Registry {
    /// Whether `start` has started this kind on any thread.
    pub fn is_started(&self, profile: usize, kind: usize) -> bool {
        let mut users = self.profiles[profile].iter().flat_map(|live| visit_all(&live.users));
        users.any(|visit| visit.ask(|ledger| ledger.profiles.is_started(profile, kind)))
    }

    pub fn stats(&self, profile: usize, kind: usize) -> Stats {
        let Some(live) = &self.profiles[profile] else { return Stats::default() };
        let Identity { name, kinds, .. } = &*live.identity;
        let settled = live.settled.kind(name, kinds.label(kind));
        let of_thread =
            |ledger: &Ledger, now| Some(ledger.profiles.get(profile)?.sheet.stats(kind, now));
        let stats = Stats::sum(ask_all(&live.users, of_thread).chain([settled]).flatten());
        Stats { threads: 0, ..stats }
    }

    pub fn global_stats(&self, label: &str) -> Stats {
        let of_thread = |ledger: &Ledger, now| ledger.profiles.global_stats(label, now);
        let retired = self.retired.global.kind(GLOBAL, label);
        Stats { threads: 0, ..Stats::sum(ask_all(&self.threads, of_thread).chain(retired)) }
    }

    /// The figures of this very profile, without others of its name.
    pub fn profile_tree(&self, profile: usize) -> Tree {
        let Some(live) = &self.profiles[profile] else { return Tree::default() };
        let mut tree = live.settled.clone();
        tree.row(None, &live.identity.name, Role::Total);
        let of_thread = |ledger: &Ledger, now| Some((ledger.profiles.get(profile)?.clone(), now));
        ask_all(&live.users, of_thread)
            .flatten()
            .for_each(|(sheet, now)| sheet.add_to(&mut tree, now));
        tree
    }

    pub fn global_tree(&self) -> Tree {
        let mut tree = self.retired.global.clone();
        tree.row(None, GLOBAL, Role::Total);
        ask_all(&self.threads, |ledger, now| ledger.profiles.global_tree(now))
            .for_each(|own| tree.merge(&own));
        tree
    }
}

/// Each thread's answer to `question`, as of now.
fn ask_all<R>(
    records: &[Arc<Record>],
    question: impl Fn(&Ledger, Ticks) -> R,
) -> impl Iterator<Item = R> {
    let reading = clock::now();
    visit_all(records)
        .map(move |visit| visit.ask(|ledger| question(ledger, ledger.time_at(reading))))
}
