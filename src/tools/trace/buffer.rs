//! One thread's part of the trace: its open slices, and its latest closed ones.
//!
//! The thread's [`Recorder`] gives a slice the next slot of its [`Buffer`] when the slice begins,
//! and fills in the end later. Neither step takes a lock: the slots are atomics, so another thread
//! can copy them meanwhile. Only when the slots run out does the thread take the buffer's lock, to
//! grow the buffer or to move the closed slices to the store. A reader holds the same lock while it
//! copies.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use super::chunk::{ChunkHeader, NO_TURN, Slice, pack, pack_name};
use super::store::StorePage;
use super::{Timeline, Trace};
use crate::account::label::Label;
use crate::sys::clock::{self, Ticks};
use crate::sys::host::undisturbed;
use crate::sys::lock::Lock;
use crate::sys::signal;

/// The end of a slice that is still open.
const OPEN: Ticks = Ticks::MAX;
/// A buffer doubles from the first number of slots to the second. So a short-lived thread wastes
/// little, and a flush is brief. It grows further only to hold open slices.
const SLOTS: (usize, usize) = (16, 1024);

/// A [`Slice`] that one thread writes while others read it.
#[derive(Debug, Default)]
struct AtomicSlice {
    start: AtomicU64,
    end: AtomicU64,
    label: AtomicU32,
    turn: AtomicU32,
}

impl AtomicSlice {
    #[inline(always)]
    fn get(&self) -> Slice {
        Slice {
            start: self.start.load(Relaxed),
            end: self.end.load(Acquire),
            label: self.label.load(Relaxed),
            turn: self.turn.load(Relaxed),
        }
    }

    #[inline(always)]
    fn set(&self, slice: Slice) {
        self.start.store(slice.start, Relaxed);
        self.end.store(slice.end, Relaxed);
        self.label.store(slice.label, Relaxed);
        self.turn.store(slice.turn, Relaxed);
    }
}

/// Aligned so that no other thread's data shares its cache lines.
#[derive(Debug)]
#[repr(align(128))]
pub struct Buffer {
    /// The thread's number in the trace, counted from 1.
    thread: u64,
    /// The number of slots in use. Storing it publishes a new slice to readers.
    len: AtomicUsize,
    layout: Lock<BufferLayout>,
}

/// The parts of a buffer that change only under its lock, when room is made.
#[derive(Debug, Default)]
struct BufferLayout {
    slots: Arc<[AtomicSlice]>,
    thread_name: Vec<u32>,
    batches: u64,
    /// No slice that has left the buffer ends later.
    changed_at: Ticks,
}

impl Buffer {
    /// Packs the slices as the thread's next batch.
    #[inline(always)]
    fn pack(
        &self,
        layout: &BufferLayout,
        base: Ticks,
        slices: impl Iterator<Item = Slice>,
    ) -> StorePage {
        let header = ChunkHeader { thread: self.thread, batch: layout.batches, piece: 0, base };
        let mut words = StorePage::with_capacity(4 * self.len.load(Relaxed));
        pack(header, &layout.thread_name, slices, &mut words);
        words
    }

    /// The number of batches that the thread has stored, and the slices that it has not. Open
    /// slices end now in the copy.
    pub fn copy(&self) -> (u64, StorePage) {
        let layout = self.layout.lock();
        let used = &layout.slots[..self.len.load(Acquire)];
        let slices: Vec<_> = used.iter().map(AtomicSlice::get).collect();
        // The thread's time is ahead of the clock after the counter has jumped back.
        let edges =
            slices.iter().map(|slice| if slice.end == OPEN { slice.start } else { slice.end });
        let now = edges.fold(clock::now().max(layout.changed_at), Ticks::max);
        let ended = slices.into_iter().map(|slice| Slice { end: slice.end.min(now), ..slice });
        (layout.batches, self.pack(&layout, now, ended))
    }
}

/// The side of a [`Buffer`] that its own thread writes through.
#[derive(Debug)]
pub struct Recorder {
    trace: Arc<Trace>,
    timeline: Arc<Timeline>,
    buffer: Arc<Buffer>,
    /// The buffer's slots, so that the thread can reach them without the lock.
    slots: Arc<[AtomicSlice]>,
    /// The slots of the open slices, outermost first.
    open: Vec<usize>,
    /// The thread's number in reports, which names it if it has no name.
    place: u32,
}

impl Recorder {
    pub fn new(trace: Arc<Trace>, place: u32) -> Self {
        let thread = trace.threads.fetch_add(1, Relaxed) + 1;
        Self::of(trace, thread, place)
    }

    fn of(trace: Arc<Trace>, thread: u64, place: u32) -> Self {
        let buffer = Arc::new(Buffer { thread, len: 0.into(), layout: Lock::default() });
        let timeline = trace.timeline();
        timeline.buffers.lock().insert(thread, Arc::clone(&buffer));
        Self { trace, timeline, buffer, slots: Arc::default(), open: Vec::new(), place }
    }

    /// Forgets all slices, also the open ones, and joins the timeline that a reset has begun.
    pub fn restart(&mut self) {
        if Arc::ptr_eq(&self.timeline, &self.trace.timeline()) {
            // This recorder is on the latest timeline already: it was made after the reset, or has
            // restarted for a later reset than the one that it is told of now.
            let layout = self.buffer.layout.lock();
            self.buffer.len.store(0, Release);
            self.open.clear();
            return drop(layout);
        }
        *self = Self::of(Arc::clone(&self.trace), self.buffer.thread, self.place);
    }

    #[inline(always)]
    pub fn begin(&mut self, label: &Label, turn: Option<u64>, now: Ticks) {
        let mut at = self.buffer.len.load(Relaxed);
        if at >= self.slots.len() {
            at = self.make_room(now);
        }
        let turn = turn.and_then(|turn| turn.try_into().ok()).unwrap_or(NO_TURN);
        self.slots[at].set(Slice { start: now, end: OPEN, label: label.number, turn });
        self.buffer.len.store(at + 1, Release);
        self.open.push(at);
    }

    /// Ends the innermost open slice. There is none for a range that opened before the trace began.
    #[inline(always)]
    pub fn end(&mut self, now: Ticks) {
        if let Some(slot) = self.open.pop().and_then(|at| self.slots.get(at)) {
            slot.end.store(now, Release);
        }
    }

    /// Returns the first free slot. Signals are blocked meanwhile: a tight loop spends much of its
    /// time here, and a handler that called `exit` would keep the locks from the run's writer
    /// thread.
    #[cold]
    #[inline(never)]
    fn make_room(&mut self, now: Ticks) -> usize {
        undisturbed(|| signal::with_all_blocked(|| self.flush_or_grow(now)))
    }

    /// A small buffer grows if the limit allows. Otherwise the closed slices are dropped or moved to the
    /// store, and it grows only if open slices still fill half of it.
    fn flush_or_grow(&mut self, now: Ticks) -> usize {
        let mut layout = self.buffer.layout.lock();
        if self.slots.is_empty() {
            let thread = crate::sys::thread_exit::current_thread();
            layout.thread_name = match thread.as_ref().and_then(|thread| thread.name()) {
                Some(name) if !name.is_empty() => pack_name(name),
                _ => pack_name(&format!("thread {}", self.place)),
            };
        }
        layout.changed_at = now;
        let (size, is_crowded) = (self.slots.len(), || 2 * self.used().len() >= self.slots.len());
        let may_grow = |is_needed| {
            self.timeline.grant(size.max(SLOTS.0) * size_of::<AtomicSlice>(), is_needed)
        };
        let grows = (size < SLOTS.1 && may_grow(false)) || {
            self.drop_short_slices();
            // If only a few long slices are left, they wait for more, since each chunk has its
            // overhead.
            if is_crowded() {
                self.flush_closed_slices(&mut layout);
            }
            is_crowded() && may_grow(true)
        };
        if grows {
            layout.slots = (0..size + size.max(SLOTS.0)).map(|_| AtomicSlice::default()).collect();
            self.used().iter().zip(&*layout.slots).for_each(|(old, new)| new.set(old.get()));
            self.slots = Arc::clone(&layout.slots);
        }
        // The open slices may have moved towards the front.
        let len = self.used().len();
        self.open.clear();
        self.open.extend((0..len).filter(|&at| self.slots[at].end.load(Relaxed) == OPEN));
        len
    }

    fn used(&self) -> &[AtomicSlice] {
        &self.slots[..self.buffer.len.load(Relaxed)]
    }

    /// Removes the slices that do not stay, and returns how many those were. The buffer's lock is
    /// held.
    #[inline(always)]
    fn retain(&self, stays: impl Fn(&Slice) -> bool) -> usize {
        let (used, mut kept) = (self.used(), 0);
        for slice in used.iter().map(AtomicSlice::get).filter(stays) {
            used[kept].set(slice);
            kept += 1;
        }
        self.buffer.len.store(kept, Release);
        used.len() - kept
    }

    fn drop_short_slices(&self) {
        let least_length = self.timeline.least_length.load(Relaxed);
        if least_length > 0 {
            let dropped = self.retain(|slice| slice.end == OPEN || slice.length() >= least_length);
            self.timeline.dropped.fetch_add(dropped as u64, Relaxed);
        }
    }

    fn flush_closed_slices(&self, layout: &mut BufferLayout) {
        let Some(last) = self.used().last() else { return };
        let closed = self.used().iter().map(AtomicSlice::get).filter(|slice| slice.end != OPEN);
        self.timeline.store_chunks(&self.buffer.pack(layout, last.get().start, closed));
        layout.batches += 1;
        self.retain(|slice| slice.end == OPEN);
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let mut layout = self.buffer.layout.lock();
        self.timeline.buffer_bytes.fetch_sub(size_of_val(&*self.slots), Relaxed);
        self.drop_short_slices();
        self.flush_closed_slices(&mut layout);
        self.timeline.buffers.lock().remove(&self.buffer.thread);
    }
}
