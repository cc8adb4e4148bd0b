//! Pairs of CUDA events, from a bounded pool, on their way to becoming device time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use cudarc::driver::CudaContext;

use super::driver::{Context, Elapsed, Event, Stream, beside_captures};
use crate::account::Identity;
use crate::report::Stats;
use crate::sys::console::warn_once;
use crate::sys::lock::{Guard, Lock, Once};
use crate::threads::Registry;

/// For each context. It is several times what a stream queues before a launch blocks.
const MAX_PAIRS: usize = 4096;
/// Finished pairs are read this many at a time, which spreads the cost of doing so.
const BATCH: usize = 32;
/// How long a report waits for a device on which nothing finishes.
const PATIENCE: Duration = Duration::from_secs(10);

static POOLS: Lock<Pools> = Lock::new(Pools { all: Vec::new(), recorded: 0 });
/// The process that made them, if any has. A forked child must not touch its parent's driver.
static PROCESS: AtomicU32 = AtomicU32::new(0);

struct Pools {
    all: Vec<Pool>,
    /// Pairs so far, which numbers them.
    recorded: u64,
}

struct Pool {
    context: Context,
    /// Keeps the events valid. The owner of a raw stream has promised to.
    owner: Option<Arc<CudaContext>>,
    free: Vec<Pair>,
    /// Those that are free, pending, or in an open scope.
    pairs: usize,
    /// One queue for each stream, since each finishes in its own order.
    pending: Vec<(Stream, VecDeque<Pending>)>,
}

#[derive(Clone, Copy, Debug)]
struct Pair([Event; 2]);

struct Pending {
    pair: Pair,
    number: u64,
    profile: Arc<Identity>,
    kind: usize,
    /// A report has waited for it in vain, and no other will.
    is_overdue: bool,
}

fn pools() -> Guard<'static, Pools> {
    POOLS.lock()
}

/// An interval whose first event has been recorded.
#[derive(Debug)]
pub struct Interval {
    context: Context,
    stream: Stream,
    pair: Pair,
    profile: Arc<Identity>,
    kind: usize,
}

impl Interval {
    /// # Safety
    /// The stream lives until [`end`](Self::end). Without an `owner`, its context lives as long as
    /// any report may be taken.
    pub unsafe fn begin(
        stream: Stream,
        owner: Option<&Arc<CudaContext>>,
        profile: &Arc<Identity>,
        kind: usize,
    ) -> Option<Self> {
        let context = match owner {
            Some(owner) => Context(owner.cu_ctx() as usize),
            // SAFETY: the caller vouches for the stream.
            None => unsafe { stream.context() }?,
        };
        context.enter(|| {
            let pair = pools().of(context, owner).take_pair()?;
            // SAFETY: the caller vouches for the stream, and the pair is from its context.
            if unsafe { stream.record(pair.0[0]) }.is_none() {
                pools().of(context, None).free.push(pair);
                return None;
            }
            Some(Self { context, stream, pair, profile: Arc::clone(profile), kind })
        })
    }

    pub fn end(self) {
        let Self { context, stream, pair, profile, kind } = self;
        // SAFETY: `begin` was promised that the stream still lives.
        let recorded = context.enter(|| unsafe { stream.record(pair.0[1]) });
        let mut pools = pools();
        pools.recorded += 1;
        let pending = Pending { pair, number: pools.recorded, profile, kind, is_overdue: false };
        let pool = pools.of(context, None);
        match (recorded, pool.pending.iter_mut().find(|(known, _)| *known == stream)) {
            (None, _) => pool.free.push(pair),
            (_, Some((_, queue))) => queue.push_back(pending),
            (_, None) => pool.pending.push((stream, [pending].into())),
        }
    }
}

impl Pools {
    fn of(&mut self, context: Context, owner: Option<&Arc<CudaContext>>) -> &mut Pool {
        let at = self.all.iter().position(|pool| pool.context == context).unwrap_or_else(|| {
            static AT_EXIT: Once<i32> = Once::new();
            // Handlers run latest first, so this one still finds the driver working.
            // SAFETY: the handler takes no arguments and does not unwind.
            AT_EXIT.get_or_init(|| unsafe { libc::atexit(settle_at_exit) });
            PROCESS.store(std::process::id(), Relaxed);
            self.all.push(Pool {
                context,
                owner: owner.cloned(),
                free: Vec::new(),
                pairs: 0,
                pending: Vec::new(),
            });
            self.all.len() - 1
        });
        let pool = &mut self.all[at];
        pool.owner = pool.owner.take().or_else(|| owner.cloned());
        pool
    }
}

impl Pool {
    /// The context is current.
    fn take_pair(&mut self) -> Option<Pair> {
        static EXHAUSTED: AtomicBool = AtomicBool::new(false);
        if self.free.is_empty() && self.pairs >= BATCH {
            self.collect();
        }
        if self.free.is_empty() && self.pairs == MAX_PAIRS {
            warn_once(
                &EXHAUSTED,
                format_args!("the GPU is {MAX_PAIRS} scopes behind, so some have no device time"),
            );
            return None;
        }
        self.free.pop().or_else(|| {
            let pair = Pair([Event::new()?, Event::new()?]);
            self.pairs += 1;
            Some(pair)
        })
    }

    /// Books the pairs that have finished, and frees them. The context is current.
    fn collect(&mut self) -> Option<()> {
        let mut finished = Vec::new();
        beside_captures(|| {
            for (_, queue) in &mut self.pending {
                while let Some(Pending { pair: Pair([start, end]), .. }) = queue.front() {
                    // SAFETY: the context lives as long as the pool.
                    match unsafe { start.until(*end) } {
                        Some(Elapsed::NotReady) => break,
                        Some(Elapsed::Nanos(nanos)) => {
                            finished.extend(queue.pop_front().map(|pending| (pending, Some(nanos))))
                        }
                        None => finished.extend(queue.pop_front().map(|pending| (pending, None))),
                    }
                }
            }
            Some(())
        })?;
        self.pending.retain(|(_, queue)| !queue.is_empty());
        self.free.extend(finished.iter().map(|(pending, _)| pending.pair));
        if !finished.is_empty() {
            let mut registry = Registry::lock();
            for (pending, nanos) in
                finished.iter().filter_map(|(pending, nanos)| Some((pending, (*nanos)?)))
            {
                let stats =
                    Stats { device_time: nanos.into(), device_count: 1, ..Stats::default() };
                registry.add_to_kind(&pending.profile, pending.kind, &stats);
            }
        }
        Some(())
    }

    /// Gives the pool up if nobody else wants its context, which may hold a device's memory.
    fn release_if_unused(&mut self) -> bool {
        let is_unused = self.free.len() == self.pairs
            && self.owner.as_ref().is_some_and(|owner| Arc::strong_count(owner) == 1);
        if is_unused {
            // SAFETY: `owner` still keeps the context alive, and the pool goes away.
            self.free
                .drain(..)
                .flat_map(|pair| pair.0)
                .for_each(|event| unsafe { event.destroy() });
        }
        is_unused
    }
}

/// Waits for the device time of all scopes that have ended, as long as the device makes progress.
pub fn settle() {
    let process = PROCESS.load(Relaxed);
    if process == 0 || process != std::process::id() {
        return;
    }
    let (mut last, mut outstanding, mut deadline) = (None, usize::MAX, Instant::now() + PATIENCE);
    loop {
        let mut pools = pools();

        // Scopes that end from now on are not waited for.
        let last = *last.get_or_insert(pools.recorded);
        for pool in pools.all.iter_mut().filter(|pool| !pool.pending.is_empty()) {
            if pool.context.enter(|| pool.collect()).is_none() {
                pool.pending.clear();
            }
        }
        pools.all.retain_mut(|pool| !pool.release_if_unused());
        let pending =
            pools.all.iter_mut().flat_map(|pool| &mut pool.pending).flat_map(|(_, queue)| queue);
        let awaited: Vec<_> =
            pending.filter(|pending| pending.number <= last && !pending.is_overdue).collect();
        if awaited.len() < outstanding {
            (outstanding, deadline) = (awaited.len(), Instant::now() + PATIENCE);
        }
        if awaited.is_empty() || Instant::now() > deadline {
            return awaited.into_iter().for_each(|pending| pending.is_overdue = true);
        }
        drop(pools);
        std::thread::sleep(Duration::from_micros(100));
    }
}

extern "C" fn settle_at_exit() {
    settle();
}
