//! Measuring device time with CUDA events, without making the host wait.
//!
//! A scope on a stream records one event when it opens and another when it closes. The GPU reaches
//! them later, so the pair is queued as *pending*. When a pool has no free pair, [`collect`] reads
//! the times of those that have finished, adds them to their profiles, and frees them for reuse.
//! Before a report, [`settle`] waits for the rest. Each CUDA context has its own pool, of a bounded
//! size.
//!
//! Any call to the driver may wait for another thread's, so none is made under the pools' lock.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::Poll;
use std::time::{Duration, Instant};

use cudarc::driver::CudaContext;

use super::driver::{self, ContextHandle, EventHandle, StreamHandle, beside_captures};
use crate::sys::console::warn_first_time;
use crate::sys::lock::Lock;
use crate::sys::reentry::ReentryGuard;

/// The size of a context's pool. It is several times what a stream can queue before a launch
/// blocks.
const MAX_PAIRS: usize = 4096;
/// Finished pairs are read this many at a time, which spreads the cost of doing so.
const BATCH: usize = 32;
/// How long a report waits for a device on which nothing finishes.
const PATIENCE: Duration = Duration::from_secs(10);

static POOLS: Lock<Pools> = Lock::new(Pools { all: Vec::new(), recorded: 0 });

/// Receives the measured times. Profiles implement it.
pub trait DeviceTimeSink: Debug + Send + Sync {
    /// Called inside the library with no lock held, on any thread, once for each interval.
    fn add_device_time(&self, kind: usize, nanos: u64);
}

struct Pools {
    all: Vec<Pool>,
    /// How many pairs have been recorded so far.
    recorded: u64,
}

/// The events of one CUDA context.
#[derive(Default)]
struct Pool {
    context: ContextHandle,
    /// Keeps the context, and so the events, alive. For a raw stream, the user has promised to do
    /// that.
    owner: Option<Arc<CudaContext>>,
    free: Vec<EventPair>,
    /// How many pairs exist: free, pending, or in an open scope.
    pairs: usize,
    /// The pending pairs, in one queue for each stream, since only a stream's own pairs finish in
    /// order.
    pending: Vec<(StreamHandle, VecDeque<PendingPair>)>,
    /// Set while a thread asks the driver about the heads of the queues. Only that thread may
    /// remove them.
    is_being_read: bool,
}

#[derive(Clone, Copy, Debug)]
struct EventPair([EventHandle; 2]);

#[derive(Clone)]
struct PendingPair {
    interval: DeviceInterval,
    /// Tells the pairs that a report must wait for from those that were recorded after it began.
    number: u64,
    /// Set once a report has waited for this pair in vain, so that later reports do not wait again.
    is_overdue: bool,
}

/// An interval whose first event has been recorded.
#[derive(Clone, Debug)]
pub struct DeviceInterval {
    context: ContextHandle,
    stream: StreamHandle,
    pair: EventPair,
    profile: Arc<dyn DeviceTimeSink>,
    kind: usize,
}

impl DeviceInterval {
    /// # Safety
    /// The stream lives until [`end`](Self::end). Without an `owner`, its context lives as long as
    /// any report may be taken.
    pub unsafe fn begin(
        stream: StreamHandle,
        owner: Option<&Arc<CudaContext>>,
        profile: Arc<dyn DeviceTimeSink>,
        kind: usize,
    ) -> Option<Self> {
        let _reentry_guard = ReentryGuard::enter()?;
        let context = match owner {
            Some(owner) => ContextHandle(owner.cu_ctx() as usize),
            // SAFETY: the caller vouches for the stream.
            None => unsafe { stream.context() }?,
        };
        context.enter(|| {
            let pair = take_pair(context, owner)?;
            // SAFETY: the caller vouches for the stream, and the pair is from its context.
            if unsafe { stream.record(pair.0[0]) }.is_none() {
                POOLS.lock().of(context).free.push(pair);
                return None;
            }
            Some(Self { context, stream, pair, profile, kind })
        })
    }

    /// Records the second event, and queues the pair to be read later.
    pub fn end(self) {
        let Some(_reentry_guard) = ReentryGuard::enter() else { return };
        let Self { context, stream, pair, .. } = self;
        // SAFETY: `begin` was promised that the stream still lives.
        let recorded = context.enter(|| unsafe { stream.record(pair.0[1]) });
        let mut pools = POOLS.lock();
        pools.recorded += 1;
        let pending = PendingPair { interval: self, number: pools.recorded, is_overdue: false };
        let pool = pools.of(context);
        match (recorded, pool.pending.iter_mut().find(|(known, _)| *known == stream)) {
            (None, _) => pool.free.push(pair),
            (_, Some((_, queue))) => queue.push_back(pending),
            (_, None) => pool.pending.push((stream, [pending].into())),
        }
    }
}

impl Pools {
    /// The context's pool, which is made if there is none.
    fn of(&mut self, context: ContextHandle) -> &mut Pool {
        let at = self.all.iter().position(|pool| pool.context == context).unwrap_or_else(|| {
            self.all.push(Pool { context, ..Pool::default() });
            self.all.len() - 1
        });
        &mut self.all[at]
    }

    /// Copies the first pairs of each of the context's queues, for the caller to ask the driver about.
    /// `None` if there are none, or if another thread is doing that.
    fn claim_heads(&mut self, context: ContextHandle) -> Option<Vec<Vec<PendingPair>>> {
        let pool = self.all.iter_mut().find(|pool| pool.context == context)?;
        (!pool.pending.is_empty() && !std::mem::replace(&mut pool.is_being_read, true)).then(|| {
            let head = |queue: &VecDeque<_>| queue.iter().take(BATCH).cloned().collect();
            pool.pending.iter().map(|(_, queue)| head(queue)).collect()
        })
    }
}

/// Takes a free pair, or creates one if the pool has room. The context must be current.
fn take_pair(context: ContextHandle, owner: Option<&Arc<CudaContext>>) -> Option<EventPair> {
    static SETTLES_AT_EXIT: AtomicBool = AtomicBool::new(false);
    let mut pools = POOLS.lock();
    let mut pool = pools.of(context);
    if pool.free.is_empty() && pool.pairs >= BATCH {
        drop(pools);
        collect(context);
        pools = POOLS.lock();
        pool = pools.of(context);
    }
    pool.owner = pool.owner.take().or_else(|| owner.cloned());
    if let Some(pair) = pool.free.pop() {
        return Some(pair);
    }
    let has_room = pool.pairs < MAX_PAIRS;
    pool.pairs += usize::from(has_room);
    drop(pools);
    if !has_room {
        warn_first_time!("the GPU is {MAX_PAIRS} scopes behind, so some have no device time");
        return None;
    }
    if !SETTLES_AT_EXIT.swap(true, Relaxed) {
        // Exit handlers run in reverse order, so this one runs before the driver shuts down.
        crate::sys::exit::at_exit(settle_at_exit);
    }
    let pair = EventHandle::new().and_then(|start| Some(EventPair([start, EventHandle::new()?])));
    if pair.is_none() {
        POOLS.lock().of(context).pairs -= 1;
    }
    pair
}

/// Hands over the times of up to a batch of finished pairs on each stream, and frees those pairs.
/// Returns whether there were any.
fn collect(context: ContextHandle) -> bool {
    let Some(heads) = POOLS.lock().claim_heads(context) else { return false };
    let is_done = |PendingPair { interval, .. }: &&PendingPair| {
        let EventPair([start, end]) = interval.pair;
        // SAFETY: the context lives as long as the pool, which stays while it has pending pairs.
        let elapsed = unsafe { start.until(end) };
        if let Some(Poll::Ready(nanos)) = elapsed {
            interval.profile.add_device_time(interval.kind, nanos);
        }
        elapsed != Some(Poll::Pending)
    };
    let count_done =
        || Some(heads.iter().map(|head| head.iter().take_while(is_done).count()).collect());
    // A context that cannot be entered will never give their times.
    let done: Vec<usize> = context
        .enter(|| beside_captures(count_done))
        .unwrap_or_else(|| heads.iter().map(Vec::len).collect());

    let mut pools = POOLS.lock();
    let pool = pools.of(context);
    for ((_, queue), &done) in pool.pending.iter_mut().zip(&done) {
        pool.free.extend(queue.drain(..done).map(|pending| pending.interval.pair));
    }
    pool.pending.retain(|(_, queue)| !queue.is_empty());
    pool.is_being_read = false;
    done.iter().any(|&done| done > 0)
}

impl Pool {
    /// Whether only this pool still keeps the context alive, and with it perhaps a device's memory.
    fn is_unused(&self) -> bool {
        self.free.len() == self.pairs
            && self.owner.as_ref().is_some_and(|owner| Arc::strong_count(owner) == 1)
    }

    /// cudarc makes a context current in order to drop it, so that happens inside the context.
    fn release(self) {
        let Self { context, owner, free, .. } = self;
        context.enter(|| {
            // SAFETY: `owner` still keeps the context alive, and the pool goes away.
            free.into_iter().flat_map(|pair| pair.0).for_each(|event| unsafe { event.destroy() });
            drop(owner);
            Some(())
        });
    }
}

/// Waits for the device time of all scopes that have ended, for as long as the device makes
/// progress. It does nothing under the re-entry guard, so call it before taking that.
pub fn settle() {
    let Some(_reentry_guard) = driver::is_in_use().then(ReentryGuard::enter).flatten() else {
        return;
    };
    // Scopes that end from now on are not waited for.
    let last = POOLS.lock().recorded;
    let (mut outstanding, mut deadline) = (usize::MAX, Instant::now() + PATIENCE);
    loop {
        let contexts: Vec<_> = POOLS.lock().all.iter().map(|pool| pool.context).collect();
        let busy_contexts = contexts.into_iter().filter(|&context| collect(context)).count();
        let unused: Vec<_> = POOLS.lock().all.extract_if(.., |pool| pool.is_unused()).collect();
        unused.into_iter().for_each(Pool::release);

        let mut pools = POOLS.lock();
        let pending =
            pools.all.iter_mut().flat_map(|pool| &mut pool.pending).flat_map(|(_, queue)| queue);
        let (overdue, awaited): (Vec<_>, Vec<_>) = pending
            .filter(|pending| pending.number <= last)
            .partition(|pending| pending.is_overdue);
        let left = overdue.len() + awaited.len();
        let has_moved = left < outstanding;
        if has_moved {
            (outstanding, deadline) = (left, Instant::now() + PATIENCE);
        }
        // Overdue pairs are not waited for, but those that have finished are all taken.
        if left == 0 || (awaited.is_empty() && !has_moved) || Instant::now() > deadline {
            return awaited.into_iter().for_each(|pending| pending.is_overdue = true);
        }
        drop(pools);
        if busy_contexts == 0 {
            std::thread::sleep(Duration::from_micros(100));
        }
    }
}

extern "C" fn settle_at_exit() {
    settle();
}
