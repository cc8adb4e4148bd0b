//! The parts of a row whose size varies. They are kept apart so that [`Stats`] can be `Copy`.

use super::activity::MAX_THREADS_HERE;
use super::histogram::Histogram;
use super::spread::Times;
use super::{Spread, Stats, Steps};

#[derive(Clone, Debug, Default)]
pub(crate) struct Detail {
    /// Empty for global timers, and wherever a report of version 1 went in.
    pub histogram: Histogram,
    /// Sorted by thread. They are not saved, so only the process that measured them has them.
    pub by_thread: Vec<ThreadTimes>,
    /// For the turns of a loop, unless a report of version 1 went in.
    pub steps: Option<Box<Steps>>,
    /// The rank and the number of the first few threads that were in this very row at the capture.
    pub who_is_here: Vec<[u32; 2]>,
    /// Not saved either.
    pub presence: Presence,
}

/// How threads came to be in a region, from which its wall time follows. Times are in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Presence {
    /// The elapsed time of threads that opened it, and the work of those that entered it.
    pub opened: u64,
    pub visited: u64,
    /// The part of its waiting that was in a task, a poll or a span, which its thread's own sum lacks.
    pub waited_in_visits: u64,
    /// How often a thread entered it, or polled a future in it.
    pub tasks: u64,
    /// The number of its pending futures, and the sum of their starts, in ticks since the last reset. Both wrap.
    pub open_calls: [u64; 2],
    /// It was opened by a thread that had entered its parent, or it is a future.
    pub is_workers: bool,
    /// A thread entered it, or polled a future in it.
    pub is_in_team: bool,
    /// A thread entered it for a task, if only the one that opened it.
    pub has_tasks: bool,
    /// It is a thread's innermost open region.
    pub is_here: bool,
}

impl Presence {
    pub fn add(&mut self, other: Self) {
        self.opened = self.opened.saturating_add(other.opened);
        self.visited = self.visited.saturating_add(other.visited);
        self.waited_in_visits = self.waited_in_visits.saturating_add(other.waited_in_visits);
        self.tasks = self.tasks.saturating_add(other.tasks);
        self.open_calls = [0, 1].map(|at| self.open_calls[at].wrapping_add(other.open_calls[at]));
        self.is_workers |= other.is_workers;
        self.has_tasks |= other.has_tasks;
        self.is_in_team |= other.is_in_team;
        self.is_here |= other.is_here;
    }
}

/// One thread's part of a row's times.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ThreadTimes {
    pub thread: u32,
    pub times: Times,
    /// As in [`Presence`], for this thread alone.
    pub opened: u64,
    pub waited_in_visits: u64,
    pub is_in_team: bool,
    pub is_here: bool,
}

/// It ignores `by_thread`, so that a report equals what is read back from its file.
impl PartialEq for Detail {
    fn eq(&self, other: &Self) -> bool {
        self.histogram == other.histogram
            && self.steps == other.steps
            && self.who_is_here == other.who_is_here
    }
}

impl ThreadTimes {
    fn combine(&mut self, other: Self, combine: fn(u64, u64) -> u64) {
        self.times = std::array::from_fn(|at| combine(self.times[at], other.times[at]));
        self.opened = combine(self.opened, other.opened);
        self.waited_in_visits = combine(self.waited_in_visits, other.waited_in_visits);
        self.is_in_team |= other.is_in_team;
        self.is_here |= other.is_here;
    }
}

impl Detail {
    /// `counts` has the number of finished intervals on our side and on theirs.
    pub fn merge(&mut self, other: &Self, counts: [u64; 2]) {
        if self.lacks_lengths(other, counts) {
            (self.histogram, self.steps) = Default::default();
        } else {
            self.histogram.merge(&other.histogram);
            match (&mut self.steps, &other.steps) {
                (Some(ours), Some(theirs)) => ours.merge(theirs),
                (ours, theirs) => *ours = ours.take().or_else(|| theirs.clone()),
            }
        }
        other.by_thread.iter().for_each(|times| self.add_thread_times(*times));
        self.presence.add(other.presence);
        for &who in &other.who_is_here {
            self.who_is_here.insert(self.who_is_here.partition_point(|&ours| ours < who), who);
            self.who_is_here.truncate(MAX_THREADS_HERE);
        }
    }

    pub fn add_thread_times(&mut self, theirs: ThreadTimes) {
        match self.by_thread.binary_search_by_key(&theirs.thread, |ours| ours.thread) {
            Ok(at) => self.by_thread[at].combine(theirs, u64::saturating_add),
            Err(at) => {
                // Most rows never get a second thread, and a `Vec` would make room for four.
                self.by_thread.reserve_exact(self.by_thread.is_empty().into());
                self.by_thread.insert(at, theirs);
            }
        }
    }

    pub fn subtract(&mut self, earlier: &Self, counts: [u64; 2]) {
        if self.lacks_lengths(earlier, counts) {
            self.histogram = Histogram::default();
        }
        self.histogram.subtract(&earlier.histogram);
        // A series holds maxima, which cannot be subtracted.
        self.steps.take_if(|_| counts[1] > 0);
        if counts[1] > 0 && earlier.by_thread.is_empty() {
            self.by_thread.clear();
        }
        self.by_thread.retain_mut(|ours| {
            let before = earlier.by_thread.binary_search_by_key(&ours.thread, |times| times.thread);
            let Ok(before) = before.map(|at| earlier.by_thread[at]) else { return true };
            ours.combine(before, u64::saturating_sub);
            let [total, ..] = ours.times;
            total > 0
        });
    }

    /// Whether either side has intervals but no histogram of them, as a report of version 1 does.
    fn lacks_lengths(&self, other: &Self, counts: [u64; 2]) -> bool {
        [self, other].iter().zip(counts).any(|(side, count)| count > 0 && side.histogram.is_empty())
    }

    pub fn spread_over_threads(&self) -> Spread {
        let mut spread = Spread::default();
        self.by_thread
            .iter()
            .for_each(|own| spread.merge(Spread::of_one(own.times, 0, own.thread)));
        spread
    }

    pub fn set_percentiles(&self, stats: &mut Stats) {
        let (min, max) =
            stats.extremes.map_or((0, u64::MAX), |extremes| (extremes.min, extremes.max));
        let percentiles = self.histogram.percentiles([50, 90, 99]).filter(|_| stats.count > 0);
        stats.percentiles = percentiles.map(|nanos| nanos.map(|nanos| nanos.min(max).max(min)));
    }
}
