//! Everything that was measured, as plain data in nanoseconds: a report without its metadata.
//!
//! Threads, dropped profiles and ranks are all added up through the merges here.

use hashbrown::HashSet;
use strum::IntoEnumIterator;

use super::{Activity, Misuses, ThreadActivity, Tree};
use crate::sys::scheduler::Scheduling;

/// The most levels that a tree of regions has.
pub(crate) const MAX_DEPTH: usize = 1024;
/// The most paths of regions that a thread records.
pub(crate) const MAX_PATHS: usize = 100_000;
/// The most rows of regions, and of profiles, that the threads of a process add up to.
pub(crate) const MAX_ROWS: usize = 200_000;
/// The most timers that a thread has open. It bounds the memory that leaked guards can take.
pub(crate) const MAX_OPEN: usize = 16_384;

/// The label of the timer that encloses all others.
pub(crate) const TOTAL: &str = "total";
/// The name of the region for each turn of a loop.
pub(crate) const TURN: &str = "iteration";

/// The rows and counts of any number of threads and processes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Measurements {
    /// For each name, a root that is the profile's TOTAL, with the kinds as its children.
    pub profiles: Tree,
    /// The global timers, in the same shape: one root, which is named [`GLOBAL`].
    pub global: Tree,
    pub regions: Tree,
    /// What `TimeProfile::reset` has taken out of `profiles`. A difference of two reports needs it.
    pub erased: Tree,
    pub counts: Counts,
    /// The calls from other languages that were refused. A reset does not clear them.
    pub misuses: Misuses,
    /// By their numbers, while the threads of a process are being added up.
    pub threads: Vec<ThreadActivity>,
    /// `None` before that is done, and if a report of version 1 or 2 went in.
    pub activity: Option<Activity>,
}

pub(crate) const GLOBAL: &str = "global";

impl Measurements {
    pub fn trees(&self) -> [&Tree; 3] {
        [&self.profiles, &self.global, &self.regions]
    }

    pub fn trees_mut(&mut self) -> [&mut Tree; 3] {
        [&mut self.profiles, &mut self.global, &mut self.regions]
    }

    /// Leaves what was added after `earlier`, or after a later reset of everything.
    pub fn subtract(&mut self, earlier: &Self) {
        self.misuses.subtract(&earlier.misuses);
        let was_reset = self.counts[Count::Resets] != earlier.counts[Count::Resets];
        let earlier = if was_reset { &Self::default() } else { earlier };
        (self.profiles, self.erased) = (self.unerased_profiles(), Tree::default());
        self.profiles.subtract(&earlier.unerased_profiles());
        self.global.subtract(&earlier.global);
        self.regions.subtract(&earlier.regions);
        self.counts.subtract_events(&earlier.counts);
        if !was_reset {
            self.activity = self
                .activity
                .take()
                .zip(earlier.activity.as_ref())
                .map(|(now, then)| now.since(then));
        }
    }

    /// The profiles as they would be if `TimeProfile::reset` had never been called.
    fn unerased_profiles(&self) -> Tree {
        let mut whole = self.profiles.clone();
        whole.merge(&self.erased);
        whole
    }

    /// Adds what one thread measured. Unlike [`merge`](Self::merge), it keeps to [`MAX_ROWS`].
    pub fn absorb(&mut self, mut other: Self, thread: u32, scheduling: Scheduling) {
        self.threads.resize(self.threads.len().max(thread as usize + 1), ThreadActivity::default());
        let ours = &mut self.threads[thread as usize];
        ours.waiting += other.threads.iter().map(|theirs| theirs.waiting).sum::<u64>();
        let run_queue = ours.scheduling.run_queue + scheduling.run_queue;
        let on_cpu = ours.scheduling.on_cpu + scheduling.on_cpu;
        ours.scheduling = Scheduling { run_queue, on_cpu, ..scheduling };
        other.trees_mut().into_iter().for_each(|tree| tree.assign_to(thread));
        other.erased.assign_to(thread);
        other.counts[Count::UntimedRegions] += self.regions.absorb(other.regions);
        self.profiles.absorb(other.profiles);
        self.global.absorb(other.global);
        self.erased.absorb(other.erased);
        self.counts.add(&other.counts);
    }

    /// Counts the threads that timed anything. Call it once all those of a process have been
    /// absorbed.
    pub fn count_threads(&mut self) {
        let regions: HashSet<u32> = self.regions.threads().collect();
        self.counts[Count::RegionThreads] = regions.len() as u64;
        let all: HashSet<u32> =
            self.profiles.threads().chain(self.global.threads()).chain(regions).collect();
        self.counts[Count::Threads] = all.len() as u64;
    }

    pub fn merge(&mut self, other: &Self) {
        for (ours, theirs) in self.trees_mut().into_iter().zip(other.trees()) {
            ours.merge(theirs);
        }
        self.erased.merge(&other.erased);
        self.misuses.merge(&other.misuses);
        self.counts.add(&other.counts);
    }
}

/// Something that is counted and has no row.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumCount, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Count {
    /// Threads that timed anything.
    Threads,
    /// Threads that timed a region.
    RegionThreads,
    /// Calls of [`crate::reset`].
    Resets,
    /// Scopes past the limit of open timers.
    UntimedScopes,
    /// Regions past the limit of levels or paths.
    UntimedRegions,
    /// Regions that were still open when one around them closed.
    RegionsClosedEarly,
    /// Slices that the trace had no room for.
    UntracedSlices,
    /// All untraced slices are shorter than this. It merges as a maximum, not as a sum.
    UntracedBelowNs,
    /// How often the CPU's counter jumped back.
    ClockJumps,
    /// Threads that were read while they were stopped in the middle of a call.
    InterruptedThreads,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Counts([u64; <Count as strum::EnumCount>::COUNT]);

impl Counts {
    fn add(&mut self, other: &Self) {
        for count in Count::iter() {
            let add = if count == Count::UntracedBelowNs { u64::max } else { u64::saturating_add };
            self[count] = add(self[count], other[count]);
        }
    }

    /// Takes away what had happened by `earlier`. Threads and bounds are not events, and stay.
    pub fn subtract_events(&mut self, earlier: &Self) {
        for count in Count::iter().filter(|count| {
            !matches!(count, Count::Threads | Count::RegionThreads | Count::UntracedBelowNs)
        }) {
            self[count] = self[count].saturating_sub(earlier[count]);
        }
    }
}

impl std::ops::Index<Count> for Counts {
    type Output = u64;

    fn index(&self, count: Count) -> &u64 {
        &self.0[count as usize]
    }
}

impl std::ops::IndexMut<Count> for Counts {
    fn index_mut(&mut self, count: Count) -> &mut u64 {
        &mut self.0[count as usize]
    }
}

/// Like `Duration::from_nanos`, for sums that may not fit 64 bits.
pub(crate) fn duration(nanos: u128) -> std::time::Duration {
    const SECOND: u128 = 1_000_000_000;
    match u64::try_from(nanos) {
        Ok(nanos) => std::time::Duration::from_nanos(nanos),
        Err(_) => std::time::Duration::new(saturate(nanos / SECOND), (nanos % SECOND) as u32),
    }
}

pub(crate) fn saturate(wide: u128) -> u64 {
    wide.try_into().unwrap_or(u64::MAX)
}
