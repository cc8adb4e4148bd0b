//! What workers, futures and spans share: taking a position in the call tree, working there on any
//! thread, and counting a call that lasted over several such visits.

use std::sync::Arc;

use crate::account::{Account, Path, Position, RangeId};
use crate::sys::clock::{self, Ticks};
use crate::sys::reentry::{FastPath, thread_key};
use crate::threads::operations::{Close, EnterPosition};
use crate::threads::{self, record, update};

/// The position of a thread that is at `path`.
#[inline(always)]
pub fn position(account: &Account, path: Option<&Arc<Path>>) -> Position {
    Position { path: Path::id(path), thread: thread_key(), turn: account.regions.turn() }
}

/// Goes to a position. It gives the id that leaves it again, and the time.
#[inline(always)]
pub fn enter(
    position: Position,
    is_poll: bool,
    find_path: impl Fn() -> Option<Arc<Path>> + Copy,
) -> (RangeId, Ticks) {
    let (visit, now) =
        record(FastPath::of_this_thread(), move || EnterPosition { position, is_poll, find_path });
    (visit, or_present(now))
}

/// Gives the time.
#[inline(always)]
pub fn leave(visit: RangeId) -> Ticks {
    or_present(record(FastPath::of_this_thread(), move || Close::Visit(visit)))
}

/// A call that is ignored gives the time 0, but its future or span still needs the true one.
#[inline(always)]
fn or_present(time: Ticks) -> Ticks {
    if time == 0 { clock::now() } else { time }
}

/// Counts the call of a future or a span, from its first entry to its last exit. Like any interval,
/// one that was open at a reset is time from there on but no call, and one that had ended by then is gone.
#[inline(always)]
pub fn add_call(
    position: Position,
    [first_entry, last_exit]: [Ticks; 2],
    find_path: impl FnOnce() -> Option<Arc<Path>>,
) {
    let reset = threads::last_reset();
    if last_exit < reset {
        return;
    }
    let length = last_exit.saturating_sub(first_entry.max(reset));
    // The closure holds single words, since copying a position that was just written stalls the CPU.
    let (Position { path, turn, .. }, has_cut) = (position, first_entry < reset);
    at_visit(
        #[inline(always)]
        move |account| {
            account.regions.add_call(
                Position { path, turn, thread: 0 },
                length,
                has_cut,
                account.tick,
            )
        },
        find_path,
    );
}

/// Counts a future as pending, or as no longer so if `change` is −1. It has `begun` so many ticks
/// after the last reset.
pub fn add_open_call(position: Position, change: i64, begun: Ticks, path: Option<&Arc<Path>>) {
    at_visit(
        move |account| account.regions.add_open_call(position, change, begun),
        || path.cloned(),
    );
}

#[cfg(feature = "tracing")]
#[cold]
pub fn count_untimed() {
    threads::with_owner(|owner| owner.restructure(|account| account.regions.untimed_calls += 1));
}

/// Adds to this thread's visit of a path, which is made if need be.
#[inline(always)]
fn at_visit(
    add: impl Fn(&Account) -> Option<()> + Copy,
    find_path: impl FnOnce() -> Option<Arc<Path>>,
) {
    update(add, |owner| {
        let path = find_path()?;
        owner.restructure(|account| {
            account.regions.learn_visit(Some(&path));
            account.regions.untimed_calls += u64::from(add(account).is_none());
            Some(())
        })
    });
}
