//! The spans that this thread is in.

use std::cell::RefCell;

use tracing_core::span::Id;

use super::paths::Position;
use crate::account::RangeId;
use crate::api::workers::leave;
use crate::sys::clock::Ticks;

struct Entered {
    id: u64,
    position: Position,
    range_id: RangeId,
}

/// Does nothing for a span of an allocator or a tool that interrupted this, or in a thread's last moments.
#[inline(always)]
fn with_stack<R>(work: impl FnOnce(&mut Vec<Entered>) -> Option<R>) -> Option<R> {
    thread_local! {
        static STACK: RefCell<Vec<Entered>> = const { RefCell::new(Vec::new()) };
    }
    STACK.try_with(|stack| work(&mut *stack.try_borrow_mut().ok()?)).ok()?
}

/// Gives the time.
pub fn enter(id: &Id, position: Position) -> Option<Ticks> {
    with_stack(|stack| {
        stack.reserve(1);
        let (range_id, now) = position.enter(true);
        stack.push(Entered { id: id.into_u64(), position, range_id });
        Some(now)
    })
}

/// Gives the time, if the hot path has read it.
pub fn exit(id: &Id) -> Option<Ticks> {
    with_stack(|stack| match stack.pop_if(|innermost| innermost.id == id.into_u64()) {
        Some(innermost) => leave(innermost.range_id, None),
        None => exit_out_of_order(stack, id),
    })
}

/// The spans that were entered since go on, so they are left first and entered again afterwards.
#[cold]
fn exit_out_of_order(stack: &mut Vec<Entered>, id: &Id) -> Option<Ticks> {
    let at = stack.iter().rposition(|entered| entered.id == id.into_u64())?;
    let now = stack[at..].iter().rev().fold(None, |_, entered| leave(entered.range_id, None));
    stack.remove(at);
    for entered in &mut stack[at..] {
        (entered.range_id, _) = entered.position.enter(true);
    }
    now
}
