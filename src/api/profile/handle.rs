//! What the clones of a profile share, and its operations on kinds as plain indices. These are
//! compiled once, here, so a start in a solver's loop is one small call.

use std::sync::Arc;
use std::time::Duration;

use crate::account::{Identity, KindTimer};
use crate::api::error::{Caller, Error};
use crate::api::kinds::KindTable;
use crate::report::MAX_OPEN;
use crate::sys::clock;
use crate::threads::{thread, with_registry};
use crate::tools::device;

#[derive(Debug)]
pub struct Handle {
    /// Repeats the identity's, to save the hot path a load.
    pub index: usize,
    pub identity: Arc<Identity>,
}

impl Handle {
    /// `None` inside the library, where a profile cannot be registered.
    pub fn new(name: &str, kinds: &'static KindTable, is_global: bool) -> Option<Arc<Self>> {
        let identity =
            with_registry(|registry| registry.add_profile(name.into(), kinds, is_global))?;
        Some(Arc::new(Self { index: identity.index, identity }))
    }

    #[inline(never)]
    pub fn start(&self, kind: usize, at: Caller) -> bool {
        sync_at_edge(|| self.identity.kinds, kind, kind);
        let started = thread::update_or(
            #[inline(always)]
            move |ledger, call| {
                let edge = &mut call.edge(ledger);
                ledger.profiles.start(self.index, kind, at, edge)
            },
            |owner| (!owner.admit(&self.identity)).then_some(false),
        );
        started != Some(false)
    }

    #[inline(never)]
    pub fn stop(&self, kind: usize) -> bool {
        sync_at_edge(|| self.identity.kinds, kind, kind);
        let stopped = thread::update(
            #[inline(always)]
            move |ledger, call| {
                let edge = &mut call.edge(ledger);
                ledger.profiles.stop(self.index, kind, edge)
            },
        );
        stopped != Some(false)
    }

    #[inline(never)]
    pub fn switch(&self, from: usize, to: usize, at: Caller) -> bool {
        sync_at_edge(|| self.identity.kinds, from, to);
        let switched = thread::update(
            #[inline(always)]
            move |ledger, call| {
                let edge = &mut call.edge(ledger);
                ledger.profiles.switch(self.index, from, to, at, edge)
            },
        );
        switched != Some(false)
    }

    #[inline(never)]
    pub fn add_flops(&self, kind: usize, flops: u64) {
        self.count(kind, move |timer| timer.flops.add(flops.into()));
    }

    #[inline(never)]
    pub fn add_bytes(&self, kind: usize, bytes: u64) {
        self.count(kind, move |timer| timer.bytes.add(bytes.into()));
    }

    #[inline(always)]
    fn count(&self, kind: usize, add: impl Fn(&KindTimer)) {
        thread::update_or(
            move |ledger, _| ledger.profiles.timer(self.index, kind).map(&add),
            |owner| {
                owner.admit(&self.identity);
                None
            },
        );
    }

    pub fn last(&self, kind: usize) -> Duration {
        let last =
            thread::update(|ledger, _| Some(ledger.profiles.timer(self.index, kind)?.last.get()));
        last.flatten().map_or(Duration::ZERO, clock::duration)
    }

    pub fn is_running(&self, kind: usize) -> bool {
        thread::update(|ledger, _| {
            ledger.profiles.timer(self.index, kind).is_some_and(KindTimer::is_running)
        }) == Some(true)
    }

    pub fn reset(&self, at: Caller) -> Result<(), Error> {
        device::settle();
        let reset = with_registry(|registry| registry.reset_profile(self.index)).unwrap_or(Ok(()));
        reset.map_err(|running| {
            let (profile, kind) = self.names(running);
            Error::ResetWhileRunning { profile, kind, at }
        })
    }

    #[cold]
    pub fn start_error(&self, kind: usize, at: Caller) -> Error {
        let obstacle = thread::ask(|ledger| ledger.profiles.obstacle_to_start(self.index, kind));
        let (profile, kind) = self.names(kind);
        match obstacle.flatten() {
            Some(started_at) => Error::AlreadyRunning { profile, kind, at, started_at },
            None => Error::TooManyOpen { profile, kind, at, limit: MAX_OPEN },
        }
    }

    #[cold]
    pub fn stop_error(&self, kind: usize, at: Caller) -> Error {
        if let Some(running) = self.obstacle_to_stop(kind) {
            let (profile, kind) = self.names(running);
            return Error::TotalInUse { profile, kind, at };
        }
        let is_elsewhere = with_registry(|registry| registry.is_started(self.index, kind));
        let (profile, kind) = self.names(kind);
        match is_elsewhere {
            Some(true) => Error::WrongThread { profile, kind, at },
            _ => Error::NotStarted { profile, kind, at },
        }
    }

    #[cold]
    pub fn switch_error(&self, from: usize, to: usize, at: Caller) -> Error {
        match thread::ask(|ledger| ledger.profiles.can_stop(self.index, from)) {
            Some(true) => self.start_error(to, at),
            _ => self.stop_error(from, at),
        }
    }

    /// If this thread did start the kind, it was TOTAL, and this other kind is in the way.
    fn obstacle_to_stop(&self, kind: usize) -> Option<usize> {
        thread::ask(|ledger| {
            let profile = ledger.profiles.get(self.index)?;
            profile.sheet.running_kind().filter(|_| ledger.profiles.is_started(self.index, kind))
        })?
    }

    fn names(&self, kind: usize) -> (String, &'static str) {
        (self.identity.name.to_string(), self.identity.kinds.label(kind))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        with_registry(|registry| registry.drop_profile(self.index));
        // So that this thread's ranges end now, and its memory is free.
        thread::read_mail();
    }
}

/// `from` and `to` differ only for a switch.
#[inline(always)]
pub fn sync_at_edge<'a>(kinds: impl FnOnce() -> &'a KindTable, from: usize, to: usize) {
    #[cold]
    fn sync(kinds: &KindTable, from: usize, to: usize) {
        device::sync(!(kinds.is_lower_level(from) && kinds.is_lower_level(to)));
    }
    if device::is_syncing() {
        sync(kinds(), from, to);
    }
}
