//! The states of the machine: the lists of open timers that a thread has met.
//!
//! Each list is stored once, as its latest timer and the index of the list before that. So a list's
//! index can stand for it as a [`State`], and lists that begin alike share their memory.

use hashbrown::HashMap;

use crate::account::RangeId;
use crate::account::cells::RelaxedU64;
use crate::account::waiting::MAY_WAIT;
use crate::sys::clock::Ticks;

/// Tells one open timer from all others on its thread. From the top, it has 32 bits for the
/// profile, 16 for the scope's number, which is 0 for a `start`, and 16 for the kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct OpenTimerId(u64);

impl OpenTimerId {
    /// The id of no timer: no profile has the index 0.
    pub const NONE: Self = Self(0);

    /// The id that `start` gives a profile's first kind.
    #[inline(always)]
    pub fn of_profile(profile: usize) -> Self {
        Self((profile as u64) << 32)
    }

    /// The id that `start` gives this kind. `self` must come from [`Self::of_profile`].
    #[inline(always)]
    pub fn with_kind(self, kind: usize) -> Self {
        Self(self.0 + u64::from(kind as u16))
    }

    #[inline(always)]
    pub fn profile(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline(always)]
    pub fn kind(self) -> usize {
        (self.0 as u16).into()
    }

    /// Scopes of one kind can nest. They are numbered from 1, so that each guard closes its own.
    #[inline(always)]
    fn number(self) -> u16 {
        (self.0 >> 16) as u16
    }

    /// The id that `start` gives the same kind.
    #[inline]
    pub(super) fn started(self) -> Self {
        Self(self.0 & !(0xFFFF << 16))
    }

    #[inline(always)]
    pub(super) fn is_started(self) -> bool {
        self.number() == 0
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0
    }

    #[cfg(feature = "bindings")]
    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// Its id among the ranges that tools see. The top bit keeps it apart from those of regions.
    #[inline(always)]
    pub(super) fn range_id(self) -> RangeId {
        self.0 | 1 << 63
    }
}

/// The index of TOTAL among the global timers. For a kind, it means that it has no global timer.
pub const GLOBAL_TOTAL: u32 = 0;

/// An entry of a list, with all that the rules need to know of it. So a list means the same to them
/// even after another profile has taken over an index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OpenTimer {
    pub timer_id: OpenTimerId,
    /// The index of its set of kinds, as this thread numbers them.
    pub kind_set: u32,
    pub global: u32,
    pub is_in_global_total: bool,
    pub is_total: bool,
    /// It is a kind whose time is waiting.
    pub waits: bool,
    /// Its kind's interval began together with TOTAL's.
    pub shares: bool,
    pub entry_type: EntryType,
}

/// A list also has entries for a worker's caller, which time nothing: see [`super::context`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EntryType {
    #[default]
    Timer,
    FirstOfContext,
    InContext,
}

/// A list's index, shifted into its place in a transition's key, and [`MAY_WAIT`] if its latest
/// kind waits. The default is the empty list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct State(u32);

impl State {
    /// The state lies above the bits in which keys differ by their verb, and by any of the usual
    /// kinds.
    pub const SHIFT: u32 = 9;

    fn new(list: usize) -> Self {
        Self((list as u32) << Self::SHIFT)
    }

    #[inline(always)]
    fn list(self) -> usize {
        ((self.0 & !MAY_WAIT) >> Self::SHIFT) as usize
    }

    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.0
    }

    /// It leaves out the bits below the state's, so they may be those of a key.
    #[inline(always)]
    pub fn from_bits(bits: u32) -> Self {
        Self(bits >> Self::SHIFT << Self::SHIFT)
    }
}

#[derive(Clone, Debug, Default)]
struct List {
    /// The thread's waiting while it was in this state.
    waiting: RelaxedU64,
    latest: OpenTimer,
    before: State,
    /// The first list that was made by adding a timer to this one. Most lists never get a second,
    /// and those are kept in a map.
    first_longer: State,
    len: u16,
    highest_number: u16,
}

#[derive(Clone, Debug)]
pub struct Lists {
    lists: Vec<List>,
    longer: HashMap<(State, OpenTimerId), State>,
    scratch: Vec<OpenTimer>,
    /// Whether any list has waiting, so that a thread that never waits need not look.
    has_waiting: RelaxedU64,
}

impl Default for Lists {
    fn default() -> Self {
        let (longer, scratch, has_waiting) = Default::default();
        Self { lists: vec![List::default()], longer, scratch, has_waiting }
    }
}

impl Lists {
    pub fn count(&self) -> usize {
        self.lists.len()
    }

    pub fn len(&self, state: State) -> usize {
        self.list(state).len.into()
    }

    /// The entries of a list, latest first.
    pub fn timers(&self, state: State) -> impl Iterator<Item = &OpenTimer> {
        let mut list = self.list(state);
        std::iter::from_fn(move || {
            (list.len > 0).then(|| {
                let before = self.list(list.before);
                &std::mem::replace(&mut list, before).latest
            })
        })
    }

    #[inline]
    pub fn with(&mut self, before: State, latest: OpenTimer) -> State {
        let is_kind = latest.entry_type == EntryType::Timer && !latest.is_total;
        let waits = if is_kind { latest.waits } else { before.0 & MAY_WAIT != 0 };
        let new = State(State::new(self.lists.len()).0 | if waits { MAY_WAIT } else { 0 });
        let List { len, highest_number, first_longer, .. } = *self.list(before);
        let is_it =
            |state: State| self.lists.get(state.list()).is_some_and(|list| list.latest == latest);
        if first_longer == State::default() {
            self.lists[before.list()].first_longer = new;
        } else if is_it(first_longer) {
            return first_longer;
        } else {
            let known = self.longer.entry((before, latest.timer_id)).or_insert(new);
            if is_it(*known) {
                return *known;
            }
            *known = new;
        }
        let highest_number = highest_number.max(latest.timer_id.number());
        self.lists.push(List {
            waiting: RelaxedU64::new(0),
            latest,
            before,
            len: len + 1,
            highest_number,
            first_longer: State::default(),
        });
        new
    }

    /// The list without this timer, and the timer's entry. `None` if it is not in the list.
    pub fn without(
        &mut self,
        mut state: State,
        timer_id: OpenTimerId,
    ) -> Option<(State, OpenTimer)> {
        self.scratch.clear();
        loop {
            let List { latest, before, len, .. } = *self.list(state);
            match len {
                0 => return None,
                _ if latest.timer_id == timer_id => {
                    return Some((self.with_scratch(before), latest));
                }
                _ => self.scratch.push(latest),
            }
            state = before;
        }
    }

    /// Forgets every list but this one, and gives its new state.
    pub fn keep_only(&mut self, state: State) -> State {
        self.scratch = self.timers(state).copied().collect();
        self.lists.clear();
        self.lists.push(List::default());
        self.longer.clear();
        self.with_scratch(State::default())
    }

    /// An id for a new scope of the kind that `started` names. Its number is kept small, so that
    /// the same states come up again.
    pub fn scope(&self, state: State, started: OpenTimerId) -> OpenTimerId {
        let List { len, highest_number, .. } = *self.list(state);
        let numbered = |number: u16| OpenTimerId(started.0 | u64::from(number) << 16);
        if highest_number <= 2 * len {
            return numbered(highest_number + 1);
        }
        let mut candidates = (1..=len + 1).rev().map(numbered);
        let unused =
            candidates.find(|&timer_id| self.timers(state).all(|open| open.timer_id != timer_id));
        unused.unwrap_or(OpenTimerId::NONE)
    }

    #[inline(always)]
    pub fn book_waiting(&self, state: State, stretch: Ticks) {
        self.lists.get(state.list()).inspect(|list| list.waiting.add(stretch));
        self.has_waiting.set(1);
    }

    /// The waiting in each state.
    pub fn waiting(&self) -> impl Iterator<Item = (State, Ticks)> {
        let lists = if self.has_waiting.get() == 0 { &[] } else { &self.lists[..] };
        lists.iter().enumerate().map(|(at, list)| (State::new(at), list.waiting.get()))
    }

    pub fn clear_waiting(&mut self) {
        if self.has_waiting.replace(0) != 0 {
            self.lists.iter().for_each(|list| list.waiting.set(0));
        }
    }

    fn with_scratch(&mut self, mut state: State) -> State {
        while let Some(timer) = self.scratch.pop() {
            state = self.with(state, timer);
        }
        state
    }

    fn list(&self, state: State) -> &List {
        &self.lists[state.list()]
    }
}
