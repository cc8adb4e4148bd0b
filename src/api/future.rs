//! A future as a region.

use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::region::function_around;
use super::workers::{Entered, Place};
use crate::account::{Caller, Name, Site, Source};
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
    Timed { future: future.into_future(), call: Live::new(|| Call::new(name, at)) }
}

/// The future of [`future`]. It is `Send` if the one inside it is.
#[derive(Debug)]
#[must_use = "futures do nothing unless they are polled"]
pub struct Timed<F> {
    future: F,
    call: Live<Call>,
}

/// For `timed` on an `async fn`.
#[doc(hidden)]
impl<F> Timed<F> {
    #[inline(always)]
    pub fn of_function(site: &'static Site, item: &'static str, future: F) -> Self {
        Self { future, call: Live::new(|| Call::at(site, item, function_around)) }
    }

    #[inline(always)]
    pub fn of_literal(site: &'static Site, name: &'static str, future: F) -> Self {
        Self { future, call: Live::new(|| Call::at(site, name, |name| name)) }
    }
}

#[derive(Debug)]
struct Call {
    /// `None` if it is not timed, or has ended.
    place: Option<Place>,
    begun: Option<Ticks>,
}

impl Call {
    fn new(name: &str, at: Caller) -> Self {
        let (name, source) = (Name::new(name), Source::Call(at));
        let place = Place::ask(
            |account| account.regions.path_of_child(name, source).map(Some),
            |account| account.regions.learn_path_of_child(name, source).map(Some),
        );
        Self { place, begun: None }
    }

    fn at(site: &'static Site, text: &str, name_in: fn(&str) -> &str) -> Self {
        let source = Source::Macro(site);
        let place = Place::ask(
            |account| account.regions.path_at(source.address()).map(Option::<&_>::cloned),
            |account| {
                let name = Name::new(name_in(text));
                Some(account.regions.learn_path_at(source.address(), name, source))
            },
        );
        Self { place: place.filter(|place| place.path.is_some()), begun: None }
    }

    fn enter(&mut self) -> Option<Entered> {
        let place = self.place.as_ref()?;
        self.begun.get_or_insert_with(clock::now);
        Some(Entered::new(|| place.enter(true)))
    }

    fn end(&mut self, mut last_poll: Option<Entered>) {
        self.place = None;
        if let Some((stay, begun)) =
            last_poll.as_mut().and_then(|poll| poll.0.get_mut()).zip(self.begun)
        {
            stay.lifetime = Some(clock::now().saturating_sub(begun.max(threads::last_reset())));
        }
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
        let entered = call.enter();
        let poll = future.poll(context);
        if poll.is_ready() {
            call.end(entered);
        }
        poll
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if self.begun.is_some() {
            let entered = self.enter();
            self.end(entered);
        }
    }
}
