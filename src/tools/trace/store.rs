//! The closed slices of all threads, kept within a memory limit by dropping the shortest.
//!
//! Chunks are appended to pages, and a histogram counts how many words the slices of each length
//! take. When the pages fill seven eighths of the room, a *sweep* begins. It picks from the
//! histogram the least length at which the slices that stay fill three quarters. It then rewrites
//! the pages without the shorter slices, a few pages with each addition, so that no thread pauses
//! for long.
//!
//! All pages have one size, and are reused. Allocating each chunk by itself would leave holes in
//! the heap, and take far more memory than the limit.

use std::collections::VecDeque;
use std::sync::Arc;

use super::chunk::{Chunk, Slice, pack, unpack};
use crate::sys::clock::Ticks;

/// A page is a 64th of the limit, within these bytes.
const PAGE_BYTES: (usize, usize) = (4 << 10, 64 << 10);
/// An estimate of the bytes that a page takes beside its words.
const PAGE_OVERHEAD: usize = 96;
/// For each word that is added, this many are swept. So a sweep that begins with an eighth of the
/// room free ends before that eighth is used up.
const PACE: usize = 8;
/// The histogram's classes are lengths that agree in this many bits after their highest, or to
/// 1.6%.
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

/// A sequence of whole chunks.
pub type StorePage = Vec<u32>;

#[derive(Debug, Default)]
pub struct Store {
    page_words: usize,
    /// The full pages, oldest first. A reader shares them instead of copying them.
    full: VecDeque<Arc<StorePage>>,
    /// How many pages at the front of `full` the current sweep has yet to rewrite.
    unswept: usize,
    filling: StorePage,
    spare: Vec<StorePage>,
    /// The number of words in use, in all pages.
    words: usize,
    /// How many words dropping each class would free. Entries below `least_class` are out of date.
    words_by_class: Vec<usize>,
    least_class: usize,
}

impl Store {
    pub fn new(limit: usize) -> Self {
        Self {
            page_words: (limit / 64).clamp(PAGE_BYTES.0, PAGE_BYTES.1) / size_of::<u32>(),
            words_by_class: vec![0; CLASSES],
            ..Self::default()
        }
    }

    pub fn pages(&self) -> Vec<Arc<StorePage>> {
        self.full.iter().cloned().chain([Arc::new(self.filling.clone())]).collect()
    }

    /// No slice of this length or more has been dropped.
    pub fn least_length(&self) -> Ticks {
        least_length_of(self.least_class)
    }

    /// Adds the chunks, and sweeps until at most `room` bytes are in use. Returns how many slices
    /// it dropped.
    pub fn add(&mut self, chunks: &[u32], room: usize) -> u64 {
        for chunk in unpack(chunks) {
            self.count(chunk);
            self.append(chunk.0);
        }
        let room = room / (self.page_words * size_of::<u32>() + PAGE_OVERHEAD);
        let (mut owed, mut dropped) = (PACE * chunks.len(), 0);
        loop {
            if self.unswept == 0 && self.pages_in_use() > room - room / PACE {
                self.begin_sweep(room - (2 * room).div_ceil(PACE));
            }
            if self.unswept == 0 || (owed == 0 && self.pages_in_use() <= room) {
                self.spare.truncate(room.saturating_sub(self.pages_in_use()));
                return dropped;
            }
            owed = owed.saturating_sub(self.page_words);
            dropped += self.sweep_a_page();
        }
    }

    fn pages_in_use(&self) -> usize {
        self.full.len() + usize::from(!self.filling.is_empty())
    }

    fn count(&mut self, chunk: Chunk<'_>) {
        let mut longest = 0;
        for (slice, words) in chunk.sized_slices() {
            let class = class_of(slice.length());
            self.words_by_class[class] += words;
            longest = longest.max(class);
        }
        // A chunk's header is freed only when its longest slice is dropped.
        self.words_by_class[longest] += chunk.overhead();
    }

    /// Appends one chunk, which may be empty, starting a new page if it does not fit.
    fn append(&mut self, chunk: &[u32]) {
        if self.filling.len() + chunk.len() > self.filling.capacity() {
            self.close_page();
            self.filling =
                self.spare.pop().unwrap_or_else(|| StorePage::with_capacity(self.page_words));
        }
        self.filling.extend_from_slice(chunk);
        self.words += chunk.len();
    }

    fn close_page(&mut self) {
        let page = std::mem::take(&mut self.filling);
        self.full.extend((!page.is_empty()).then(|| Arc::new(page)));
    }

    /// Raises the least length until the slices that stay would fit into `pages`, if those are
    /// packed as tightly as the present ones.
    fn begin_sweep(&mut self, pages: usize) {
        self.close_page();
        self.unswept = self.full.len();
        let mut staying: usize = self.words_by_class[self.least_class..].iter().sum();
        // Every sweep drops something, in case the new pages are packed less tightly than that.
        let goal = (self.words / self.unswept * pages).min(staying.saturating_sub(1));
        while staying > goal {
            staying -= self.words_by_class[self.least_class];
            self.least_class += 1;
        }
    }

    /// Rewrites the oldest page without its short slices, and returns how many those were.
    fn sweep_a_page(&mut self) -> u64 {
        self.unswept -= 1;
        let Some(page) = self.full.pop_front() else { return 0 };
        self.words -= page.len();
        let (least_length, mut dropped, mut kept) = (self.least_length(), 0, Vec::new());
        for chunk in unpack(&page) {
            let stays = |slice: &Slice| {
                dropped += u64::from(slice.length() < least_length);
                slice.length() >= least_length
            };
            kept.clear();
            pack(chunk.header(), chunk.packed_name(), chunk.slices().filter(stays), &mut kept);
            self.append(&kept);
        }
        if let Some(mut page) = Arc::into_inner(page) {
            page.clear();
            self.spare.push(page);
        }
        dropped
    }

    #[cfg(all(test, feature = "enable"))]
    pub fn allocated_bytes(&self) -> usize {
        let pages = self.full.iter().map(|page| &**page).chain(&self.spare).chain([&self.filling]);
        pages.map(|page| page.capacity() * size_of::<u32>()).sum()
    }
}
