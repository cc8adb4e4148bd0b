//! What the clones of a profile share, and the slow path of its calls, which names any misuse.

use std::sync::Arc;
use std::time::Duration;

use crate::account::{
    Action, CallSite, Caller, KindTable, KindTimer, OpenTimerId, ProfileInfo, Profiles, Refusal,
    Verb,
};
use crate::api::error::Error;
use crate::report::{MAX_OPEN, Stats};
use crate::sys::clock;
use crate::sys::reentry::FastPath;
use crate::threads::{self, current, with_owner, with_registry};
use crate::tools::device;

#[derive(Debug)]
pub struct Handle {
    pub info: Arc<ProfileInfo>,
}

impl Handle {
    /// `None` inside the library, where a profile cannot be registered.
    pub fn new(name: &str, kinds: &'static KindTable, is_global: bool) -> Option<Arc<Self>> {
        with_registry(|registry| {
            Arc::new(Self { info: registry.add_profile(name.into(), kinds, is_global) })
        })
    }

    pub fn index(&self) -> usize {
        self.info.index
    }

    pub fn timer_id(&self, kind: usize) -> OpenTimerId {
        OpenTimerId::of_profile(self.index()).with_kind(kind)
    }

    #[inline(never)]
    pub fn start(&self, kind: usize, at: Caller) -> Result<(), Error> {
        self.try_start(kind, at.into()).map_err(|refusal| self.error(refusal, at))
    }

    #[inline(never)]
    pub fn stop(&self, kind: usize, at: Caller) -> Result<(), Error> {
        self.try_stop(kind).map_err(|refusal| self.error(refusal, at))
    }

    #[inline(never)]
    pub fn switch(&self, from: usize, to: usize, at: Caller) -> Result<(), Error> {
        self.try_switch(from, to, at.into()).map_err(|refusal| self.error(refusal, at))
    }

    #[inline(always)]
    pub fn try_start(&self, kind: usize, at: CallSite) -> Result<(), Refusal> {
        self.follow(
            Action::new(Verb::Start, self.timer_id(kind)),
            [kind; 2],
            Some(&self.info),
            Some(at),
        )
    }

    #[inline(always)]
    pub fn try_stop(&self, kind: usize) -> Result<(), Refusal> {
        self.follow(Action::new(Verb::Close, self.timer_id(kind)), [kind; 2], None, None)
    }

    #[inline(always)]
    pub fn try_switch(&self, from: usize, to: usize, at: CallSite) -> Result<(), Refusal> {
        self.follow(Action::switch(self.timer_id(from), to), [from, to], None, Some(at))
    }

    #[inline(always)]
    fn follow(
        &self,
        action: Action,
        [from, to]: [usize; 2],
        adopt: Option<&Arc<ProfileInfo>>,
        at: Option<CallSite>,
    ) -> Result<(), Refusal> {
        sync_at_edge(|| self.info.kinds, from, to);
        let followed = with_owner(
            #[inline(always)]
            |owner| owner.follow(action, at, adopt),
        );
        followed.transpose().map(drop).map_err(|refusal| *refusal)
    }

    #[cold]
    pub fn error(&self, refusal: Refusal, at: Caller) -> Error {
        let (profile, label) = (self.info.name.to_string(), |kind| self.info.kinds.label(kind));
        let is_elsewhere =
            |kind| with_registry(|registry| registry.is_open(self.timer_id(kind))) == Some(true);
        match refusal {
            Refusal::AlreadyRunning(kind, started_at) => Error::AlreadyRunning {
                profile,
                kind: label(kind),
                at,
                started_at: started_at.and_then(CallSite::caller).unwrap_or(at),
            },
            Refusal::NotStarted(kind) if is_elsewhere(kind) => {
                Error::WrongThread { profile, kind: label(kind), at }
            }
            Refusal::NotStarted(kind) | Refusal::NoProfile(kind) => {
                Error::NotStarted { profile, kind: label(kind), at }
            }
            Refusal::TotalInUse(kind) => Error::TotalInUse { profile, kind: label(kind), at },
            Refusal::TooManyOpen(kind) => {
                Error::TooManyOpen { profile, kind: label(kind), at, limit: MAX_OPEN }
            }
        }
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
    pub fn count(&self, kind: usize, add: impl Fn(&KindTimer)) {
        let add = |profiles: &Profiles| profiles.get(self.index())?.timers.get(kind).map(&add);
        if self.ask(add).is_none() {
            with_owner(|owner| owner.adopt(&self.info));
            self.ask(add);
        }
    }

    /// Runs `look` on this thread's profiles.
    #[inline(always)]
    fn ask<R>(&self, look: impl Fn(&Profiles) -> Option<R>) -> Option<R> {
        let answer =
            current::update(FastPath::of_this_thread(), |account| Some(look(&account.profiles)));
        answer.or_else(|| with_owner(|owner| owner.update(|account| look(&account.profiles))))?
    }

    #[inline]
    pub fn last(&self, kind: usize) -> Duration {
        self.ask(|profiles| profiles.last(self.index(), kind))
            .map_or(Duration::ZERO, clock::duration)
    }

    #[inline]
    pub fn is_running(&self, kind: usize) -> bool {
        self.ask(|profiles| Some(profiles.is_running(self.index(), kind))) == Some(true)
    }

    pub fn stats(&self, kind: usize) -> Stats {
        device::settle();
        let ProfileInfo { index, name, kinds, .. } = &*self.info;
        let stats = with_registry(|registry| {
            registry.profile_tree(*index, Some(kind)).kind(name, kinds.label(kind))
        });
        stats.flatten().unwrap_or_default()
    }

    pub fn reset(&self, at: Caller) -> Result<(), Error> {
        device::settle();
        let reset =
            with_registry(|registry| registry.reset_profile(self.index())).unwrap_or(Ok(()));
        reset.map_err(|running| {
            let (profile, kind) = (self.info.name.to_string(), self.info.kinds.label(running));
            Error::ResetWhileRunning { profile, kind, at }
        })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        with_registry(|registry| registry.drop_profile(self.index()));
        // So that this thread's ranges end now, and its memory is free.
        threads::attend();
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
