//! The slow way to this thread's account: at first use, for anything new, while other threads
//! want something, and always while a tool listens.

use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::record::{Record, Request};
use super::registry::Registry;
use crate::account::{
    Account, Action, CallSite, Change, Edge, KindTable, OpenTimerId, ProfileInfo, Refusal,
};
use crate::sys::reentry::{FastPath, ReentryGuard};
use crate::sys::thread_exit::ThreadExit;
use crate::sys::{clock, exit};
use crate::tools::RangeStack;

thread_local! {
    /// Into `KEEPER`. None of these has a destructor, so they can be reached at any time.
    static OWNER: Cell<*mut Owner> = const { Cell::new(ptr::null_mut()) };
    static KEEPER: ManuallyDrop<UnsafeCell<Option<Owner>>> = const { ManuallyDrop::new(UnsafeCell::new(None)) };
    static HAS_LEFT: Cell<bool> = const { Cell::new(false) };
}

static EXIT: ThreadExit = ThreadExit::new(leave);

/// Stops this thread's timers for good, since it or the process is exiting.
pub fn leave() {
    if !OWNER.get().is_null() {
        HAS_LEFT.set(true);
        // SAFETY: it is dropped once, and a call that this one has interrupted never goes on.
        unsafe { OWNER.replace(ptr::null_mut()).drop_in_place() };
    }
}

/// `None` if this thread is inside the library already, or the library has left it at its exit.
#[inline(always)]
pub fn with_owner<R>(act: impl FnOnce(&mut Owner) -> R) -> Option<R> {
    let mut reentry_guard = ReentryGuard::enter()?;
    let owner = Some(OWNER.get()).filter(|owner| !owner.is_null()).or_else(Owner::install)?;
    // SAFETY: it is cleared before the owner goes, and a thread is inside the library only once.
    let owner = unsafe { &mut *owner };
    if owner.record.account.needs_attention() {
        owner.restructure(|_| ());
    }
    let result = act(owner);
    reentry_guard.fast_path_afterwards = owner.fast_path();
    Some(result)
}

/// Acts on other threads' requests now, if this one has a record.
pub fn attend() {
    if !OWNER.get().is_null() {
        with_owner(|_| ());
    }
}

/// The right to write a record. It stays on its thread, is used only inside the library, and winds
/// the record up when the thread exits.
pub struct Owner {
    record: Arc<Record>,
    range_stack: RangeStack,
    /// The hot path reads only the counter, and waits for no device.
    allows_fast_path: bool,
    /// Nor does it make up for a jump of the counter.
    has_jumped: bool,
    is_leaving: bool,
}

impl Owner {
    #[cold]
    fn install() -> Option<*mut Self> {
        if HAS_LEFT.get() {
            return None;
        }
        EXIT.arm();
        // SAFETY: nothing else refers to the keeper, since `OWNER` is null.
        OWNER.set(
            KEEPER.with(|keeper| ptr::from_mut(unsafe { &mut *keeper.get() }.insert(Self::new()))),
        );
        Some(OWNER.get())
    }

    fn new() -> Self {
        static IS_HOOKED: AtomicBool = AtomicBool::new(false);
        let range_stack = RangeStack::new();
        // Tools must hear of each range's end, before their own exit handlers run.
        if range_stack.is_active() && !IS_HOOKED.swap(true, Relaxed) {
            exit::stay_loaded();
            exit::at_exit::<Self>();
        }
        // Calibrating takes too long for the registry's lock.
        clock::now();
        super::forks::watch();
        let record = Registry::lock().add_thread();
        Self { record, range_stack, allows_fast_path: false, has_jumped: false, is_leaving: false }
    }

    #[inline]
    fn fast_path(&self) -> FastPath {
        if !self.allows_fast_path || self.has_jumped || self.range_stack.is_active() {
            return FastPath::none();
        }
        // SAFETY: a record begins with its sequence lock, and `drop` takes the shortcut away.
        unsafe { FastPath::to(&*self.record) }
    }

    /// Runs what the hot path would have, for no reading of the clock.
    #[inline]
    pub fn update<R>(&mut self, operation: impl FnOnce(&Account) -> R) -> R {
        // SAFETY: `&mut self` and being inside the library rule out any other use by this thread.
        unsafe { self.record.account.update(operation) }
    }

    /// Runs what the hot path would have, and if that lacks anything, `learn` in its place. What
    /// `opens` gets a new reading, so that neither kind of edge times the learning.
    #[inline(always)]
    pub fn edge<R>(
        &mut self,
        opens: bool,
        known: impl FnOnce(&Account, &mut Edge<'_>) -> Option<R>,
        learn: impl FnOnce(&mut Account, &mut Edge<'_>) -> R,
    ) -> R {
        let Self { record, range_stack, has_jumped, .. } = self;
        // SAFETY: as in `update`.
        let done = unsafe {
            record.account.update(
                #[inline(always)]
                |account| {
                    let now = account.time.advance_to_present(clock::now());
                    *has_jumped = account.time.has_jumped();
                    known(account, &mut account.edge(now, range_stack.as_listener()))
                },
            )
        };
        done.unwrap_or_else(|| {
            self.restructure_with_ranges(|account, range_stack| {
                let time = &account.time;
                let now =
                    if opens { time.advance_to_present(clock::now()) } else { time.latest.get() };
                account.with_edge(now, range_stack.as_listener(), learn)
            })
        })
    }

    /// Acts on the requests, then runs `change` with readers locked out.
    pub fn restructure<R>(&mut self, change: impl FnOnce(&mut Account) -> R) -> R {
        self.restructure_with_ranges(|account, _| change(account))
    }

    #[cold]
    fn restructure_with_ranges<R>(
        &mut self,
        change: impl FnOnce(&mut Account, &mut RangeStack) -> R,
    ) -> R {
        let Self { record, range_stack, allows_fast_path, has_jumped, is_leaving } = self;
        // SAFETY: as in `update`.
        unsafe {
            record.account.restructure(|account, requests| {
                if !requests.is_empty() {
                    keep_snapshots_whole(requests, account, *is_leaving);
                    act_on(requests, record.place(), account, range_stack, allows_fast_path);
                }
                let result = change(account, range_stack);
                *has_jumped = account.time.has_jumped();
                result
            })
        }
    }

    /// Takes a step of the kinds' machine. `profile` is needed by what opens in one. The box
    /// lets the result travel in registers.
    #[inline(always)]
    pub fn follow(
        &mut self,
        action: Action,
        at: Option<CallSite>,
        profile: Option<&Arc<ProfileInfo>>,
    ) -> Result<OpenTimerId, Box<Refusal>> {
        let mut adopted = None;
        let followed = self.edge(
            action.opens(),
            #[inline(always)]
            |account, edge| account.profiles.follow_any(action, at, edge).map(Ok),
            |account, edge| {
                adopted = profile.filter(|profile| account.profiles.adopt(profile));
                account.profiles.learn_and_follow(action, at, edge).map_err(Box::new)
            },
        );
        adopted.into_iter().for_each(|profile| self.become_user(profile));
        followed
    }

    /// Gives [`OpenTimerId::NONE`] past the limit of open timers.
    pub fn change_context(
        &mut self,
        action: Action,
        profile: Option<&Arc<ProfileInfo>>,
    ) -> OpenTimerId {
        let changed =
            self.update(|account| account.profiles.change_context(action)).or_else(|| {
                // In one step, or a request could retire the profile in between.
                let (adopted, timer_id) = self.restructure(|account| {
                    let adopted = profile.filter(|profile| account.profiles.adopt(profile));
                    (adopted, account.profiles.learn_and_change_context(action))
                });
                adopted.into_iter().for_each(|profile| self.become_user(profile));
                timer_id
            });
        changed.unwrap_or(OpenTimerId::NONE)
    }

    /// Sees that the profile has its timers here.
    pub fn adopt(&mut self, profile: &Arc<ProfileInfo>) {
        if self.restructure(|account| account.profiles.adopt(profile)) {
            self.become_user(profile);
        }
    }

    /// The same for the profile that [`crate::scope`] charges if none is open.
    pub fn adopt_default(&mut self, kinds: &'static KindTable) {
        let default = Registry::lock().default_profile(kinds);
        self.adopt(&default);
        self.restructure(|account| account.profiles.set_default(&default));
    }

    fn become_user(&mut self, profile: &ProfileInfo) {
        // A worker may enter a profile that has been dropped, and will hear of that from nobody.
        if !Registry::lock().add_user(profile.index, &self.record) {
            self.restructure(|account| account.apply(Change::DropProfile(profile.index), 0, None));
        }
    }
}

/// Saves, for a reader who is copying the call tree, the nodes that this thread is about to change.
fn keep_snapshots_whole(requests: &mut [Request], account: &Account, is_leaving: bool) {
    let is_reset = |request: &Request| matches!(request, Request::Change(Change::Reset, _));
    let loses_nodes = is_leaving || requests.iter().any(is_reset);
    for request in requests {
        if let Request::Snapshot(snapshot) = request {
            snapshot.before_edge(&account.regions);
            if loses_nodes {
                snapshot.add(snapshot.next_batch(&account.regions, usize::MAX));
            }
        }
    }
}

fn act_on(
    requests: &mut Vec<Request>,
    place: u32,
    account: &mut Account,
    range_stack: &mut RangeStack,
    allows_fast_path: &mut bool,
) {
    for request in requests.extract_if(.., |request| !matches!(request, Request::Snapshot(_))) {
        match request {
            Request::Change(change, reading) => {
                account.apply(change, reading, range_stack.as_listener());
                if change == Change::Reset {
                    range_stack.restart_trace(account.time.at(reading));
                }
            }
            Request::Snapshot(_) => {}
            Request::Settings(settings) => {
                account.regions.skip_crates(&settings.skipped);
                range_stack.set_trace(settings.trace, place);
                *allows_fast_path = clock::is_counter() && !settings.syncs;
            }
        }
    }
}

impl exit::Hook for Owner {
    fn on_exit(_: Option<u8>) {
        leave();
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // Inside already if a signal handler has called `exit`. The record then stays as it is.
        let Some(mut reentry_guard) = ReentryGuard::enter() else {
            self.record.account.give_up();
            return std::mem::forget(self.record.clone());
        };
        (reentry_guard.fast_path_afterwards, self.is_leaving) = (FastPath::none(), true);
        let reading = clock::now();
        // Under the registry's lock, a report sees this thread's figures exactly once.
        let mut registry = Registry::lock();
        let account = self.restructure(|account| std::mem::replace(account, Account::new(reading)));
        let now = registry.retire_thread(&self.record, account, reading);
        drop(registry);
        self.range_stack.close_all(now);
    }
}
