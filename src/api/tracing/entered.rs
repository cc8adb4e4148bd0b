//! The spans that this thread is in.

use std::cell::RefCell;

use tracing_core::span::Id;

use super::paths;
use crate::account::{Position, RangeId};
use crate::api::positions::{self, leave};
use crate::report::MAX_DEPTH;
use crate::sys::clock::Ticks;

struct EnteredSpan {
    id: u64,
    position: Position,
    range_id: RangeId,
}

/// Does nothing if an allocator or a tool has interrupted this with a span of its own, or if the
/// thread is exiting.
#[inline(always)]
fn with_stack<R>(work: impl FnOnce(&mut Vec<EnteredSpan>) -> Option<R>) -> Option<R> {
    thread_local! {
        static STACK: RefCell<Vec<EnteredSpan>> = const { RefCell::new(Vec::new()) };
    }
    STACK.try_with(|stack| work(&mut *stack.try_borrow_mut().ok()?)).ok()?
}

/// Goes to a span's position. Tools see that only if it `is_poll`.
#[inline(always)]
pub fn visit(position: Position, is_poll: bool) -> (RangeId, Ticks) {
    positions::enter(position, is_poll, move || paths::find(position))
}

/// Gives the time. Spans past the limit of depth go untimed, so that leaving one out of order, which
/// leaves and enters all the later ones, stays quick.
pub fn enter(id: &Id, position: Position) -> Option<Ticks> {
    with_stack(|stack| {
        if stack.len() >= MAX_DEPTH {
            positions::count_untimed();
            return None;
        }
        stack.reserve(1);
        let (range_id, now) = visit(position, true);
        stack.push(EnteredSpan { id: id.into_u64(), position, range_id });
        Some(now)
    })
}

/// Gives the time.
pub fn exit(id: &Id) -> Option<Ticks> {
    with_stack(|stack| match stack.pop_if(|innermost| innermost.id == id.into_u64()) {
        Some(innermost) => Some(leave(innermost.range_id)),
        None => exit_out_of_order(stack, id),
    })
}

/// The spans that were entered since go on, so they are left first and entered again afterwards.
#[cold]
fn exit_out_of_order(stack: &mut Vec<EnteredSpan>, id: &Id) -> Option<Ticks> {
    let at = stack.iter().rposition(|entered| entered.id == id.into_u64())?;
    let now = stack[at..].iter().rev().fold(None, |_, entered| Some(leave(entered.range_id)));
    stack.remove(at);
    for entered in &mut stack[at..] {
        (entered.range_id, _) = visit(entered.position, true);
    }
    now
}
