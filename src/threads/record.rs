//! One thread's ledger, as other threads see it.

use std::sync::Arc;

use super::seqlock::{Reader, SeqLock};
use crate::account::{Change, Ledger};
use crate::sys::clock::Ticks;
use crate::sys::reentry::thread_key;
use crate::tools::trace::Trace;

/// Aligned so that no other thread's data shares its cache lines.
#[derive(Debug)]
#[repr(align(128))]
pub struct Record {
    pub ledger: SeqLock<Ledger, Letter>,
    #[cfg_attr(not(unix), allow(dead_code))]
    pub thread: usize,
}

/// What the open run asks of every thread.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub skipped_crates: Vec<String>,
    pub trace: Option<Arc<Trace>>,
}

#[derive(Debug)]
pub enum Letter {
    Change(Change, Ticks),
    Settings(Settings),
}

impl Letter {
    /// Dropping superseded letters bounds the mail of a thread that sleeps.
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
    pub fn new() -> Self {
        Self { ledger: SeqLock::new(Ledger::default()), thread: thread_key() }
    }

    pub fn visit(&self) -> Visit<'_> {
        Visit(self.ledger.reader())
    }
}

/// Calls all threads to attention before reading any. Where threads outnumber cores, some are
/// descheduled in mid-update, and get to finish only if the others wait.
pub fn visit_all(records: &[Arc<Record>]) -> std::vec::IntoIter<Visit<'_>> {
    records.iter().map(|record| record.visit()).collect::<Vec<_>>().into_iter()
}

/// While it lasts, the record's thread waits at its next call.
#[derive(Debug)]
pub struct Visit<'a>(Reader<'a, Ledger, Letter>);

impl Visit<'_> {
    pub fn post(&mut self, letter: Letter) {
        // A profile is dropped once, so that letter supersedes none; and there may be many.
        if !matches!(letter, Letter::Change(Change::DropProfile(_), _)) {
            self.0.mail.retain(|earlier| !letter.supersedes(earlier));
        }
        self.0.mail.push(letter);
    }

    /// The ledger as it will be when its thread has read its mail.
    pub fn copy(&self) -> Ledger {
        self.copy_with(Ledger::clone)
    }

    /// A small answer about the profiles of that ledger, usually without making a copy.
    pub fn ask<R>(&self, question: impl Fn(&Ledger) -> R) -> R {
        if self.0.mail.is_empty() {
            self.read(question)
        } else {
            question(&self.copy_with(Ledger::without_regions))
        }
    }

    fn copy_with(&self, copy: fn(&Ledger) -> Ledger) -> Ledger {
        let mut ledger = self.read(copy);
        for letter in self.0.mail.iter() {
            if let Letter::Change(change, reading) = letter {
                ledger.apply(*change, *reading, None);
            }
        }
        ledger
    }

    fn read<R>(&self, look: impl Fn(&Ledger) -> R) -> R {
        // SAFETY: the only cells of a ledger that are not atomic are `Private`. Cloning skips
        // them, and otherwise only the methods for starts, stops and their errors use them.
        unsafe { self.0.read(look) }
    }
}
