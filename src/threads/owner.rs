//! The owning thread's side of its record, which the slow path works on.
//!
//! A thread gets its [`Owner`] at its first call. The owner acts on other threads' requests, passes
//! ranges on to the tools, decides whether the fast path is open, and hands the account to the
//! registry when the thread exits.

use std::cell::{Cell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::record::{Record, Request};
use super::registry::Registry;
use crate::account::{Account, Action, Audience, Change, Edge, LongInterval, ProfileInfo};
use crate::sys::reentry::{FastPath, Flags, HEARD, ReentryGuard};
use crate::sys::thread_exit::ThreadExit;
use crate::sys::{clock, exit};
use crate::tools::RangeStack;

thread_local! {
    /// Points into `STORAGE`, or is null. None of these has a destructor, so they can be reached at any time.
    static OWNER: Cell<*mut Owner> = const { Cell::new(ptr::null_mut()) };
    static STORAGE: ManuallyDrop<UnsafeCell<Option<Owner>>> = const { ManuallyDrop::new(UnsafeCell::new(None)) };
    static HAS_LEFT: Cell<bool> = const { Cell::new(false) };
}

static EXIT: ThreadExit = ThreadExit::new(leave);

/// Stops this thread's timers for the last time, since it or the process is exiting.
pub fn leave() {
    if !OWNER.get().is_null() {
        HAS_LEFT.set(true);
        // SAFETY: it is dropped once, and a call that this one has interrupted never goes on.
        unsafe { OWNER.replace(ptr::null_mut()).drop_in_place() };
    }
}

/// Enters the library, acts on waiting requests, and runs `act`. It gives `None` if this thread is
/// in the library already, or has been through [`leave`].
#[inline(always)]
pub fn with_owner<R>(act: impl FnOnce(&mut Owner) -> R) -> Option<R> {
    let mut reentry_guard = ReentryGuard::enter()?;
    let address = Some(OWNER.get()).filter(|owner| !owner.is_null()).or_else(Owner::install)?;
    // SAFETY: it is cleared before the owner goes, and a thread is inside the library only once.
    let owner = unsafe { &mut *address };
    if owner.record.account.needs_attention() {
        owner.restructure(|_| ());
    }
    let result = act(owner);
    if !owner.long_intervals.is_empty() {
        Registry::lock().add_long_intervals(&mut owner.long_intervals);
    }
    reentry_guard.fast_path_afterwards = owner.fast_path(address);
    Some(result)
}

/// Runs `act` as the fast path would, if nothing but its listener keeps this thread from that.
#[inline(always)]
pub(super) fn with_listener<R>(
    act: impl FnOnce(&Account, &mut RangeStack) -> Option<R>,
) -> Option<R> {
    FastPath::of_this_thread().if_heard(
        #[inline(always)]
        |owner| {
            let owner = owner.cast::<Owner>();
            // SAFETY: only an owner is heard, and a thread is inside the library only once.
            let (record, range_stack) = unsafe { (&(*owner).record, &mut (*owner).range_stack) };
            let account = &record.account;
            (!account.needs_attention()).then_some(())?;
            // SAFETY: as in `Owner::update`.
            unsafe {
                account.update(
                    #[inline(always)]
                    |account| act(account, range_stack),
                )
            }
        },
    )
}

/// Acts on other threads' requests now, if this one has a record.
pub fn attend() {
    if !OWNER.get().is_null() {
        with_owner(|_| ());
    }
}

/// The right to write a record. It stays on its thread, is used only inside the library, and winds
/// the record up when the thread exits.
#[repr(C)]
pub struct Owner {
    flags: Flags,
    record: Arc<Record>,
    range_stack: RangeStack,
    /// Those that the present call has ended.
    long_intervals: Vec<LongInterval>,
    /// False if the clock is not the CPU's counter, or the settings forbid it.
    allows_fast_path: bool,
    /// The counter has jumped back, which only the slow path makes up for.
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
        // SAFETY: nothing else refers to the storage, since `OWNER` is null.
        OWNER.set(
            STORAGE
                .with(|storage| ptr::from_mut(unsafe { &mut *storage.get() }.insert(Self::new()))),
        );
        Some(OWNER.get())
    }

    fn new() -> Self {
        static IS_HOOKED: AtomicBool = AtomicBool::new(false);
        let range_stack = RangeStack::new();
        // Tools must hear of each range's end, before their own exit handlers run.
        if range_stack.is_active() && !IS_HOOKED.swap(true, Relaxed) {
            exit::at_exit(leave_at_exit);
        }
        // Calibrating takes too long for the registry's lock.
        clock::now();
        super::forks::watch();
        let record = Registry::lock().add_thread();
        record.scheduling.begin();
        Self {
            flags: [0.into(), HEARD.into()],
            record,
            range_stack,
            long_intervals: Vec::new(),
            allows_fast_path: false,
            has_jumped: false,
            is_leaving: false,
        }
    }

    #[inline]
    fn fast_path(&self, address: *mut Self) -> FastPath {
        if !self.allows_fast_path || self.has_jumped {
            return FastPath::none();
        }
        // SAFETY: both begin with their flags, and `drop` closes the fast path.
        unsafe {
            match self.range_stack.is_active() {
                true => FastPath::to(address),
                false => FastPath::to(Arc::as_ptr(&self.record)),
            }
        }
    }

    /// Runs `operation` as the fast path would: without a lock, while readers may be looking.
    #[inline]
    pub fn update<R>(&mut self, operation: impl FnOnce(&Account) -> R) -> R {
        // SAFETY: `&mut self` and being inside the library rule out any other use by this thread.
        unsafe { self.record.account.update(operation) }
    }

    /// The same at a reading of the clock, and with the tools listening.
    #[inline(always)]
    pub(super) fn edge<R>(&mut self, apply: impl FnOnce(&Account, &mut Edge<'_>) -> R) -> R {
        let Self { record, range_stack, long_intervals, has_jumped, .. } = self;
        let audience =
            Audience { listener: range_stack.as_listener(), long_intervals: Some(long_intervals) };
        // SAFETY: as in `update`.
        unsafe {
            record.account.update(
                #[inline(always)]
                |account| {
                    let mut edge = account.slow_edge(clock::now(), audience);
                    *has_jumped = account.has_jumped();
                    apply(account, &mut edge)
                },
            )
        }
    }

    /// Follows an [`edge`](Self::edge) that gave up, with readers locked out. Learning takes time
    /// that belongs in no interval, so what `opens` one gets a new reading of the clock, and what
    /// closes one keeps the old.
    pub(super) fn learn<R>(
        &mut self,
        opens: bool,
        learn: impl FnOnce(&mut Account, &mut Edge<'_>) -> R,
    ) -> R {
        self.restructure_with_audience(|account, audience| {
            let now = if opens { account.present(clock::now()) } else { account.latest() };
            account.with_edge(now, audience, learn)
        })
    }

    /// Acts on the requests, then runs `change` with readers locked out.
    pub fn restructure<R>(&mut self, change: impl FnOnce(&mut Account) -> R) -> R {
        self.restructure_with_audience(|account, _| change(account))
    }

    #[cold]
    fn restructure_with_audience<R>(
        &mut self,
        change: impl FnOnce(&mut Account, Audience<'_>) -> R,
    ) -> R {
        let Self {
            record,
            range_stack,
            long_intervals,
            allows_fast_path,
            has_jumped,
            is_leaving,
            ..
        } = self;
        // SAFETY: as in `update`.
        unsafe {
            record.account.restructure(|account, requests| {
                if !requests.is_empty() {
                    keep_snapshots_whole(requests, account, *is_leaving);
                    act_on(requests, record.place(), account, range_stack, allows_fast_path);
                }
                let listener = range_stack.as_listener();
                let result =
                    change(account, Audience { listener, long_intervals: Some(long_intervals) });
                *has_jumped = account.has_jumped();
                result
            })
        }
    }

    /// Gives the profile its timers on this thread if it has none, and then runs `change`. Both
    /// happen in one step, since a request could retire a dropped profile in between.
    pub fn adopt<R>(
        &mut self,
        profile: Option<&Arc<ProfileInfo>>,
        change: impl FnOnce(&mut Account) -> R,
    ) -> R {
        let (adopted, result) = self.restructure(|account| {
            (profile.filter(|profile| account.profiles.adopt(profile)), change(account))
        });
        // A worker may enter a profile that was dropped before it became a user, and so gets no request.
        if let Some(profile) = adopted
            && !Registry::lock().add_user(profile.index, &self.record)
        {
            self.restructure(|account| account.apply(Change::DropProfile(profile.index), 0, None));
        }
        result
    }

    /// Adopts the profile that the action names, if this thread has yet to. For an ambient scope it
    /// is the default one, since another thread may drop the current profile at any moment.
    pub(super) fn adopt_profile_of(&mut self, action: Action) {
        if self.update(|account| account.profiles.has_adopted(action)) {
            return;
        }
        if let Some(kinds) = action.ambient_kinds() {
            let default = Registry::lock().default_profile(kinds);
            self.adopt(Some(&default), |account| account.profiles.set_default(&default));
        } else {
            let profile = Registry::lock().info(action.timer_id.profile());
            self.adopt(profile.as_ref(), |_| ());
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
                    range_stack.restart_trace(account.time_at(reading));
                }
            }
            Request::Snapshot(_) => {}
            Request::Settings(settings) => {
                account.regions.skip_crates(&settings.skipped);
                range_stack.set_trace(settings.trace, place);
                *allows_fast_path = clock::is_counter() && !settings.is_slow;
            }
        }
    }
}

extern "C" fn leave_at_exit() {
    leave();
}

impl Drop for Owner {
    fn drop(&mut self) {
        // The thread is in the library already if a signal handler has called `exit`. The record then stays as it is.
        let Some(mut reentry_guard) = ReentryGuard::enter() else {
            self.record.account.give_up();
            return std::mem::forget(self.record.clone());
        };
        (reentry_guard.fast_path_afterwards, self.is_leaving) = (FastPath::none(), true);
        let (reading, scheduling) = (clock::now(), self.record.scheduling.read());
        // Under the registry's lock, a report sees this thread's figures exactly once.
        let mut registry = Registry::lock();
        let account = self.restructure(|account| std::mem::replace(account, Account::new(reading)));
        let now = registry.retire_thread(&self.record, account, reading, scheduling);
        drop(registry);
        self.range_stack.close_all(now);
    }
}
