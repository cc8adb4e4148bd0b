//! The timeline of a run, in bounded memory.
//!
//! A [`Slice`](chunk::Slice) is one interval of one timer. It passes through three files:
//!
//! 1. `buffer.rs`: each thread writes its slices into a [`Buffer`] of its own, without a lock.
//! 2. `chunk.rs`: when the buffer is full, its closed slices are packed into compact chunks. The
//!    chunks of one such flush are a *batch*.
//! 3. `store.rs`: all threads' chunks go to the one [`Store`], which drops the shortest slices when
//!    it nears the memory limit.
//!
//! A slice is never longer than the one around it, so whatever is left still nests properly. To
//! write the trace, [`Trace::contents`] copies the buffers and shares the store's pages.

mod buffer;
mod chunk;
mod store;
#[cfg(all(test, feature = "enable"))]
mod tests;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::UNIX_EPOCH;

use hashbrown::HashMap;

use buffer::Buffer;
pub use buffer::Recorder;
#[cfg(feature = "json")]
pub use chunk::NO_TURN;
use chunk::{Chunk, unpack};
use store::{Store, StorePage};

use crate::sys::clock::{self, Ticks};
use crate::sys::lock::Lock;
use crate::sys::sort;

/// The threads' buffers grow freely only while together they take less than the limit divided by
/// this.
const BUFFERS_PART: usize = 8;

/// The moment that anchors a trace: a reading of this process's clock, and the time to show for it.
#[derive(Clone, Copy, Debug)]
pub struct TimeOrigin {
    pub reading: Ticks,
    pub nanos: u64,
}

impl TimeOrigin {
    /// The time of day in UTC, so that processes agree as well as their system clocks do. A whole
    /// date would leave a viewer's doubles no room for nanoseconds.
    pub fn now() -> Self {
        const DAY: u128 = 24 * 3600 * 1_000_000_000;
        let reading = clock::now();
        Self { reading, nanos: (UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() % DAY) as u64 }
    }
}

/// The slices of a trace at one moment, with the open ones ending then.
#[derive(Debug)]
pub struct TraceContents {
    stored: Vec<Arc<StorePage>>,
    /// For each living thread, the number of batches that it had stored, and a copy of its buffer.
    buffered: HashMap<u64, (u64, StorePage)>,
}

impl TraceContents {
    /// All chunks, grouped by thread. Each slice comes before those inside it, which tells a viewer
    /// how to nest two that begin at the same time.
    pub fn chunks(&self) -> Vec<Chunk<'_>> {
        // Skip batches that a thread stored after its buffer was copied: their slices are in that
        // copy, or began after it.
        let stored = self.stored.iter().flat_map(|page| unpack(page)).filter(|chunk| {
            let header = chunk.header();
            self.buffered.get(&header.thread).is_none_or(|(batches, _)| header.batch < *batches)
        });
        let buffered = self.buffered.values().flat_map(|(_, page)| unpack(page));
        let mut chunks: Vec<_> = stored.chain(buffered).collect();
        sort::by_key(&mut chunks, |chunk| chunk.order());
        chunks
    }
}

/// The slices that there was no room for.
#[derive(Clone, Copy, Debug, Default)]
pub struct DroppedSlices {
    pub slices: u64,
    /// Every slice that is at least this long is in the trace. Zero if all are.
    pub below_nanos: u64,
}

#[derive(Debug)]
pub struct Trace {
    bytes: usize,
    threads: AtomicU64,
    timeline: Lock<Arc<Timeline>>,
}

/// What was recorded since the last reset.
#[derive(Debug, Default)]
struct Timeline {
    limit: AtomicUsize,
    store: Lock<Store>,
    /// The buffers of the living threads, by thread number.
    buffers: Lock<HashMap<u64, Arc<Buffer>>>,
    buffer_bytes: AtomicUsize,
    /// A copy of [`Store::least_length`], so that a thread can drop shorter slices without the
    /// store's lock.
    least_length: AtomicU64,
    dropped: AtomicU64,
}

impl Trace {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, threads: 0.into(), timeline: Lock::new(Timeline::new(bytes)) }
    }

    pub fn contents(&self) -> TraceContents {
        let timeline = self.timeline();
        let buffers = timeline.buffers.lock().clone();
        let buffered =
            buffers.into_iter().map(|(thread, buffer)| (thread, buffer.copy())).collect();
        let stored = timeline.store.lock().pages();
        TraceContents { stored, buffered }
    }

    /// What has been dropped so far. `below_nanos` only grows, so it is also true of
    /// [`contents`](Self::contents) that were taken earlier.
    pub fn missing(&self) -> DroppedSlices {
        let timeline = self.timeline();
        let store = timeline.store.lock();
        match timeline.dropped.load(Relaxed) {
            0 => DroppedSlices::default(),
            slices => DroppedSlices {
                slices,
                below_nanos: clock::nanos(store.least_length()).saturating_add(1),
            },
        }
    }

    /// Empties the trace. What a thread records until it has [restarted](Recorder::restart) is
    /// lost.
    pub fn reset(&self) {
        let old = std::mem::replace(&mut *self.timeline.lock(), Timeline::new(self.bytes));
        // A sleeping thread may refer to the old timeline for a long time, so its memory is freed
        // now.
        old.limit.store(0, Relaxed);
        *old.store.lock() = Store::new(0);
    }

    fn timeline(&self) -> Arc<Timeline> {
        Arc::clone(&self.timeline.lock())
    }
}

impl Timeline {
    fn new(bytes: usize) -> Arc<Self> {
        let store = Lock::new(Store::new(bytes));
        Arc::new(Self { limit: bytes.into(), store, ..Self::default() })
    }

    /// Returns whether a buffer may grow by `bytes`. It always may if it needs them for open
    /// slices.
    fn grant(&self, bytes: usize, is_needed: bool) -> bool {
        let most = self.limit.load(Relaxed) / BUFFERS_PART;
        let add = |taken| (is_needed || taken + bytes <= most).then_some(taken + bytes);
        let is_granted = self.buffer_bytes.fetch_update(Relaxed, Relaxed, add).is_ok();
        if is_granted {
            self.store_chunks(&[]);
        }
        is_granted
    }

    /// Adds chunks to the store, and shrinks it to the part of the limit that the buffers leave.
    fn store_chunks(&self, chunks: &[u32]) {
        let mut store = self.store.lock();
        let limit = self.limit.load(Relaxed);
        let room = limit - self.buffer_bytes.load(Relaxed).min(limit / BUFFERS_PART);
        self.dropped.fetch_add(store.add(chunks, room), Relaxed);
        self.least_length.store(store.least_length(), Relaxed);
    }
}
