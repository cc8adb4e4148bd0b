//! Carrying a thread's place in the call tree to the threads that work for it.

use std::marker::PhantomData;
use std::sync::Arc;

use crate::account::{
    Account, Action, Context, NO_RANGE, NO_TURN, OpenTimerId, Path, ProfileInfo, Purpose, RangeId,
    Verb,
};
use crate::sys::clock::Ticks;
use crate::sys::enable::{Live, NotSend};
use crate::sys::reentry::{FastPath, thread_key};
use crate::threads::{current, with_owner};

/// A path of regions and the current profile, from [`here`]. It is `Clone`, `Send` and `Sync`, and
/// may outlive its region, its thread and a reset.
#[derive(Clone, Debug)]
pub struct Here(pub(super) Live<Place>);

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub path: Option<Arc<Path>>,
    context: Context,
    thread: usize,
    turn: u64,
}

/// Until it is dropped, this thread works where a [`Here`] was taken. It is not `Send`.
#[derive(Debug)]
#[must_use = "the thread leaves when this is dropped: bind it with `let _task = …`"]
pub struct Entered(pub(super) Live<Stay>, NotSend);

#[derive(Debug)]
pub(super) struct Stay {
    range_id: RangeId,
    context: OpenTimerId,
    /// Of a future that ends with this poll.
    pub lifetime: Option<Ticks>,
}

/// Where this thread is: its open regions, and the profile that [`scope`](crate::scope) would charge.
///
/// Workers that [`enter`](Here::enter) it have their regions below the caller's, and not at the top.
///
/// ```
/// timeprofile::region!("smooth");
/// let here = timeprofile::here();
/// std::thread::scope(|threads| {
///     for _ in 0..4 {
///         threads.spawn(|| {
///             let _task = here.enter();
///             timeprofile::region!("patch"); // smooth > patch
///         });
///     }
/// });
/// ```
#[inline]
pub fn here() -> Here {
    Here(Live::new(|| {
        Place::ask(|account| account.regions.path(), |account| Some(account.regions.learn_path()))
            .unwrap_or(Place::NOWHERE)
    }))
}

impl Here {
    /// Makes this thread work there until the guard is dropped, whatever it had open.
    ///
    /// The time is the region's self time, but adds no call. The thread's own regions earn none
    /// meanwhile.
    #[inline]
    pub fn enter(&self) -> Entered {
        Entered::new(|| self.0.get().map_or(Stay::NONE, |place| place.enter(false)))
    }
}

impl Place {
    const NOWHERE: Self =
        Self { path: None, context: [None, None, None, None], thread: 0, turn: NO_TURN };

    /// This thread's place, with the path that is `known`, or else that it is to `learn`.
    #[inline]
    pub fn ask(
        known: impl Fn(&Account) -> Option<Option<Arc<Path>>>,
        learn: impl FnOnce(&mut Account) -> Option<Option<Arc<Path>>>,
    ) -> Option<Self> {
        let place = |account: &Account, path| Self {
            path,
            context: account.profiles.context(),
            thread: thread_key(),
            turn: account.regions.turn(),
        };
        let known = |account: &Account| Some(place(account, known(account)?));
        current::update(FastPath::of_this_thread(), known).or_else(|| {
            with_owner(|owner| {
                owner.update(known).or_else(|| {
                    owner.restructure(|account| learn(account).map(|path| place(account, path)))
                })
            })?
        })
    }

    #[inline(never)]
    pub fn enter(&self, is_poll: bool) -> Stay {
        let (path, purpose) = (
            Path::id(self.path.as_ref()),
            Purpose { is_poll, is_for_another: self.thread != thread_key(), turn: self.turn },
        );
        let entered = current::edge(
            FastPath::of_this_thread(),
            #[inline(always)]
            |account, edge| {
                Some((account.regions.enter_path(path, purpose, edge)?, account.profiles.is_idle()))
            },
        );
        let (range_id, is_idle) =
            entered.unwrap_or_else(|| (enter_slowly(self.path.as_ref(), purpose), false));
        let context = if is_idle && self.context[0].is_none() {
            OpenTimerId::NONE
        } else {
            self.enter_context()
        };
        Stay { range_id, context, lifetime: None }
    }

    /// The first step hides the thread's own profiles, even if there is none to put in their place.
    #[inline(always)]
    fn enter_context(&self) -> OpenTimerId {
        let first = step(Action::enter(self.context[0].as_deref(), true), self.context[0].as_ref());
        if first != OpenTimerId::NONE {
            for profile in self.context[1..].iter().map_while(Option::as_ref) {
                step(Action::enter(Some(profile), false), Some(profile));
            }
        }
        first
    }
}

#[cold]
pub(super) fn enter_slowly(path: Option<&Arc<Path>>, purpose: Purpose) -> RangeId {
    let entered = with_owner(|owner| {
        owner.edge(
            true,
            |account, edge| account.regions.enter_path(Path::id(path), purpose, edge),
            |account, edge| account.regions.learn_and_enter_path(path, purpose, edge),
        )
    });
    entered.unwrap_or(NO_RANGE)
}

/// Leaves a path, and gives the time if that was on the hot path. A call that ends has a `lifetime`.
#[inline(always)]
pub(super) fn leave(range_id: RangeId, lifetime: Option<Ticks>) -> Option<Ticks> {
    #[cold]
    fn slowly(range_id: RangeId, lifetime: Option<Ticks>) {
        with_owner(|owner| {
            owner.edge(
                false,
                |account, edge| account.regions.leave_path(range_id, lifetime, edge),
                |account, edge| account.regions.close_with_inner(range_id, lifetime, edge),
            )
        });
    }
    let left = current::edge(
        FastPath::of_this_thread(),
        #[inline(always)]
        |account, edge| account.regions.leave_path(range_id, lifetime, edge).map(|()| edge.now),
    );
    if left.is_none() && range_id != NO_RANGE {
        slowly(range_id, lifetime);
    }
    left
}

#[inline(always)]
fn step(action: Action, profile: Option<&Arc<ProfileInfo>>) -> OpenTimerId {
    #[cold]
    fn slowly(action: Action, profile: Option<&Arc<ProfileInfo>>) -> OpenTimerId {
        with_owner(|owner| owner.change_context(action, profile)).unwrap_or(OpenTimerId::NONE)
    }
    let changed = current::update(FastPath::of_this_thread(), |account| {
        account.profiles.change_context(action)
    });
    changed.unwrap_or_else(|| slowly(action, profile))
}

impl Stay {
    const NONE: Self = Self { range_id: NO_RANGE, context: OpenTimerId::NONE, lifetime: None };

    #[inline(never)]
    fn leave(&self) {
        if self.context != OpenTimerId::NONE {
            step(Action::new(Verb::Leave, self.context), None);
        }
        leave(self.range_id, self.lifetime);
    }
}

impl Entered {
    #[inline(always)]
    pub(super) fn new(enter: impl FnOnce() -> Stay) -> Self {
        Self(Live::new(enter), PhantomData)
    }
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        self.0.get().into_iter().for_each(Stay::leave);
    }
}
