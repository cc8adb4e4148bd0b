//! The one way from a call to this thread's account.
//!
//! Every call that reads the clock is an [`Operation`], and goes through [`record`]. That first tries
//! the **fast path**, which takes no lock, allocates nothing and writes nothing shared. The fast path
//! gives up, having recorded nothing, if anything is out of the ordinary. The **slow path** then
//! deals with that and runs the same operation again:
//!
//! | Why the fast path gave up | What the slow path does first |
//! |---|---|
//! | It is the thread's first call | Makes its record |
//! | Another thread is reading, or has left a request | Waits for the reader, and acts on the requests |
//! | A tool or the trace listens | Nothing. It tries the fast path again, with them: see [`record_heard`] |
//! | The clock is not a steady counter | Nothing. Every call comes this way, still without a lock |
//! | The interval that ends is long | Nothing. Afterwards it adds that to the coverage of wall time, under a lock |
//! | TOTAL starts or stops apart from a kind | Nothing. It also takes no lock |
//! | The account lacks a transition, a node or a histogram's bucket | [`Operation::learn`] adds it, or finds that the call is a misuse |

use super::owner::{Owner, with_listener, with_owner};
use super::record::Record;
use crate::account::{Account, Edge};
use crate::sys::clock;
use crate::sys::reentry::FastPath;

/// A change to this thread's account at one reading of the clock, such as a start or a stop.
pub trait Operation: Copy {
    /// Its default is the result of a call that is ignored, because it has interrupted the library
    /// or comes after its thread's exit.
    type Output: Default;

    /// Makes the change if the account has all that it needs. Otherwise it changes nothing.
    fn apply(self, account: &Account, edge: &mut Edge<'_>) -> Option<Self::Output>;

    /// Makes the change unless it is a misuse, and prepares the account so that `apply` succeeds next time.
    fn learn(self, owner: &mut Owner) -> Self::Output;

    /// Runs outside the library, so it may call the user's code.
    #[inline(always)]
    fn before_slow_path(self) {}

    /// The slow path.
    #[inline(never)]
    fn record_slowly(self) -> Self::Output {
        if let Some(output) = record_heard(self) {
            return output;
        }
        self.before_slow_path();
        let record = |owner: &mut Owner| {
            let applied = owner.edge(
                #[inline(always)]
                |account, edge| self.apply(account, edge),
            );
            applied.unwrap_or_else(|| self.learn(owner))
        };
        with_owner(record).unwrap_or_default()
    }
}

/// Runs the operation on the fast path if it can, and else on the slow one.
///
/// Each path makes the operation for itself. So the fast one has to keep only the call's arguments
/// for the other, and they stay in their registers.
#[inline(always)]
pub fn record<O: Operation>(fast_path: FastPath, operation: impl Fn() -> O) -> O::Output {
    record_quickly(fast_path, operation())
        .unwrap_or_else(|| cold(move || operation().record_slowly()))
}

/// The fast path alone, for a caller that has more to do around the slow one.
#[inline(always)]
pub fn record_quickly<O: Operation>(fast_path: FastPath, operation: O) -> Option<O::Output> {
    on_fast_path(
        fast_path,
        #[inline(always)]
        |account| operation.apply(account, &mut account.fast_edge(clock::read_counter(), None)?),
    )
}

/// The fast path of a thread that tells a tool or the trace of each edge.
#[inline(always)]
pub fn record_heard<O: Operation>(operation: O) -> Option<O::Output> {
    with_listener(
        #[inline(always)]
        |account, listener| {
            operation.apply(account, &mut account.fast_edge(clock::read_counter(), Some(listener))?)
        },
    )
}

/// The same choice for a call that reads no clock, such as a question or a count of flops.
/// It gives `None` if the call is ignored.
#[inline(always)]
pub fn update<R>(
    apply: impl Fn(&Account) -> Option<R> + Copy,
    learn: impl FnOnce(&mut Owner) -> Option<R>,
) -> Option<R> {
    // Passed as it is, `apply` would be called through a function that is not inlined.
    #[allow(clippy::redundant_closure)]
    let quickly = on_fast_path(
        FastPath::of_this_thread(),
        #[inline(always)]
        |account| apply(account),
    );
    quickly
        .or_else(|| cold(move || with_owner(|owner| owner.update(apply).or_else(|| learn(owner)))?))
}

#[inline(always)]
fn on_fast_path<R>(fast_path: FastPath, apply: impl FnOnce(&Account) -> Option<R>) -> Option<R> {
    // SAFETY: an open fast path points to this thread's record, which the thread is not using.
    unsafe { (*fast_path.open()?.cast::<Record>()).account.update(apply) }
}

/// Keeps rare work, and the stack frame that it needs, out of the fast path's code.
#[inline(always)]
fn cold<R>(work: impl FnOnce() -> R) -> R {
    #[cold]
    #[inline(never)]
    fn call<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    // Wrapped again here, what the closure holds goes to the stack only on this branch.
    #[allow(clippy::redundant_closure)]
    call(move || work())
}
