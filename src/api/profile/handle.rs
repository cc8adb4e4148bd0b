//! What the clones of a profile share, and its calls other than starts and stops.

use std::sync::Arc;
use std::time::Duration;

use crate::account::{
    Account, Action, CallSite, Caller, KindTable, KindTimer, OpenTimerId, ProfileInfo, Refusal,
};
use crate::api::error::Error;
use crate::report::{MAX_OPEN, Stats};
use crate::sys::clock;
use crate::threads::{self, update, with_owner, with_registry};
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

    /// Why an action did nothing. `None` if it was not refused, but ignored.
    pub fn refusal(action: Action) -> Option<Refusal> {
        with_owner(|owner| owner.restructure(|account| account.profiles.refusal(action)))?
    }

    /// The result of an action that did nothing. It is compiled in the caller's crate, whose loops would
    /// otherwise load its address from a table.
    #[cold]
    #[inline]
    pub fn explain(&self, action: Action, at: Caller) -> Result<(), Error> {
        Self::refusal(action).map_or(Ok(()), |refusal| Err(self.error(refusal, at)))
    }

    pub fn error(&self, refusal: Refusal, at: Caller) -> Error {
        let (profile, label) = (self.info.name.to_string(), |kind| self.info.kinds.label(kind));
        let is_elsewhere = |kind| {
            with_registry(|registry| registry.is_open(|_| self.timer_id(kind))) == Some(true)
        };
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
        let add =
            |account: &Account| account.profiles.get(self.index())?.timers.get(kind).map(&add);
        update(add, |owner| owner.adopt(Some(&self.info), |account| add(account)));
    }

    #[inline]
    pub fn last(id: OpenTimerId) -> Duration {
        let last = update(|account| Some(account.profiles.last(id.profile(), id.kind())), |_| None);
        last.flatten().map_or(Duration::ZERO, clock::duration)
    }

    #[inline]
    pub fn is_running(id: OpenTimerId) -> bool {
        update(|account| Some(account.profiles.is_running(id.profile(), id.kind())), |_| None)
            == Some(true)
    }

    pub fn stats(&self, kind: usize) -> Stats {
        device::settle();
        let ProfileInfo { index, name, kinds, .. } = &*self.info;
        let stats = with_registry(|registry| {
            registry.profile_tree(*index, Some(kind)).kind(name, kinds.label(kind))
        });
        stats.flatten().unwrap_or_default()
    }

    pub fn kinds(&self) -> Vec<(&'static str, Stats)> {
        device::settle();
        let tree = with_registry(|registry| registry.profile_tree(self.index(), None));
        let (name, kinds) = (&self.info.name, self.info.kinds);
        let labels = [kinds.total()].into_iter().chain(0..kinds.total()).map(|it| kinds.label(it));
        let found = labels.filter_map(|label| Some((label, tree.as_ref()?.kind(name, label)?)));
        found.filter(|(_, stats)| !stats.is_empty()).collect()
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
