//! The spans of the crate `tracing` as regions.

mod entered;
mod paths;
mod spans;

use tracing_core::Subscriber;
use tracing_core::span::{Attributes, Id};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use super::positions;
use crate::account::Position;
use crate::sys::clock;
use crate::sys::enable::Live;
use crate::sys::reentry::thread_key;

use spans::Spans;

/// A layer that makes each span a region, below its parent span.
///
/// A span is one call, from when it is first entered until it is last left, on any threads. Only the
/// time in which it is entered is self time.
///
/// ```
/// use tracing_subscriber::prelude::*;
///
/// tracing_subscriber::registry().with(timeprofile::tracing::layer()).init();
///
/// let _solve = tracing::info_span!("solve").entered();
/// timeprofile::region!("smooth"); // solve > smooth
/// ```
pub fn layer() -> Layer {
    Layer(Live::new(Spans::new))
}

/// The layer of [`layer`].
#[derive(Debug)]
pub struct Layer(Live<Spans>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    #[inline]
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(spans) = self.0.get() else { return };
        let position = if attributes.is_contextual() {
            paths::of_new_span(attributes)
        } else {
            // A parent that is filtered out or skipped passes its children on to its own.
            let ancestors = context.span_scope(id).into_iter().flatten().skip(1);
            let mut timed =
                ancestors.filter_map(|it| spans.with(&it.id(), &context, |span| span.position()));
            // The visit only looks a path up, and is no work for the parent's thread.
            let parent = Position { thread: thread_key(), ..timed.next().unwrap_or(Position::TOP) };
            let (at_parent, _) = entered::visit(parent, false);
            let position = paths::of_new_span(attributes);
            positions::leave(at_parent);
            position
        };
        if let Some(position) = position {
            spans.insert(id, &context, position);
        }
    }

    #[inline]
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        let Some(spans) = self.0.get() else { return };
        spans.with(id, &context, |span| span.entered(entered::enter(id, span.position())));
    }

    #[inline]
    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        let Some(spans) = self.0.get() else { return };
        let now = entered::exit(id);
        spans.with(id, &context, |span| span.left(now.unwrap_or_else(clock::now)));
    }

    #[inline]
    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let Some(spans) = self.0.get() else { return };
        let call = spans.with(&id, &context, |span| Some((span.position(), span.lifetime()?)));
        spans.remove(&id);
        if let Some((position, lifetime)) = call.flatten() {
            positions::add_call(position, lifetime, || paths::find(position));
        }
    }
}
