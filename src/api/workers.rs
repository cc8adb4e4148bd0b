//! Carrying a thread's place in the call tree to the threads that work for it.

use std::marker::PhantomData;
use std::sync::Arc;

use super::positions;
use crate::account::{
    Account, Action, Context, Name, NewRegion, OpenTimerId, Path, Position, ProfileInfo, RangeId,
    Verb,
};
use crate::sys::clock::Ticks;
use crate::sys::enable::{Live, NotSend};
use crate::threads::update;

/// A path of regions and the current profile, from [`here`]. It is `Clone`, `Send` and `Sync`, and
/// may outlive its region, its thread and a reset.
#[derive(Clone, Debug)]
pub struct Here(Live<Option<Workplace>>);

/// All that a thread takes over when it works for another.
#[derive(Clone, Debug)]
pub(crate) struct Workplace {
    pub position: Position,
    pub path: Option<Arc<Path>>,
    context: Context,
}

/// Until it is dropped, this thread works where a [`Here`] was taken. It is not `Send`.
#[derive(Debug)]
#[must_use = "the thread leaves when this is dropped: bind it with `let _task = …`"]
pub struct Entered {
    _stay: Live<Option<Stay>>,
    _thread: NotSend,
}

/// A thread's stay at a [`Workplace`], which ends when this is dropped.
#[derive(Debug)]
pub(crate) struct Stay {
    visit: RangeId,
    /// The first of the entries that put the caller's profiles in this thread's list of open timers.
    context: OpenTimerId,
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
    Here(Live::new(|| Workplace::new(None, |name| name)))
}

impl Here {
    /// Makes this thread work there until the guard is dropped, whatever it had open.
    ///
    /// The time is the region's self time, but adds no call. The thread's own regions earn none
    /// meanwhile.
    #[inline]
    pub fn enter(&self) -> Entered {
        let stay = || Some(self.0.get()?.as_ref()?.enter(false).0);
        Entered { _stay: Live::new(stay), _thread: PhantomData }
    }
}

impl Workplace {
    /// That of this thread, or of a `child` of its innermost region, whose name `name_in` finds in the
    /// text that it has. `None` if the call is ignored.
    #[inline(always)]
    pub fn new(child: Option<NewRegion<'_>>, name_in: fn(&str) -> &str) -> Option<Self> {
        #[inline(always)]
        fn at(account: &Account, path: Option<Arc<Path>>) -> Workplace {
            let position = positions::position(account, path.as_ref());
            Workplace { position, path, context: account.profiles.context() }
        }
        update(
            #[inline(always)]
            |account| Some(at(account, account.regions.path(child)?.cloned())),
            |owner| {
                let child =
                    child.map(|it| NewRegion { name: Name::new(name_in(it.name.text)), ..it });
                owner.restructure(|account| {
                    let path = account.regions.learn_path(child);
                    Some(at(account, path))
                })
            },
        )
    }

    /// Also gives the time.
    #[inline(never)]
    pub fn enter(&self, is_poll: bool) -> (Stay, Ticks) {
        self.enter_inline(is_poll)
    }

    /// For the bindings, where each function that is not inlined pays again to find its thread.
    #[inline(always)]
    pub fn enter_inline(&self, is_poll: bool) -> (Stay, Ticks) {
        let (visit, now) = positions::enter(self.position, is_poll, || self.path.clone());
        (Stay { visit, context: self.enter_context() }, now)
    }

    /// The first entry hides the thread's own profiles, even if the caller has none to put in their place.
    #[inline(always)]
    fn enter_context(&self) -> OpenTimerId {
        let [first, others @ ..] = &self.context;
        let id = change_context(Action::enter(first.as_deref(), true), first.as_ref());
        if id != OpenTimerId::NONE {
            for profile in others.iter().map_while(Option::as_ref) {
                change_context(Action::enter(Some(profile), false), Some(profile));
            }
        }
        id
    }
}

/// Gives [`OpenTimerId::NONE`] if nothing was entered.
#[inline(always)]
fn change_context(action: Action, profile: Option<&Arc<ProfileInfo>>) -> OpenTimerId {
    let changed = update(
        #[inline(always)]
        |account| match profile {
            // There is nothing to hide, and nothing to put in its place.
            None if account.profiles.is_idle() => Some(OpenTimerId::NONE),
            _ => account.profiles.change_context(action),
        },
        |owner| owner.adopt(profile, |account| account.profiles.learn_and_change_context(action)),
    );
    changed.unwrap_or_default()
}

impl Stay {
    /// Ends it as dropping does, and gives the time.
    #[inline]
    pub fn end(self) -> Ticks {
        std::mem::ManuallyDrop::new(self).leave()
    }

    /// See [`Workplace::enter_inline`].
    #[cfg(feature = "bindings")]
    #[inline(always)]
    pub fn end_inline(self) {
        std::mem::ManuallyDrop::new(self).leave_inline();
    }

    #[inline(never)]
    fn leave(&self) -> Ticks {
        self.leave_inline()
    }

    #[inline(always)]
    fn leave_inline(&self) -> Ticks {
        if self.context != OpenTimerId::NONE {
            change_context(Action::new(Verb::Leave, self.context), None);
        }
        positions::leave(self.visit)
    }
}

impl Drop for Stay {
    #[inline]
    fn drop(&mut self) {
        self.leave();
    }
}
