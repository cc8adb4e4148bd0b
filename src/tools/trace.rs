//! The timeline of a run, in bounded memory.
//!
//! A slice takes its place when it begins, and its end is filled in later. So the timeline is
//! well-formed at any moment, also when it is full.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Weak};
use std::time::UNIX_EPOCH;

use crate::sys::clock::{self, Ticks};
use crate::sys::lock::Lock;
use crate::tools::label::Label;

/// Chunks double between these sizes: short threads waste little, and no allocation stalls long.
const CHUNK_SLICES: (usize, usize) = (16, 4096);
/// What a chunk is reckoned to take beside its slices and its thread's name.
const CHUNK_OVERHEAD: usize = 128;
const NO_TURN: u32 = u32::MAX;

/// The moment that anchors a trace: a reading of this process's clock, and the time to show for it.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub reading: Ticks,
    pub nanos: u64,
}

impl Origin {
    /// The time of day in UTC, so that processes agree as well as their system clocks do. A whole
    /// date would leave a viewer's doubles no room for nanoseconds.
    pub fn now() -> Self {
        const DAY: u128 = 24 * 3600 * 1_000_000_000;
        let reading = clock::now();
        Self { reading, nanos: (UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() % DAY) as u64 }
    }
}

#[derive(Debug, Default)]
struct Slot {
    start: AtomicU64,
    end: AtomicU64,
    label: AtomicU32,
    turn: AtomicU32,
}

/// Slices of one thread. It appends, and publishes them through `len`.
#[derive(Debug)]
pub struct Chunk {
    pub thread: u64,
    /// In a thread's first chunk.
    pub thread_name: Option<String>,
    slots: Box<[Slot]>,
    len: AtomicUsize,
}

#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub start: Ticks,
    /// [`Ticks::MAX`] while open.
    pub end: Ticks,
    pub label: u32,
    pub turn: Option<u32>,
}

impl Chunk {
    pub fn slices(&self) -> impl Iterator<Item = Slice> {
        self.slots[..self.len.load(Acquire)].iter().map(|slot| Slice {
            start: slot.start.load(Relaxed),
            end: slot.end.load(Acquire),
            label: slot.label.load(Relaxed),
            turn: Some(slot.turn.load(Relaxed)).filter(|&turn| turn != NO_TURN),
        })
    }
}

#[derive(Debug, Default)]
#[repr(align(128))]
struct PaddedCounter(AtomicU64);

#[derive(Debug)]
pub struct Trace {
    bytes: usize,
    threads: AtomicU64,
    timeline: Lock<Arc<Timeline>>,
}

/// What was recorded since the last reset.
#[derive(Debug, Default)]
struct Timeline {
    bytes_left: AtomicUsize,
    chunks: Lock<Vec<Arc<Chunk>>>,
    /// Several counters, so that threads do not fight over one once the trace is full.
    missed: [PaddedCounter; 32],
}

impl Trace {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, threads: 0.into(), timeline: Lock::new(Timeline::new(bytes)) }
    }

    /// Each thread's chunks are in the order of time.
    pub fn chunks(&self) -> Vec<Arc<Chunk>> {
        self.timeline().chunks.lock().clone()
    }

    /// The slices that there was no room for.
    pub fn missed(&self) -> u64 {
        self.timeline().missed.iter().map(|counter| counter.0.load(Relaxed)).sum()
    }

    /// Begins anew. What a thread records before it has [restarted](Recorder::restart) is lost.
    pub fn reset(&self) {
        let old = std::mem::replace(&mut *self.timeline.lock(), Timeline::new(self.bytes));
        old.bytes_left.store(0, Relaxed);
        old.chunks.lock().clear();
    }

    fn timeline(&self) -> Arc<Timeline> {
        Arc::clone(&self.timeline.lock())
    }
}

impl Timeline {
    fn new(bytes: usize) -> Arc<Self> {
        Arc::new(Self { bytes_left: bytes.into(), ..Self::default() })
    }

    fn new_chunk(
        &self,
        thread: u64,
        thread_name: Option<String>,
        slices: usize,
    ) -> Option<Arc<Chunk>> {
        let bytes = slices * size_of::<Slot>()
            + CHUNK_OVERHEAD
            + thread_name.as_ref().map_or(0, String::len);
        self.bytes_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).ok()?;
        let mut slots = Vec::new();
        slots.try_reserve_exact(slices).ok()?;
        slots.resize_with(slices, Slot::default);
        let chunk = Arc::new(Chunk { thread, thread_name, slots: slots.into(), len: 0.into() });
        self.chunks.lock().push(Arc::clone(&chunk));
        Some(chunk)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SliceRef {
    chunk: u32,
    slot: u32,
}

/// One thread's pen.
#[derive(Debug)]
pub struct Recorder {
    trace: Arc<Trace>,
    timeline: Arc<Timeline>,
    thread: u64,
    current: Option<Arc<Chunk>>,
    /// Weak, so that a sleeping thread does not keep what a reset has discarded.
    filled: Vec<Weak<Chunk>>,
    is_full: bool,
}

impl Recorder {
    pub fn new(trace: Arc<Trace>) -> Self {
        let (thread, timeline) = (trace.threads.fetch_add(1, Relaxed) + 1, trace.timeline());
        Self { trace, timeline, thread, current: None, filled: Vec::new(), is_full: false }
    }

    /// After a reset. Earlier [`SliceRef`]s must not be used again.
    pub fn restart(&mut self) {
        self.timeline = self.trace.timeline();
        (self.current, self.filled, self.is_full) = Default::default();
    }

    #[inline]
    pub fn begin(&mut self, label: &Label, turn: Option<u64>, now: Ticks) -> Option<SliceRef> {
        if self.current.as_ref().is_none_or(|chunk| chunk.len.load(Relaxed) == chunk.slots.len()) {
            self.grow()?;
        }
        let chunk = self.current.as_ref()?;
        let at = chunk.len.load(Relaxed);
        let slot = chunk.slots.get(at)?;
        slot.start.store(now, Relaxed);
        slot.end.store(Ticks::MAX, Relaxed);
        slot.label.store(label.number, Relaxed);
        slot.turn.store(turn.and_then(|turn| turn.try_into().ok()).unwrap_or(NO_TURN), Relaxed);
        chunk.len.store(at + 1, Release);
        Some(SliceRef { chunk: self.filled.len() as u32, slot: at as u32 })
    }

    #[inline]
    pub fn end(&self, slice: SliceRef, now: Ticks) {
        let end_in = |chunk: Option<&Chunk>| {
            if let Some(slot) = chunk.and_then(|chunk| chunk.slots.get(slice.slot as usize)) {
                slot.end.store(now, Release);
            }
        };
        match self.filled.get(slice.chunk as usize) {
            None => end_in(self.current.as_deref()),
            Some(filled) => end_in(filled.upgrade().as_deref()),
        }
    }

    #[cold]
    fn grow(&mut self) -> Option<()> {
        if !self.is_full {
            let slices = self.current.as_ref().map_or(CHUNK_SLICES.0, |last| 2 * last.slots.len());
            let name = self.current.is_none().then(|| match std::thread::current().name() {
                Some(name) => name.to_owned(),
                None => format!("thread {}", self.thread),
            });
            match self.timeline.new_chunk(self.thread, name, slices.min(CHUNK_SLICES.1)) {
                Some(chunk) => {
                    self.filled.extend(self.current.replace(chunk).as_ref().map(Arc::downgrade))
                }
                None => self.is_full = true,
            }
        }
        if self.is_full {
            let counters = &self.timeline.missed;
            counters[self.thread as usize % counters.len()].0.fetch_add(1, Relaxed);
        }
        (!self.is_full).then_some(())
    }
}
