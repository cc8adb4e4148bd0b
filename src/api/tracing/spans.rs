//! What the layer knows of each living span.
//!
//! The usual place for that is the subscriber's extensions. They cost an allocation for each span
//! and a lock for each use, which is several times what timing does. So spans go in a small
//! direct-mapped cache, and the extensions hold only those whose entry is taken.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use tracing_core::Subscriber;
use tracing_core::span::Id;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use crate::account::Position;
use crate::sys::clock::{self, Ticks};

const CACHE_BITS: u32 = 10;
/// The top bits of a span's id count how often the id was reused. They are left out of the hash, so
/// that a loop's span keeps to one entry.
const GENERATION_BITS: u32 = 13;
/// No span has this id.
const FREE: u64 = 0;
const NEVER: Ticks = Ticks::MAX;

/// Relaxed atomics are enough: whoever hands a span to another thread also orders these for it.
#[derive(Debug, Default)]
pub struct SpanTimes {
    path: AtomicU64,
    thread: AtomicUsize,
    turn: AtomicU64,
    first_entered: AtomicU64,
    last_left: AtomicU64,
}

#[derive(Debug, Default)]
#[repr(align(64))]
struct CacheEntry {
    id: AtomicU64,
    span: SpanTimes,
}

pub struct Spans(Box<[CacheEntry]>);

impl Spans {
    pub fn new() -> Self {
        Self((0..1 << CACHE_BITS).map(|_| CacheEntry::default()).collect())
    }

    #[inline]
    fn entry(&self, id: &Id) -> &CacheEntry {
        let hash =
            (id.into_u64() & u64::MAX >> GENERATION_BITS).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        &self.0[(hash >> (u64::BITS - CACHE_BITS)) as usize]
    }

    #[inline]
    pub fn insert<S>(&self, id: &Id, context: &Context<'_, S>, position: Position)
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        let entry = self.entry(id);
        if entry.id.compare_exchange(FREE, id.into_u64(), Acquire, Relaxed).is_ok() {
            entry.span.begin(position);
        } else if let Some(registered) = context.span(id) {
            let span = SpanTimes::default();
            span.begin(position);
            registered.extensions_mut().replace(span);
        }
    }

    /// `None` for a span that is not timed.
    #[inline]
    pub fn with<S, R>(
        &self,
        id: &Id,
        context: &Context<'_, S>,
        work: impl FnOnce(&SpanTimes) -> R,
    ) -> Option<R>
    where
        S: Subscriber + for<'a> LookupSpan<'a>,
    {
        let entry = self.entry(id);
        if entry.id.load(Relaxed) == id.into_u64() {
            return Some(work(&entry.span));
        }
        context.span(id)?.extensions().get().map(work)
    }

    #[inline]
    pub fn remove(&self, id: &Id) {
        let entry = self.entry(id);
        if entry.id.load(Relaxed) == id.into_u64() {
            entry.id.store(FREE, Release);
        }
    }
}

impl std::fmt::Debug for Spans {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Spans").finish_non_exhaustive()
    }
}

impl SpanTimes {
    #[inline]
    fn begin(&self, Position { path, thread, turn }: Position) {
        self.path.store(path, Relaxed);
        self.thread.store(thread, Relaxed);
        self.turn.store(turn, Relaxed);
        self.first_entered.store(NEVER, Relaxed);
        self.last_left.store(NEVER, Relaxed);
    }

    #[inline]
    pub fn position(&self) -> Position {
        let Self { path, thread, turn, .. } = self;
        Position {
            path: path.load(Relaxed),
            thread: thread.load(Relaxed),
            turn: turn.load(Relaxed),
        }
    }

    #[inline]
    pub fn entered(&self, now: Option<Ticks>) {
        if let Some(now) = now.filter(|&now| now < self.first_entered.load(Relaxed)) {
            self.first_entered.store(now, Relaxed);
        }
    }

    #[inline]
    pub fn left(&self, now: Ticks) {
        self.last_left.store(now, Relaxed);
    }

    /// Its first entry and its last exit, unless it was never entered.
    #[inline]
    pub fn lifetime(&self) -> Option<[Ticks; 2]> {
        let first = Some(self.first_entered.load(Relaxed)).filter(|&first| first != NEVER)?;
        // A span whose last handle is dropped while it is entered closes before it is left.
        let last = Some(self.last_left.load(Relaxed)).filter(|&last| last != NEVER);
        Some([first, last.unwrap_or_else(clock::now)])
    }
}
