//! A loop as a region, with a child for its turns.

use std::panic::Location;

use super::guard::{Region, open_named};
use crate::account::{Caller, NO_TICKET, Source, Ticket};
use crate::sys::enable::Live;
use crate::sys::reentry::Shortcut;
use crate::threads::{current, with_owner};

/// Times a loop as the region `name`, and each of its turns as the child `iteration`.
///
/// The region opens now, and closes when the items run out or the iterator is dropped. Tools get
/// each turn's number, from 0.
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
    let whole = Region::new(|| open_named(name, None, Source::Call(at), None));
    Iterations { turn: Region::inert(), whole, next_turn: Live::new(|| (0, at)), items }
}

/// The iterator of [`iterations`]. It is not `Send`.
#[derive(Debug)]
#[must_use = "iterators are lazy, and this one times its loop until it is dropped"]
pub struct Iterations<I> {
    // Fields drop in this order: the turn before its loop.
    turn: Region,
    whole: Region,
    next_turn: Live<(u64, Caller)>,
    items: I,
}

impl<I: Iterator> Iterator for Iterations<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        let Some(item) = self.items.next() else {
            self.turn = Region::inert();
            self.whole = Region::inert();
            return None;
        };
        if let (Some(turn), Some(&whole), Some((number, at))) =
            (self.turn.ticket.get_mut(), self.whole.ticket.get(), self.next_turn.get_mut())
        {
            let lapped = lap(Shortcut::of_this_thread(), *turn, *number);
            *turn = lapped.unwrap_or_else(|| next_turn(*turn, whole, *number, at));
            *number += 1;
        }
        Some(item)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Iterations<I> {}

#[inline(never)]
fn lap(shortcut: Shortcut, turn: Ticket, number: u64) -> Option<Ticket> {
    current::edge(
        shortcut,
        #[inline(always)]
        |account, edge| account.regions.lap(turn, number, edge),
    )
}

#[inline(never)]
fn next_turn(turn: Ticket, whole: Ticket, number: u64, at: Caller) -> Ticket {
    let lapped = with_owner(|owner| {
        if turn != NO_TICKET {
            let lapped = owner.edge(
                false,
                |account, edge| account.regions.lap(turn, number, edge).map(Some),
                |account, edge| {
                    account.regions.close_with_inner(turn, None, edge);
                    None
                },
            );
            lapped.map_or(Ok(()), Err)?;
        }
        // A loop that was closed from outside has no more turns.
        owner.update(|account| account.regions.is_open(whole)).then_some(()).ok_or(NO_TICKET)
    });
    match lapped {
        Some(Ok(())) => open_named("iteration", None, Source::Call(at), Some(number)),
        done => done.and_then(Result::err).unwrap_or(NO_TICKET),
    }
}
