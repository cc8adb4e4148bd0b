//! A loop as a region, with a child for its turns.

use std::panic::Location;

use super::guard::{Region, close_slowly, open_named};
use crate::account::{Account, Caller, Edge, NO_RANGE, RangeId, Source};
use crate::sys::enable::Live;
use crate::sys::reentry::FastPath;
use crate::threads::{current, with_owner};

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
    let whole = Region::opened_by(|| open_named(name, None, Source::Call(at)));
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
    fn advance(&mut self, whole: RangeId) {
        let (range_id, number) = (self.range_id, self.next);
        let next = lap(FastPath::of_this_thread(), range_id, number);
        (self.range_id, self.next) =
            (next.unwrap_or_else(|| next_turn([whole, range_id], number, self.at)), number + 1);
    }

    #[inline]
    fn end(&mut self) {
        let range_id = std::mem::replace(&mut self.range_id, NO_RANGE);
        if range_id != NO_RANGE && !last_turn(FastPath::of_this_thread(), range_id) {
            close_slowly(range_id, |account, edge| account.regions.last_turn(range_id, edge));
        }
    }
}

impl Drop for Turn {
    #[inline]
    fn drop(&mut self) {
        self.end();
    }
}

#[inline(never)]
fn lap(fast_path: FastPath, turn: RangeId, number: u64) -> Option<RangeId> {
    (turn != NO_RANGE).then_some(())?;
    current::edge(
        fast_path,
        #[inline(always)]
        |account, edge| account.regions.lap(turn, number, edge),
    )
}

#[inline(never)]
fn next_turn([whole, turn]: [RangeId; 2], number: u64, at: Caller) -> RangeId {
    let known = |account: &Account, edge: &mut Edge<'_>| match turn {
        NO_RANGE => account.regions.first_turn(whole, number, edge),
        _ => account.regions.lap(turn, number, edge),
    };
    let learn = |account: &mut Account, edge: &mut Edge<'_>| {
        account
            .regions
            .learn_turn([whole, turn], number, Source::Call(at), edge)
            .unwrap_or(NO_RANGE)
    };
    if whole == NO_RANGE {
        return NO_RANGE;
    }
    let begun = current::edge(FastPath::of_this_thread(), known);
    begun
        .or_else(|| with_owner(|owner| owner.edge(turn == NO_RANGE, known, learn)))
        .unwrap_or(NO_RANGE)
}

#[inline(never)]
fn last_turn(fast_path: FastPath, turn: RangeId) -> bool {
    current::edge(fast_path, |account, edge| account.regions.last_turn(turn, edge)).is_some()
}
