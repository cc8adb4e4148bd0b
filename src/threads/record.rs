//! One thread's account, as other threads see it. They never change it: they leave requests.

use std::sync::Arc;

use super::seqlock::{Reader, SeqLock};
use crate::account::{Account, Change, Skipped};
use crate::sys::clock::{self, Ticks};
use crate::sys::reentry::thread_key;
use crate::tools::trace::Trace;

/// Aligned so that no other thread's data shares its cache lines.
#[derive(Debug)]
#[repr(C, align(128))]
pub struct Record {
    pub account: SeqLock<Account, Request>,
    #[cfg_attr(not(unix), allow(dead_code))]
    pub thread: usize,
    pub place: u32,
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
    pub fn new(place: u32) -> Self {
        Self { account: SeqLock::new(Account::new(clock::now())), thread: thread_key(), place }
    }

    pub fn visit(&self) -> Visit<'_> {
        Visit(self.account.reader())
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

    /// The account as it will be when its thread has acted on its requests.
    pub fn copy(&self) -> Account {
        self.copy_with(Account::clone)
    }

    /// A small answer about the profiles of that account, usually without making a copy.
    pub fn ask<R>(&self, question: impl Fn(&Account) -> R) -> R {
        let at_once = self.0.requests.is_empty().then(|| self.read(&question).ok()).flatten();
        at_once.unwrap_or_else(|| question(&self.copy_with(Account::without_regions)))
    }

    fn copy_with(&self, copy: fn(&Account) -> Account) -> Account {
        let mut account = self.read(copy).unwrap_or_else(|mut torn| {
            torn.mend();
            torn
        });
        for request in self.0.requests.iter() {
            if let Request::Change(change, reading) = request {
                account.apply(*change, *reading, None);
            }
        }
        // A thread that sleeps has not seen the clock jump.
        if account.time.is_ahead_of(clock::now()) {
            account.time.advance_to_present(clock::now());
        }
        account
    }

    fn read<R>(&self, look: impl Fn(&Account) -> R) -> Result<R, R> {
        // SAFETY: the only cells of an account that are not atomic are `Private`. Cloning skips
        // them, and otherwise only the methods for starts, stops and their errors use them.
        unsafe { self.0.read(look) }
    }
}
