//! Everything that a call can do to its thread's account at a reading of the clock. The Rust API
//! and the bindings for other languages both use these.

use std::sync::Arc;

use super::dispatch::Operation;
use super::owner::{Owner, with_owner};
use crate::account::{
    Account, Action, CallSite, Caller, Edge, NO_RANGE, Name, NewRegion, OpenTimerId, Path,
    Position, RangeId, Source, Verb, WrongEnd,
};
use crate::sys::clock::Ticks;
use crate::sys::reentry::thread_key;
use crate::tools::device;

/// Starts, stops or switches a kind. It gives the timer that it opened, or else the one that it
/// closed, or [`OpenTimerId::NONE`] if it is refused.
#[derive(Clone, Copy, Debug)]
pub struct KindChange(pub Action, pub Option<CallSite>);

impl KindChange {
    #[inline(always)]
    pub fn close(timer_id: OpenTimerId) -> Self {
        Self(Action::new(Verb::Close, timer_id), None)
    }
}

impl Operation for KindChange {
    type Output = OpenTimerId;

    #[inline(always)]
    fn apply(self, account: &Account, edge: &mut Edge<'_>) -> Option<OpenTimerId> {
        account.profiles.follow(self.0, self.1, edge)
    }

    fn learn(self, owner: &mut Owner) -> OpenTimerId {
        let Self(action, at) = self;
        if action.closes() && action.timer_id == OpenTimerId::NONE {
            // The guard of a scope that went untimed has nothing to close.
            return OpenTimerId::NONE;
        }
        owner.adopt_profile_of(action);
        owner.learn(action.opens(), |account, edge| {
            account.profiles.learn_and_follow(action, at, edge)
        })
    }

    #[inline(always)]
    fn before_slow_path(self) {
        if device::is_syncing() {
            let is_top_level = with_owner(|owner| {
                owner.adopt_profile_of(self.0);
                owner.update(|account| account.profiles.is_top_level(self.0))
            });
            device::sync(is_top_level == Some(true));
        }
    }
}

/// Opens a region, and gives the id that closes it.
impl Operation for NewRegion<'_> {
    type Output = RangeId;

    #[inline(always)]
    fn apply(self, account: &Account, edge: &mut Edge<'_>) -> Option<RangeId> {
        account.regions.open(self, edge).inspect(|_| account.note_opened(self.flags))
    }

    fn learn(self, owner: &mut Owner) -> RangeId {
        owner.learn(true, |account, edge| account.regions.learn_and_open(self, edge))
    }
}

/// Opens the region that this place in the source has opened here before, if it has. A macro tries
/// this first, and so need not pass its name. The second field has the flags for its id.
#[derive(Clone, Copy, Debug)]
pub struct KnownRegion(pub Source, pub RangeId);

impl Operation for KnownRegion {
    type Output = Option<RangeId>;

    #[inline(always)]
    fn apply(self, account: &Account, edge: &mut Edge<'_>) -> Option<Option<RangeId>> {
        account
            .regions
            .open_known(self.0, self.1, edge)
            .inspect(|_| account.note_opened(self.1))
            .map(Some)
    }

    fn learn(self, _: &mut Owner) -> Option<RangeId> {
        None
    }
}

/// Closes a range and all that are open inside it, and gives the time.
#[derive(Clone, Copy, Debug)]
pub enum Close {
    Region(RangeId),
    LastTurn(RangeId),
    Visit(RangeId),
}

impl Operation for Close {
    type Output = Ticks;

    #[inline(always)]
    fn apply(self, account: &Account, edge: &mut Edge<'_>) -> Option<Ticks> {
        match self {
            Self::Region(range) => account.regions.close(range, edge),
            Self::LastTurn(range) => account.regions.last_turn(range, edge),
            Self::Visit(range) => account.regions.leave_path(range, edge),
        }
        .or_else(|| (edge.is_slow && self.range() == NO_RANGE).then_some(()))
        .map(|()| edge.now)
    }

    fn learn(self, owner: &mut Owner) -> Ticks {
        owner.learn(false, |account, edge| {
            account.regions.close_with_inner(self.range(), edge);
            edge.now
        })
    }
}

impl Close {
    fn range(self) -> RangeId {
        let (Self::Region(range) | Self::LastTurn(range) | Self::Visit(range)) = self;
        range
    }
}

/// Counts bytes for the innermost region, closes it, and gives the time.
#[cfg(feature = "bindings")]
#[derive(Clone, Copy, Debug)]
pub struct CloseWithBytes(pub RangeId, pub u64);

#[cfg(feature = "bindings")]
impl Operation for CloseWithBytes {
    type Output = Ticks;

    #[inline(always)]
    fn apply(self, account: &Account, edge: &mut Edge<'_>) -> Option<Ticks> {
        account.regions.close_with_bytes(self.0, self.1, edge).map(|()| edge.now)
    }

    fn learn(self, owner: &mut Owner) -> Ticks {
        // If the region was never opened, its bytes are not the enclosing one's.
        if self.0 == NO_RANGE {
            return 0;
        }
        owner.update(|account| account.regions.add_bytes(self.1));
        Close::Region(self.0).learn(owner)
    }
}

/// Closes the region that `begin` opened with this name. It gives what was wrong, if anything.
#[derive(Clone, Copy, Debug)]
pub struct EndRegion<'a>(pub Name<'a>, pub Source);

impl Operation for EndRegion<'_> {
    type Output = Option<Box<WrongEnd>>;

    #[inline(always)]
    fn apply(self, account: &Account, edge: &mut Edge<'_>) -> Option<Self::Output> {
        match self.1 {
            #[cfg(feature = "bindings")]
            Source::Handle(_) => account.regions.end_known(self.1, edge),
            _ => account.regions.end(self.0, self.1, edge),
        }
        .map(|()| None)
    }

    fn learn(self, owner: &mut Owner) -> Self::Output {
        owner.learn(false, |account, edge| {
            account.regions.learn_and_end(self.0, self.1, edge).map(Box::new)
        })
    }
}

/// Ends a loop's turn, if one is open, and begins the one with this number.
#[derive(Clone, Copy, Debug)]
pub struct NextTurn {
    pub whole_loop: RangeId,
    pub turn: RangeId,
    pub number: u64,
    pub at: Caller,
}

impl Operation for NextTurn {
    type Output = RangeId;

    #[inline(always)]
    fn apply(self, account: &Account, edge: &mut Edge<'_>) -> Option<RangeId> {
        match (self.whole_loop, self.turn) {
            (NO_RANGE, _) => Some(NO_RANGE),
            (whole_loop, NO_RANGE) => account.regions.first_turn(whole_loop, self.number, edge),
            (_, turn) => account.regions.lap(turn, self.number, edge),
        }
    }

    fn learn(self, owner: &mut Owner) -> RangeId {
        let Self { whole_loop, turn, number, at } = self;
        owner.learn(turn == NO_RANGE, |account, edge| {
            account.regions.learn_turn([whole_loop, turn], number, Source::Call(at), edge)
        })
    }
}

/// Goes to a position that may be another thread's. It gives the id that leaves it, and the time.
#[derive(Clone, Copy, Debug)]
pub struct EnterPosition<F> {
    pub position: Position,
    /// A poll of a future, or an entry of a span, is also a range for tools.
    pub is_poll: bool,
    /// Gives the position's path, which is needed only at this thread's first visit.
    pub find_path: F,
}

impl<F: Fn() -> Option<Arc<Path>> + Copy> Operation for EnterPosition<F> {
    type Output = (RangeId, Ticks);

    #[inline(always)]
    fn apply(self, account: &Account, edge: &mut Edge<'_>) -> Option<(RangeId, Ticks)> {
        let is_helping = self.position.thread != thread_key();
        Some((account.regions.enter_path(self.position, self.is_poll, is_helping, edge)?, edge.now))
    }

    fn learn(self, owner: &mut Owner) -> (RangeId, Ticks) {
        let path = (self.find_path)();
        owner.learn(true, |account, edge| {
            if Path::id(path.as_ref()) != self.position.path {
                // The path has been forgotten, so there is nowhere to go.
                return (NO_RANGE, edge.now);
            }
            account.regions.learn_visit(path.as_ref());
            self.apply(account, edge).unwrap_or_else(|| (account.regions.open_untimed(), edge.now))
        })
    }
}
