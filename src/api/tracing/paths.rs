//! Where a span is in the call tree. It holds only its path's id, so that making one counts no
//! references. A thread that meets a path for the first time looks it up here.

use std::fmt::{Debug, Write};
use std::sync::Arc;

use hashbrown::HashMap;
use tracing_core::Metadata;
use tracing_core::field::Field;
use tracing_core::span::Attributes;

use crate::account::{
    Account, Edge, NO_RANGE, NO_TURN, Name, Path, Purpose, RangeId, Site, Source,
};
use crate::api::workers::{enter_slowly, leave};
use crate::report::MAX_PATHS;
use crate::sys::clock::{self, Ticks};
use crate::sys::lock::{Lazy, Lock};
use crate::sys::reentry::{FastPath, ReentryGuard, thread_key};
use crate::threads::{current, with_owner};

#[derive(Default)]
struct Known {
    paths: HashMap<u64, Arc<Path>>,
    /// How many were left when the unused ones were last dropped.
    kept: usize,
    /// One for each module that has spans, for the option `skip`.
    sites: HashMap<&'static str, &'static Site>,
}

/// `None` if the thread is inside the library.
fn with_known<R>(work: impl FnOnce(&mut Known) -> R) -> Option<R> {
    static KNOWN: Lazy<Lock<Known>> = Lazy::new(Lock::default);
    let _reentry_guard = ReentryGuard::enter()?;
    Some(work(&mut KNOWN.lock()))
}

impl Known {
    fn add(&mut self, path: Arc<Path>) {
        if self.paths.len() >= MAX_PATHS + 2 * self.kept {
            self.paths.retain(|_, path| Arc::strong_count(path) > 1);
            self.kept = self.paths.len();
        }
        self.paths.insert(Path::id(Some(&path)), path);
    }

    fn site(&mut self, span: &'static Metadata<'static>) -> &'static Site {
        let module = span.module_path().unwrap_or(span.target());
        self.sites.entry(module).or_insert_with(|| Box::leak(Box::new(Site { module })))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub path: u64,
    /// The thread that made the span, and the turn of its outermost loop.
    pub thread: usize,
    pub turn: u64,
}

/// Runs an operation that needs nothing learnt, also while a tool listens.
#[inline(always)]
fn update<R>(known: impl Fn(&Account) -> Option<R>) -> Option<R> {
    current::update(FastPath::of_this_thread(), &known)
        .or_else(|| with_owner(|owner| owner.update(&known))?)
}

impl Position {
    pub const TOP: Self = Self { path: 0, thread: 0, turn: NO_TURN };

    /// Of a span that is made where this thread is. `None` if it is skipped, or past a limit.
    pub fn of_child(span: &Attributes<'_>) -> Option<Self> {
        let address = std::ptr::from_ref(span.metadata()).addr() as u64;
        let known = update(|account| {
            Some(account.regions.path_at(address)?.map(|path| Self::new(account, path)))
        });
        known.unwrap_or_else(|| Self::learn(span, address))
    }

    #[inline(always)]
    fn new(account: &Account, path: &Arc<Path>) -> Self {
        Self { path: Path::id(Some(path)), thread: thread_key(), turn: account.regions.turn() }
    }

    #[cold]
    fn learn(span: &Attributes<'_>, address: u64) -> Option<Self> {
        let source = Source::Macro(with_known(|known| known.site(span.metadata()))?);
        let name = name_of(span);
        let (position, path) = with_owner(|owner| {
            owner.restructure(|account| {
                let path = account.regions.learn_path_at(address, Name::new(&name), source)?;
                Some((Self::new(account, &path), path))
            })
        })??;
        with_known(|known| known.add(path));
        Some(position)
    }

    /// Gives the time too. Only a poll is work, which tools see.
    #[inline(always)]
    pub fn enter(self, is_poll: bool) -> (RangeId, Ticks) {
        let is_for_another = is_poll && self.thread != thread_key();
        let purpose = Purpose { is_poll, is_for_another, turn: self.turn };
        let entered = current::edge(
            FastPath::of_this_thread(),
            #[inline(always)]
            |account, edge| Some((account.regions.enter_path(self.path, purpose, edge)?, edge.now)),
        );
        entered.unwrap_or_else(|| {
            // First, or the call would be shorter than its self time.
            let now = clock::now();
            (self.enter_slowly(purpose), now)
        })
    }

    #[cold]
    fn enter_slowly(self, purpose: Purpose) -> RangeId {
        let known = |account: &Account, edge: &mut Edge<'_>| {
            account.regions.enter_path(self.path, purpose, edge).map(Some)
        };
        with_owner(|owner| owner.edge(true, known, |_, _| None)).flatten().unwrap_or_else(|| {
            let path = with_known(|known| known.paths.get(&self.path).cloned()).flatten();
            let is_found = Path::id(path.as_ref()) == self.path;
            if is_found { enter_slowly(path.as_ref(), purpose) } else { NO_RANGE }
        })
    }

    /// Does `work` there, and adds a call if it has a `lifetime`.
    pub fn visit<R>(self, lifetime: Option<Ticks>, work: impl FnOnce() -> R) -> R {
        let (range_id, _) = self.enter(false);
        let result = work();
        leave(range_id, lifetime);
        result
    }

    pub fn add_call(self, lifetime: Ticks) {
        update(|account| account.regions.add_call(self.path, lifetime, self.turn))
            .unwrap_or_else(|| self.visit(Some(lifetime), || ()));
    }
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
