//! The closed slices of all threads. When they near the limit, the least length is raised, and the
//! shorter ones are swept out a few chunks at a time, so that no thread pauses for long.

use std::collections::VecDeque;
use std::sync::Arc;

use super::packed::Packed;
use super::{Slice, Thread};
use crate::sys::clock::Ticks;

/// What a chunk is reckoned to take beside its slices and its thread's name.
const CHUNK_OVERHEAD: usize = 256;
/// Each byte that is added pays for sweeping so many. So a sweep that begins with an eighth of the
/// room free ends before that is taken.
const PACE: usize = 8;
/// Lengths fall into classes that agree in so many bits after their first, which is to 1.6%.
const BITS: u32 = 6;
const CLASSES: usize = class_of(Ticks::MAX) + 1;

const fn class_of(length: Ticks) -> usize {
    let shift = (length | 1 << BITS).ilog2() - BITS;
    ((shift as usize) << BITS) + (length >> shift) as usize
}

fn least_length_of(class: usize) -> Ticks {
    let shift = (class >> BITS).saturating_sub(1);
    (((class - (shift << BITS)) as u128) << shift).try_into().unwrap_or(Ticks::MAX)
}

/// Slices of one thread, in the order of their starts.
#[derive(Debug)]
pub struct Chunk {
    pub thread: Arc<Thread>,
    /// How many chunks the thread had filed before.
    pub(super) sequence: u64,
    pub(super) slices: Packed,
}

impl Chunk {
    pub fn slices(&self) -> impl Iterator<Item = Slice> {
        self.slices.iter().map(|(slice, _)| slice)
    }

    fn overhead(&self) -> usize {
        CHUNK_OVERHEAD + self.thread.name.get().map_or(0, String::len)
    }

    fn bytes(&self) -> usize {
        self.overhead() + self.slices.bytes()
    }
}

#[derive(Debug)]
pub struct Store {
    /// Shared with readers, so a sweep replaces them.
    chunks: VecDeque<Arc<Chunk>>,
    /// The sweep has yet to see so many, at the front.
    unswept: usize,
    bytes: usize,
    /// What giving up each class would free. True from `least_class` on.
    bytes_by_class: Vec<usize>,
    least_class: usize,
}

impl Store {
    pub fn new() -> Self {
        let bytes_by_class = vec![0; CLASSES];
        Self { chunks: VecDeque::new(), unswept: 0, bytes: 0, bytes_by_class, least_class: 0 }
    }

    pub fn chunks(&self) -> Vec<Arc<Chunk>> {
        self.chunks.iter().cloned().collect()
    }

    /// No slice of this length or more has been given up.
    pub fn least_length(&self) -> Ticks {
        least_length_of(self.least_class)
    }

    /// Leaves at most `room` bytes. Returns how many slices were given up.
    pub fn add(&mut self, chunk: Option<Chunk>, room: usize) -> u64 {
        let (mut owed, mut dropped) = (PACE * chunk.map_or(0, |chunk| self.insert(chunk)), 0);
        loop {
            if self.unswept == 0 {
                if self.bytes <= room - room / PACE {
                    return dropped;
                }
                self.begin_sweep(room - 2 * (room / PACE));
            }
            if owed == 0 && self.bytes <= room {
                return dropped;
            }
            let Some(chunk) = self.chunks.pop_front() else { return dropped };
            owed = owed.saturating_sub(chunk.bytes());
            self.unswept -= 1;
            dropped += self.sweep(chunk);
        }
    }

    /// Returns its bytes.
    fn insert(&mut self, chunk: Chunk) -> usize {
        let mut longest = 0;
        for (slice, bytes) in chunk.slices.iter() {
            let class = class_of(slice.length());
            self.bytes_by_class[class] += bytes;
            longest = longest.max(class);
        }
        // A chunk goes with its longest slice.
        self.bytes_by_class[longest] += chunk.overhead();
        let bytes = chunk.bytes();
        self.bytes += bytes;
        self.chunks.push_back(Arc::new(chunk));
        bytes
    }

    /// Raises the least length until what stays takes at most `goal` bytes.
    fn begin_sweep(&mut self, goal: usize) {
        let mut staying: usize = self.bytes_by_class[self.least_class..].iter().sum();
        while staying > goal {
            staying -= self.bytes_by_class[self.least_class];
            self.least_class += 1;
        }
        self.unswept = self.chunks.len();
    }

    /// Puts back what stays of it. Returns how many slices did not.
    fn sweep(&mut self, chunk: Arc<Chunk>) -> u64 {
        let (slices, dropped) = chunk.slices.at_least(self.least_length());
        self.bytes -= chunk.slices.bytes() - slices.bytes();
        if slices.bytes() == 0 {
            self.bytes -= chunk.overhead();
        } else if dropped == 0 {
            self.chunks.push_back(chunk);
        } else {
            let (thread, sequence) = (Arc::clone(&chunk.thread), chunk.sequence);
            self.chunks.push_back(Arc::new(Chunk { thread, sequence, slices }));
        }
        dropped
    }

    #[cfg(all(test, feature = "enable"))]
    pub fn measured_bytes(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.bytes()).sum()
    }
}
