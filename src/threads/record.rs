//! One thread's account, as other threads see it. They never change it: they leave requests.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, AtomicU32, Ordering::Relaxed};

use super::seqlock::{Reader, SeqLock};
use crate::account::{Account, CallTree, Change, Skipped, Snapshot};
use crate::sys::clock::{self, Ticks};
use crate::sys::reentry::thread_key;
use crate::tools::trace::Trace;

/// That takes well under a millisecond.
const NODES_AT_A_TIME: usize = 256;

/// Aligned so that no other thread's data shares its cache lines.
#[derive(Debug)]
#[repr(C, align(128))]
pub struct Record {
    pub account: SeqLock<Account, Request>,
    #[cfg_attr(not(unix), allow(dead_code))]
    pub thread: usize,
    /// It changes only under the registry's lock.
    place: AtomicU32,
}

/// What the open run asks of every thread.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub skipped: Vec<Arc<Skipped>>,
    pub trace: Option<Arc<Trace>>,
    pub syncs: bool,
}

#[derive(Debug)]
pub enum Request {
    Change(Change, Ticks),
    Settings(Settings),
    /// It stays until the reader has all nodes.
    Keep(Box<Snapshot>),
}

impl Request {
    /// Dropping superseded requests bounds those of a thread that sleeps.
    fn supersedes(&self, earlier: &Self) -> bool {
        use Change::{Reset, ResetProfile};
        match (self, earlier) {
            (Self::Change(Reset, _), Self::Change(Reset | ResetProfile(_), _)) => true,
            (Self::Change(ours, _), Self::Change(theirs, _)) => ours == theirs,
            (Self::Settings(_), Self::Settings(_)) => true,
            _ => false,
        }
    }
}

impl Record {
    pub fn new(place: u32, reading: Ticks) -> Self {
        static MADE: AtomicU16 = AtomicU16::new(0);
        let mut account = Account::new(reading);
        account.regions.set_first_range_id(MADE.fetch_add(1, Relaxed));
        Self { account: SeqLock::new(account), thread: thread_key(), place: place.into() }
    }

    pub fn place(&self) -> u32 {
        self.place.load(Relaxed)
    }

    pub fn move_to(&self, place: u32) {
        self.place.store(place, Relaxed);
    }

    pub fn visit(&self) -> Visit<'_> {
        Visit(self.account.reader())
    }

    /// Completes the copy. The thread never waits for more than a few nodes.
    pub fn finish_copy(&self, mut copy: PartialCopy) -> Account {
        while !copy.has_regions {
            // SAFETY: as in `Visit::read`.
            let regions = unsafe { self.account.reader().peek(copy_some_nodes) };
            if let Some(regions) = regions {
                (copy.account.regions, copy.has_regions) = (regions, true);
            }
        }
        copy.into_account()
    }
}

fn copy_some_nodes(account: &Account, requests: &mut Vec<Request>) -> Option<CallTree> {
    let is_done = |request: &mut Request| match request {
        Request::Keep(snapshot) => snapshot.copy_some(&account.regions, NODES_AT_A_TIME),
        _ => false,
    };
    match requests.extract_if(.., is_done).next()? {
        Request::Keep(snapshot) => Some(snapshot.finish()),
        _ => None,
    }
}

/// An account whose regions may be yet to come, and the changes that its thread had yet to make.
#[derive(Debug)]
pub struct PartialCopy {
    account: Account,
    has_regions: bool,
    changes: Vec<(Change, Ticks)>,
}

impl PartialCopy {
    fn into_account(self) -> Account {
        let mut account = self.account;
        self.changes.into_iter().for_each(|(change, reading)| account.apply(change, reading, None));
        // A thread that sleeps has not seen the clock jump.
        if account.time.is_ahead_of(clock::now()) {
            account.time.advance_to_present(clock::now());
        }
        account
    }
}

/// Calls all threads to attention before reading any. Where threads outnumber cores, some are
/// descheduled in mid-update, and get to finish only if the others wait.
pub fn visit_all(records: &[Arc<Record>]) -> std::vec::IntoIter<Visit<'_>> {
    records.iter().map(|record| record.visit()).collect::<Vec<_>>().into_iter()
}

/// While it lasts, the record's thread waits at its next call.
#[derive(Debug)]
pub struct Visit<'a>(Reader<'a, Account, Request>);

impl Visit<'_> {
    pub fn request(&mut self, request: Request) {
        // A profile is dropped once, so that request supersedes none; and there may be many.
        if !matches!(request, Request::Change(Change::DropProfile(_), _)) {
            self.0.requests.retain(|earlier| !request.supersedes(earlier));
        }
        self.0.requests.push(request);
    }

    /// Copies what is quick to copy. [`Record::finish_copy`] must follow before another begins.
    pub fn begin_copy(&mut self) -> PartialCopy {
        let (mut copy, mut snapshot) = self.copy_with(|account| account.regions.begin_snapshot());
        // Most trees are small, and need no second visit.
        // SAFETY: as in `read`.
        if unsafe {
            self.0.peek(|account, _| snapshot.copy_some(&account.regions, NODES_AT_A_TIME))
        } {
            (copy.account.regions, copy.has_regions) = (snapshot.finish(), true);
        } else {
            self.0.requests.push(Request::Keep(Box::new(snapshot)));
        }
        copy
    }

    /// A small answer about the profiles of the account as it will be when its thread has acted on
    /// its requests, usually without making a copy.
    pub fn ask<R>(&self, question: impl Fn(&Account) -> R) -> R {
        let at_once = self.changes().next().is_none().then(|| self.read(&question).ok()).flatten();
        at_once.unwrap_or_else(|| question(&self.copy_with(|_| ()).0.into_account()))
    }

    fn copy_with<R>(&self, also: impl Fn(&Account) -> R) -> (PartialCopy, R) {
        let seen = self.read(|account| (account.without_regions(), also(account)));
        let (account, also) = seen.unwrap_or_else(|(mut torn, also)| {
            torn.mend();
            (torn, also)
        });
        (PartialCopy { account, has_regions: false, changes: self.changes().collect() }, also)
    }

    fn changes(&self) -> impl Iterator<Item = (Change, Ticks)> {
        self.0.requests.iter().filter_map(|request| match request {
            Request::Change(change, reading) => Some((*change, *reading)),
            _ => None,
        })
    }

    fn read<R>(&self, look: impl Fn(&Account) -> R) -> Result<R, R> {
        // SAFETY: the only cells of an account that are not atomic are `Private`. Cloning skips
        // them, and otherwise only the methods for starts, stops and their errors use them.
        unsafe { self.0.read(look) }
    }
}
