//! Packing closed slices into 32-bit words. Touching fresh memory is most of what a trace costs, so
//! a smaller slice is a faster one.
//!
//! A chunk holds up to 64 slices of one thread: a [`ChunkHeader`], the thread's name, and the
//! slices in the order of their starts. A slice takes three words: its label with two flags, how
//! long before the header's `base` it starts, and its length. If [`IS_WIDE`] is set, the high
//! halves of those two times follow. If [`HAS_TURN`] is set, the number of its loop iteration
//! follows.

use std::cmp::Reverse;

use crate::sys::clock::Ticks;

/// With these, a chunk takes under 2 KiB.
const MAX_SLICES: usize = 64;
const MAX_NAME_BYTES: usize = 256;

const IS_WIDE: u32 = 1 << 31;
const HAS_TURN: u32 = 1 << 30;

/// The `turn` of a slice that is not an iteration of a loop.
pub const NO_TURN: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slice {
    pub start: Ticks,
    pub end: Ticks,
    /// The number of its label.
    pub label: u32,
    /// Which iteration of a loop it is, or [`NO_TURN`].
    pub turn: u32,
}

impl Slice {
    pub fn length(&self) -> Ticks {
        self.end.saturating_sub(self.start)
    }
}

/// Packed, the first word holds the lengths of the chunk and of the name, 16 bits each. Then comes
/// `piece`, and then the other fields in two words each.
#[derive(Clone, Copy, Debug)]
pub struct ChunkHeader {
    pub thread: u64,
    /// How many batches the thread had stored before this one.
    pub batch: u64,
    /// How many chunks of this batch came before this one.
    pub piece: u32,
    /// The time that starts are counted back from. A slice that starts shortly before it packs
    /// smallest.
    pub base: Ticks,
}

const HEADER_WORDS: usize = 8;

fn whole(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn halves(number: u64) -> [u32; 2] {
    [(number >> 32) as u32, number as u32]
}

/// Packs a thread's name into words, cutting it if it is too long.
pub fn pack_name(name: &str) -> Vec<u32> {
    let ends = (0..=name.len().min(MAX_NAME_BYTES)).rev();
    let name = ends.filter_map(|end| name.get(..end)).next().unwrap_or_default();
    let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
    name.as_bytes().chunks(4).map(word).collect()
}

/// Appends as many chunks as the slices need. A slice's size does not depend on its neighbours.
#[inline(always)]
pub fn pack(
    mut header: ChunkHeader,
    name: &[u32],
    mut slices: impl Iterator<Item = Slice>,
    words: &mut Vec<u32>,
) {
    loop {
        let (mut body, mut len) = ([0; 6 * MAX_SLICES], 0);
        for slice in slices.by_ref().take(MAX_SLICES) {
            let [before, length] =
                [header.base.wrapping_sub(slice.start), slice.length()].map(halves);
            let (is_wide, has_turn) = (before[0] | length[0] != 0, slice.turn != NO_TURN);
            let flags = (u32::from(is_wide) * IS_WIDE) | (u32::from(has_turn) * HAS_TURN);
            let mut put = |new: &[u32]| {
                body[len..len + new.len()].copy_from_slice(new);
                len += new.len();
            };
            put(&[slice.label | flags, before[1], length[1]]);
            if is_wide {
                put(&[before[0], length[0]]);
            }
            if has_turn {
                put(&[slice.turn]);
            }
        }
        if len == 0 {
            return;
        }
        words.extend([((HEADER_WORDS + name.len() + len) << 16 | name.len()) as u32, header.piece]);
        words.extend([header.thread, header.batch, header.base].map(halves).as_flattened());
        words.extend_from_slice(name);
        words.extend_from_slice(&body[..len]);
        header.piece += 1;
    }
}

/// The chunks that `pack` has put into these words.
pub fn unpack(mut words: &[u32]) -> impl Iterator<Item = Chunk<'_>> {
    std::iter::from_fn(move || words.split_off(..(words.first()? >> 16) as usize).map(Chunk))
}

#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a>(pub(super) &'a [u32]);

impl<'a> Chunk<'a> {
    pub fn header(self) -> ChunkHeader {
        let [thread, batch, base] = [2, 4, 6].map(|at| whole(self.0[at], self.0[at + 1]));
        ChunkHeader { thread, batch, piece: self.0[1], base }
    }

    /// The key to sort chunks by. A slice is stored no earlier than those inside it, so with the
    /// latest batch first, it comes before them.
    pub(super) fn order(self) -> impl Ord + use<> {
        let header = self.header();
        (header.thread, Reverse(header.batch), header.piece)
    }

    pub(super) fn packed_name(self) -> &'a [u32] {
        &self.0[HEADER_WORDS..][..(self.0[0] & 0xFFFF) as usize]
    }

    pub fn thread_name(self) -> String {
        let bytes = self.packed_name().iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8(bytes.filter(|&byte| byte != 0).collect()).unwrap_or_default()
    }

    pub fn slices(self) -> impl Iterator<Item = Slice> {
        self.sized_slices().map(|(slice, _)| slice)
    }

    /// Each slice, with the number of words that it takes.
    #[inline(always)]
    pub(super) fn sized_slices(self) -> impl Iterator<Item = (Slice, usize)> {
        let (base, mut rest) = (self.header().base, &self.0[self.overhead()..]);
        std::iter::from_fn(move || {
            let words = rest.len();
            let [head, before, length] = take(&mut rest)?;
            let high = if head & IS_WIDE == 0 { [0, 0] } else { take(&mut rest)? };
            let [turn] = if head & HAS_TURN == 0 { [NO_TURN] } else { take(&mut rest)? };
            let start = base.wrapping_sub(whole(high[0], before));
            let (end, label) = (start + whole(high[1], length), head & !(IS_WIDE | HAS_TURN));
            Some((Slice { start, end, label, turn }, words - rest.len()))
        })
    }

    /// The number of words that the header and the name take.
    pub(super) fn overhead(self) -> usize {
        HEADER_WORDS + self.packed_name().len()
    }
}

#[inline(always)]
fn take<const N: usize>(words: &mut &[u32]) -> Option<[u32; N]> {
    let (first, rest) = words.split_first_chunk()?;
    *words = rest;
    Some(*first)
}
