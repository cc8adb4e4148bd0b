//! A future as a region.

use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::positions;
use super::region::function_around;
use super::workers::{Stay, Workplace};
use crate::account::{Caller, NewRegion, Site, Source};
use crate::sys::clock::{self, Ticks};
use crate::sys::enable::Live;
use crate::threads;

/// Times a future as the region `name`, below the regions that are open now.
///
/// It is one call, from its first poll until it ends or is dropped. Each poll works at that path,
/// on whichever thread makes it, and only the polls are self time.
///
/// ```
/// # async fn read(_: &str) -> Vec<u8> { Vec::new() }
/// async fn load(path: &str) -> usize {
///     let bytes = timeprofile::future("load", read(path)).await;
///     timeprofile::region!("parse"); // it closes before any `.await`
///     bytes.len()
/// }
/// ```
#[inline]
#[track_caller]
pub fn future<F: IntoFuture>(name: &str, future: F) -> Timed<F::IntoFuture> {
    let at = Location::caller();
    Timed { future: future.into_future(), call: Live::new(|| AsyncCall::named(name, at)) }
}

/// The future of [`future`]. It is `Send` if the one inside it is.
#[derive(Debug)]
#[must_use = "futures do nothing unless they are polled"]
pub struct Timed<F> {
    future: F,
    call: Live<AsyncCall>,
}

/// For `timed` on an `async fn`.
#[doc(hidden)]
impl<F> Timed<F> {
    #[inline(always)]
    pub fn of_function(site: &'static Site, item: &'static str, future: F) -> Self {
        Self { future, call: Live::new(|| AsyncCall::of_site(site, item, function_around)) }
    }

    #[inline(always)]
    pub fn of_literal(site: &'static Site, name: &'static str, future: F) -> Self {
        Self { future, call: Live::new(|| AsyncCall::of_site(site, name, |name| name)) }
    }
}

/// The one call that a future counts as.
#[derive(Debug)]
struct AsyncCall {
    /// `None` if it is not timed, or has ended.
    workplace: Option<Workplace>,
    first_poll: Option<Ticks>,
    /// Reports show it as running.
    is_pending: bool,
}

impl AsyncCall {
    #[inline(always)]
    fn new(region: NewRegion<'_>, name_in: fn(&str) -> &str) -> Self {
        let workplace = Workplace::new(Some(region), name_in);
        Self { workplace, first_poll: None, is_pending: false }
    }

    fn named(name: &str, at: Caller) -> Self {
        Self::new(NewRegion::new(name, Source::Call(at)), |name| name)
    }

    fn of_site(site: &'static Site, text: &str, name_in: fn(&str) -> &str) -> Self {
        Self::new(NewRegion::fixed(text, Source::Macro(site)), name_in)
    }

    #[inline]
    fn begin_poll(&mut self) -> Option<Stay> {
        // A region that is skipped, or past a limit, has no path.
        let (stay, now) = self.workplace.as_ref().filter(|it| it.path.is_some())?.enter(true);
        self.first_poll.get_or_insert(now);
        Some(stay)
    }

    /// Has reports show it as running, or no longer.
    fn set_pending(&mut self, is_pending: bool) {
        if std::mem::replace(&mut self.is_pending, is_pending) != is_pending
            && let Some((Workplace { position, path, .. }, begun)) =
                self.workplace.as_ref().zip(self.first_poll)
        {
            let after_reset = begun.saturating_sub(threads::last_reset());
            let change = if is_pending { 1 } else { -1 };
            positions::add_open_call(*position, change, after_reset, path.as_ref());
        }
    }

    fn end(&mut self, now: Ticks) {
        if self.is_pending {
            self.set_pending(false);
        }
        // It is not moved out first: copying what was just written stalls the CPU.
        if let Some((workplace, first_poll)) = self.workplace.as_ref().zip(self.first_poll) {
            positions::add_call(workplace.position, [first_poll, now], || workplace.path.clone());
        }
        self.workplace = None;
    }
}

impl<F: Future> Future for Timed<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: `future` is never moved out of a pinned `Timed`, and `call` is not pinned.
        let (future, call) = unsafe {
            let Self { future, call } = self.get_unchecked_mut();
            (Pin::new_unchecked(future), call)
        };
        let Some(call) = call.get_mut() else { return future.poll(context) };
        let stay = call.begin_poll();
        let poll = future.poll(context);
        match stay.map(Stay::end) {
            Some(now) if poll.is_ready() => call.end(now),
            Some(_) => call.set_pending(true),
            None => {}
        }
        poll
    }
}

impl Drop for AsyncCall {
    #[inline]
    fn drop(&mut self) {
        if self.workplace.is_some() {
            self.end(clock::now());
        }
    }
}
