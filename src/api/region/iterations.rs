//! A loop as a region, with a child for its turns.

use std::panic::Location;

use super::guard::{Region, open_named};
use crate::account::{Caller, NO_RANGE, RangeId, Source};
use crate::sys::enable::Live;
use crate::sys::reentry::FastPath;
use crate::threads::operations::{Close, NextTurn};
use crate::threads::record;

/// Times a loop as the region `name`, and each of its turns as the child `iteration`.
///
/// The region opens now, and closes when the items run out or the iterator is dropped. Tools get
/// each turn's number, from 0, and [`Report::steps`](crate::Report::steps) tells how the turns went.
///
/// ```
/// for step in timeprofile::iterations("timestep", 0..3) {
///     timeprofile::region!("advect"); // timestep > iteration > advect
/// }
/// ```
#[inline]
#[track_caller]
pub fn iterations<I: IntoIterator>(name: &str, items: I) -> Iterations<I::IntoIter> {
    let (items, at) = (items.into_iter(), Location::caller());
    let whole = Region::opened_by(|| open_named(name, (None, 0), Source::Call(at)));
    Iterations { turn: Live::new(|| Turn { range_id: NO_RANGE, next: 0, at }), whole, items }
}

/// The iterator of [`iterations`]. It is not `Send`.
#[derive(Debug)]
#[must_use = "iterators are lazy, and this one times its loop until it is dropped"]
pub struct Iterations<I> {
    // Fields drop in this order: the turn before its loop.
    turn: Live<Turn>,
    whole: Region,
    items: I,
}

#[derive(Debug)]
struct Turn {
    range_id: RangeId,
    next: u64,
    at: Caller,
}

impl<I> Iterations<I> {
    /// Gives the next turn this number, in place of 0. After a restart, reports and tools then have
    /// the program's own numbers.
    ///
    /// ```
    /// for step in timeprofile::iterations("timestep", 500..600).starting_at(500) {}
    /// ```
    #[inline]
    pub fn starting_at(mut self, number: u64) -> Self {
        self.number_next(number);
        self
    }

    #[inline]
    pub(crate) fn number_next(&mut self, number: u64) {
        // The highest numbers are kept clear, since one of them stands for no turn.
        self.turn.get_mut().into_iter().for_each(|turn| turn.next = number.min(u64::MAX >> 1));
    }
}

impl<I: Iterator> Iterator for Iterations<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        let item = self.items.next();
        if let (Some(turn), Some(&whole)) = (self.turn.get_mut(), self.whole.range_id.get()) {
            if item.is_some() {
                turn.advance(whole);
            } else {
                turn.end();
                self.whole = Region::inert();
            }
        }
        item
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Iterations<I> {}

impl Turn {
    #[inline(always)]
    fn advance(&mut self, whole_loop: RangeId) {
        #[inline(never)]
        fn next_turn(fast_path: FastPath, whole_loop: RangeId, last: &Turn) -> RangeId {
            let Turn { range_id: turn, next: number, at } = *last;
            record(fast_path, move || NextTurn { whole_loop, turn, number, at })
        }
        self.range_id = next_turn(FastPath::of_this_thread(), whole_loop, self);
        self.next += 1;
    }

    #[inline]
    fn end(&mut self) {
        #[inline(never)]
        fn last_turn(turn: RangeId) {
            record(FastPath::of_this_thread(), move || Close::LastTurn(turn));
        }
        if self.range_id != NO_RANGE {
            last_turn(std::mem::replace(&mut self.range_id, NO_RANGE));
        }
    }
}

impl Drop for Turn {
    #[inline]
    fn drop(&mut self) {
        self.end();
    }
}
