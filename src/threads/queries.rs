//! Figures summed over all threads, living and finished. Asking changes none of them.

use std::sync::Arc;

use super::record::{Record, visit_all};
use super::registry::Registry;
use crate::account::{Account, Hold};
use crate::report::{Figures, GLOBAL, Role, Tree};
use crate::sys::clock::{self, Ticks};
use crate::sys::reentry::Inside;

/// Everything that the process has measured up to now.
pub fn capture() -> Figures {
    let Some(_inside) = Inside::enter() else { return Figures::default() };
    let registry = Registry::lock();
    let reading = clock::now();
    let copies: Vec<Account> = visit_all(&registry.threads).map(|visit| visit.copy()).collect();
    let mut figures = registry.retired.clone();
    registry.profiles.iter().flatten().for_each(|live| live.add_settled_to(&mut figures.profiles));
    drop(registry);
    for account in copies {
        figures.merge(&account.figures(account.time.at(reading)));
    }
    figures
}

impl Registry {
    /// Whether any thread has this hold.
    pub fn is_held(&self, hold: Hold) -> bool {
        let mut users =
            self.profiles[hold.profile()].iter().flat_map(|live| visit_all(&live.users));
        users.any(|visit| visit.ask(|account| account.profiles.is_held(hold)))
    }

    /// The figures of this very profile, without others of its name.
    pub fn profile_tree(&self, profile: usize) -> Tree {
        let Some(live) = &self.profiles[profile] else { return Tree::default() };
        sum(&live.settled, &live.identity.name, &live.users, |account, now| {
            let mut tree = Tree::default();
            account.profiles.add_to(&mut tree, profile, now);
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
    tree.row(None, name, Role::Total);
    for visit in visit_all(records) {
        tree.merge(&visit.ask(|account| share(account, account.time.at(reading))));
    }
    tree
}
