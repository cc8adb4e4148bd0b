//! The timeline of a run, in bounded memory.
//!
//! A slice takes its place when it begins, and its end is filled in later. So the timeline is
//! well-formed at any moment, also when it is full.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::UNIX_EPOCH;

use crate::clock::{self, Ticks};
use crate::label::Label;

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
    bytes_left: AtomicUsize,
    threads: AtomicU64,
    chunks: Mutex<Vec<Arc<Chunk>>>,
    /// Several counters, so that threads do not fight over one once the trace is full.
    missed: [PaddedCounter; 32],
}

impl Trace {
    pub fn new(bytes: usize) -> Self {
        let (threads, chunks, missed) = Default::default();
        Self { bytes_left: bytes.into(), threads, chunks, missed }
    }

    /// Each thread's chunks are in the order of time.
    pub fn chunks(&self) -> Vec<Arc<Chunk>> {
        self.chunks.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The slices that there was no room for.
    pub fn missed(&self) -> u64 {
        self.missed.iter().map(|counter| counter.0.load(Relaxed)).sum()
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
        self.chunks.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::clone(&chunk));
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
    thread: u64,
    chunks: Vec<Arc<Chunk>>,
    is_full: bool,
}

impl Recorder {
    pub fn new(trace: Arc<Trace>) -> Self {
        let thread = trace.threads.fetch_add(1, Relaxed) + 1;
        Self { trace, thread, chunks: Vec::new(), is_full: false }
    }

    #[inline]
    pub fn begin(&mut self, label: &Label, turn: Option<u64>, now: Ticks) -> Option<SliceRef> {
        if self.chunks.last().is_none_or(|chunk| chunk.len.load(Relaxed) == chunk.slots.len()) {
            self.grow()?;
        }
        let chunk = self.chunks.last()?;
        let at = chunk.len.load(Relaxed);
        let slot = chunk.slots.get(at)?;
        slot.start.store(now, Relaxed);
        slot.end.store(Ticks::MAX, Relaxed);
        slot.label.store(label.number, Relaxed);
        slot.turn.store(turn.and_then(|turn| turn.try_into().ok()).unwrap_or(NO_TURN), Relaxed);
        chunk.len.store(at + 1, Release);
        Some(SliceRef { chunk: self.chunks.len() as u32 - 1, slot: at as u32 })
    }

    #[inline]
    pub fn end(&self, slice: SliceRef, now: Ticks) {
        let chunk = self.chunks.get(slice.chunk as usize);
        if let Some(slot) = chunk.and_then(|chunk| chunk.slots.get(slice.slot as usize)) {
            slot.end.store(now, Release);
        }
    }

    #[cold]
    fn grow(&mut self) -> Option<()> {
        if !self.is_full {
            let slices = self.chunks.last().map_or(CHUNK_SLICES.0, |last| 2 * last.slots.len());
            let name = self.chunks.is_empty().then(|| match std::thread::current().name() {
                Some(name) => name.to_owned(),
                None => format!("thread {}", self.thread),
            });
            let chunk = self.trace.new_chunk(self.thread, name, slices.min(CHUNK_SLICES.1));
            self.is_full = chunk.is_none();
            self.chunks.extend(chunk);
        }
        if self.is_full {
            let counters = &self.trace.missed;
            counters[self.thread as usize % counters.len()].0.fetch_add(1, Relaxed);
        }
        (!self.is_full).then_some(())
    }
}
