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
///
/// - A span's region has its name. Fields and events are not recorded.
/// - It lies below the spans and regions that were open where it was made, on whatever thread it is
///   entered. With `parent:` it lies below that span, or at the top for `None`.
/// - Its call is counted when it closes, and each entry is a range for tools. A span that is never
///   entered is no call.
/// - Spans may exit in any order. Time goes to the one that was entered last, and the others go on
///   when it exits.
/// - An exit closes the regions that were opened since the entry, and a region's end ends the
///   entries made inside it. The report counts both as closed early. A span that outlives its
///   region is timed again from its next entry.
/// - `skip=CRATE` knows a span's crate by its module. The layer takes spans of every level, and so
///   turns them all on: `layer().with_filter(LevelFilter::INFO)` takes fewer. Without `enable` it
///   does nothing, but the registry still works.
/// - A span must exit on the thread that entered it, as the registry also requires. In async code,
///   use `instrument` and hold no guard across an `.await`.
/// - Spans nested deeper than 1,024 go untimed. Past 100,000 paths of spans in a process, those
///   that no thread's tree still has are forgotten, and a span that still lives at one is no longer
///   timed.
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
