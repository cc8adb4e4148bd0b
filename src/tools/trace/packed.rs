//! Closed slices in 12 to 24 bytes each. Fresh memory is the larger part of what a trace costs.
//!
//! A slice is three words: its label and flags, how long before the base it starts, and its length.
//! The flags say whether the high halves of those two follow, and then its turn. So its size does
//! not depend on its neighbours.

use super::{NO_TURN, Slice};
use crate::sys::clock::Ticks;

const IS_WIDE: u32 = 1 << 31;
const HAS_TURN: u32 = 1 << 30;

#[derive(Debug)]
pub struct Packed {
    base: Ticks,
    words: Vec<u32>,
}

impl Packed {
    /// For about so many slices. Those that start shortly before `base` are the smallest.
    pub fn new(base: Ticks, slices: usize) -> Self {
        Self { base, words: Vec::with_capacity(4 * slices) }
    }

    #[inline(always)]
    pub fn push(&mut self, slice: Slice) {
        let (before, length) = (self.base.wrapping_sub(slice.start), slice.length());
        let high = [(before >> 32) as u32, (length >> 32) as u32];
        let (is_wide, has_turn) = (high != [0, 0], slice.turn != NO_TURN);
        let flags = (u32::from(is_wide) * IS_WIDE) | (u32::from(has_turn) * HAS_TURN);
        self.words.extend_from_slice(&[slice.label | flags, before as u32, length as u32]);
        if is_wide {
            self.words.extend_from_slice(&high);
        }
        if has_turn {
            self.words.push(slice.turn);
        }
    }

    /// Gives back the memory that it does not use.
    pub fn shrunk(mut self) -> Self {
        self.words.shrink_to_fit();
        self
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.words)
    }

    /// Each slice, and its bytes.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (Slice, usize)> {
        let mut rest = &self.words[..];
        std::iter::from_fn(move || {
            let words = rest.len();
            let [head, before, length] = take(&mut rest)?;
            let high = if head & IS_WIDE == 0 { [0, 0] } else { take(&mut rest)? };
            let [turn] = if head & HAS_TURN == 0 { [NO_TURN] } else { take(&mut rest)? };
            let whole = |high: u32, low: u32| Ticks::from(high) << 32 | Ticks::from(low);
            let start = self.base.wrapping_sub(whole(high[0], before));
            let (end, label) = (start + whole(high[1], length), head & !(IS_WIDE | HAS_TURN));
            Some((Slice { start, end, label, turn }, (words - rest.len()) * size_of::<u32>()))
        })
    }

    /// The slices that are at least so long, and how many are not.
    pub fn at_least(&self, length: Ticks) -> (Self, u64) {
        let (mut long, mut short) = (Self::new(self.base, self.words.len() / 4 + 1), 0);
        for (slice, _) in self.iter() {
            if slice.length() >= length { long.push(slice) } else { short += 1 }
        }
        (long.shrunk(), short)
    }
}

#[inline(always)]
fn take<const N: usize>(words: &mut &[u32]) -> Option<[u32; N]> {
    let (first, rest) = words.split_first_chunk()?;
    *words = rest;
    Some(*first)
}
