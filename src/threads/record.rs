//! One thread's account, as other threads see it.
//!
//! They never change it. They read it through a [`RecordReader`], and for a change such as a reset
//! they leave a [`Request`], on which the owning thread acts at its next call. Until then, readers
//! apply the waiting requests to their own copies, so a thread that sleeps holds nobody up.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, AtomicU32, Ordering::Relaxed};

use super::seqlock::{Reader, SeqLock};
use crate::account::{Account, Change, Skipped, Snapshot};
use crate::sys::clock::{self, Ticks};
use crate::sys::reentry::thread_key;
use crate::sys::scheduler::ThreadWatch;
use crate::tools::trace::Trace;

/// How many nodes of a call tree a reader copies while the thread waits. That takes well under a
/// millisecond.
const NODES_AT_A_TIME: usize = 256;

/// Aligned so that no other thread's data shares its cache lines.
#[derive(Debug)]
#[repr(C, align(128))]
pub struct Record {
    pub account: SeqLock<Account, Request>,

    pub thread: usize,
    pub scheduling: ThreadWatch,
    /// The thread's number in reports. It changes only under the registry's lock.
    place: AtomicU32,
}

/// What the open run asks of every thread.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub skipped: Vec<Arc<Skipped>>,
    pub trace: Option<Arc<Trace>>,
    /// Every call must take the slow path: to wait for the device, or to be refused after `tp_finalize`.
    pub is_slow: bool,
}

#[derive(Debug)]
pub enum Request {
    Change(Change, Ticks),
    Settings(Settings),
    /// A reader is copying the call tree in batches. This stays in the list until it has them all.
    Snapshot(Box<Snapshot>),
}

impl Request {
    /// Requests that a later one makes needless are dropped, or those of a thread that sleeps would
    /// pile up without bound.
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
        Self {
            account: SeqLock::new(account),
            thread: thread_key(),
            scheduling: ThreadWatch::default(),
            place: place.into(),
        }
    }

    pub fn place(&self) -> u32 {
        self.place.load(Relaxed)
    }

    pub fn move_to(&self, place: u32) {
        self.place.store(place, Relaxed);
    }

    pub fn reader(&self) -> RecordReader<'_> {
        RecordReader(self.account.reader())
    }

    /// Adds the call tree to a copy from [`RecordReader::begin_copy`], if that was too large to come
    /// with it. The thread goes on between the batches.
    pub fn finish_copy(&self, copy: &mut Account) {
        loop {
            let mut reader = self.reader();
            let is_snapshot = |request: &mut Request| matches!(request, Request::Snapshot(_));
            let snapshot = reader.0.requests.extract_if(.., is_snapshot).next();
            let Some(Request::Snapshot(snapshot)) = snapshot else { return };
            reader.copy_nodes(snapshot, copy);
        }
    }
}

/// Stops all the threads before reading any. Where threads outnumber cores, some are descheduled in
/// the middle of an update, and get to finish it only if the others wait.
pub fn readers(records: &[Arc<Record>]) -> std::vec::IntoIter<RecordReader<'_>> {
    records.iter().map(|record| record.reader()).collect::<Vec<_>>().into_iter()
}

/// While it lasts, the record's thread waits at its next call.
#[derive(Debug)]
pub struct RecordReader<'a>(Reader<'a, Account, Request>);

impl RecordReader<'_> {
    pub fn request(&mut self, request: Request) {
        // A profile is dropped once, so that request supersedes none; and there may be many.
        if !matches!(request, Request::Change(Change::DropProfile(_), _)) {
            self.0.requests.retain(|earlier| !request.supersedes(earlier));
        }
        self.0.requests.push(request);
    }

    /// Copies the account, with its call tree only if that is small. [`Record::finish_copy`] must
    /// follow before another copy begins.
    pub fn begin_copy(&mut self) -> Account {
        // A reset that the thread has yet to see leaves only its open regions, so no more is copied.
        if self.changes().any(|(change, _)| change == Change::Reset) {
            let (mut copy, open) = self.copy_with(|account| account.regions.after_reset(0));
            copy.regions = open;
            return self.brought_up_to_date(copy);
        }
        let (mut copy, snapshot) = self.copy_with(|account| account.regions.begin_snapshot());
        self.copy_nodes(Box::new(snapshot), &mut copy);
        self.brought_up_to_date(copy)
    }

    /// Takes one batch. The last one completes the `copy`; before that, the snapshot waits among the
    /// requests, where the thread saves its nodes in it.
    fn copy_nodes(&mut self, mut snapshot: Box<Snapshot>, copy: &mut Account) {
        let batch = self.read(|account| snapshot.next_batch(&account.regions, NODES_AT_A_TIME));
        snapshot.add(batch.unwrap_or_else(|as_it_was_left| as_it_was_left));
        match snapshot.finish() {
            Ok(regions) => copy.regions = regions,
            Err(snapshot) => self.0.requests.push(Request::Snapshot(snapshot)),
        }
    }

    /// Answers a question about the account's profiles, as they will be once the thread has acted on
    /// its requests. Usually there are none, and nothing is copied.
    pub fn ask<R>(&self, question: impl Fn(&Account) -> R) -> R {
        let at_once = self.changes().next().is_none().then(|| self.read(&question).ok()).flatten();
        at_once.unwrap_or_else(|| question(&self.brought_up_to_date(self.copy_with(|_| ()).0)))
    }

    /// The rows of the regions whose path has this `end`, and others of which nothing but the names is right.
    #[cfg(feature = "bindings")]
    pub fn regions_ending(&self, end: &[&str], reading: Ticks) -> crate::report::Tree {
        let seen = self.read(|account| {
            let now = account.time_at(reading);
            (account.regions.branches_ending(end), account.unbooked_waiting(now), now)
        });
        let (Ok((mut regions, unbooked, now)) | Err((mut regions, unbooked, now))) = seen;
        match self.changes().find(|&(change, _)| change == Change::Reset) {
            Some((_, reading)) => regions = regions.after_reset(reading),
            None => _ = regions.book_waiting(|| unbooked, || true),
        }
        regions.tree(now)
    }

    /// A copy without the regions, and what `also` sees at the same moment.
    fn copy_with<R>(&self, also: impl Fn(&Account) -> R) -> (Account, R) {
        let seen = self.read(|account| (account.without_regions(), also(account)));
        seen.unwrap_or_else(|(mut half_updated, also)| {
            half_updated.mend();
            (half_updated, also)
        })
    }

    fn brought_up_to_date(&self, mut copy: Account) -> Account {
        self.changes().for_each(|(change, reading)| copy.apply(change, reading, None));
        // A thread that sleeps has not seen the clock jump.
        copy.present(clock::now());
        copy
    }

    fn changes(&self) -> impl Iterator<Item = (Change, Ticks)> {
        self.0.requests.iter().filter_map(|request| match request {
            Request::Change(change, reading) => Some((*change, *reading)),
            _ => None,
        })
    }

    fn read<R>(&self, look: impl Fn(&Account) -> R) -> Result<R, R> {
        // SAFETY: the only cells of an account that are not atomic are `OwnerOnly`. Cloning skips
        // them, and otherwise only the methods for starts, stops and their errors use them. Readers
        // also look in a call tree's table, which no update changes.
        unsafe { self.0.read(look) }
    }
}

#[test]
#[cfg(target_pointer_width = "64")]
fn the_call_tree_begins_a_cache_line() {
    let record = Record::new(0, 0);
    let start = record.reader().ask(|account| std::ptr::from_ref(&account.regions).addr());
    assert_eq!(start % 64, 0);
}
