//! Where a span is in the call tree. A span holds only the id of its path, so that making one
//! touches no reference count. A thread that enters a path for the first time looks it up here.

use std::fmt::{Debug, Write};
use std::sync::Arc;

use hashbrown::HashMap;
use tracing_core::field::Field;
use tracing_core::span::Attributes;

use crate::account::{Account, NewRegion, Path, Position, Source};
use crate::api::positions::position;
use crate::report::MAX_PATHS;
use crate::sys::lock::{Lazy, Lock};
use crate::threads::update;

#[derive(Default)]
struct SpanPaths {
    by_id: HashMap<u64, Arc<Path>>,
    /// How many were left when the unused ones were last dropped.
    kept: usize,
}

static PATHS: Lazy<Lock<SpanPaths>> = Lazy::new(Lock::default);

impl SpanPaths {
    fn add(&mut self, path: Arc<Path>) {
        if self.by_id.len() >= MAX_PATHS + 2 * self.kept {
            self.by_id.retain(|_, path| Arc::strong_count(path) > 1);
            self.kept = self.by_id.len();
        }
        self.by_id.insert(Path::id(Some(&path)), path);
    }
}

/// For a caller that is in the library.
pub fn find(position: Position) -> Option<Arc<Path>> {
    PATHS.lock().by_id.get(&position.path).cloned()
}

/// The position of a span that is made where this thread is. `None` if it is skipped, or past a limit.
pub fn of_new_span(span: &Attributes<'_>) -> Option<Position> {
    let source = Source::Span(span.metadata());
    let known = |account: &Account| {
        let path = account.regions.path(Some(NewRegion::fixed("", source)))?;
        Some(path.map(|path| position(account, Some(path))))
    };
    update(known, |owner| {
        let name = name_of(span);
        let (position, path) = owner.restructure(|account| {
            let path = account.regions.learn_path(Some(NewRegion::fixed(&name, source)))?;
            Some((position(account, Some(&path)), path))
        })?;
        PATHS.lock().add(path);
        Some(Some(position))
    })?
}

/// The crate `profiling` gives the spans of all functions one name, and their own as a message.
fn name_of(span: &Attributes<'_>) -> String {
    let mut message = String::new();
    if span.metadata().name() == "function_scope" {
        span.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "message" {
                let _ = write!(message, "{value:?}");
            }
        });
    }
    if message.is_empty() { span.metadata().name().to_owned() } else { message }
}
