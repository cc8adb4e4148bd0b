//! What the processes of a report did as a whole: how long each was busy, how well it used its
//! threads, and whether they had CPUs. The efficiencies follow from that.

use std::cmp::Reverse;

use super::coverage::{self, Coverage};
use super::rank_ranges::{RankRange, RankRanges};
use super::{Count, Measurements, MinMax, Report, Tree, saturate, walls};
use crate::sys::clock::{self, Ticks};
use crate::sys::scheduler::Scheduling;

/// A row names at most this many of the threads that were in it at the capture.
pub(crate) const MAX_THREADS_HERE: usize = 8;

/// What is known of one thread besides its rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ThreadActivity {
    /// Its waiting outside tasks, polls and spans, in nanoseconds.
    pub waiting: u64,
    pub scheduling: Scheduling,
}

impl ThreadActivity {
    /// Takes out of a helper's time in the run queue what may have delayed nothing.
    ///
    /// A pool's idle worker yields its CPU before it sleeps. If the main thread then runs serial code
    /// there, the worker stays in the queue for up to `serial` nanoseconds, though it has no task. That
    /// is less for a worker that spins meanwhile. What it lacked of a CPU for the time that it was
    /// `timed` is a loss in any case.
    fn forgive_idling(&mut self, timed: u64, serial: u64) {
        let Scheduling { run_queue, on_cpu, .. } = &mut self.scheduling;
        let in_timers = timed.saturating_sub(*on_cpu).min(*run_queue);
        let spinning = on_cpu.saturating_sub(timed);
        *run_queue = run_queue.saturating_sub(serial.saturating_sub(spinning)).max(in_timers);
    }
}

/// Times are in nanoseconds, and summed over the processes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Activity {
    /// A process's wall time, less its `waiting`.
    pub busy: u128,
    pub busy_range: MinMax,
    pub ranks: RankRanges,
    /// That of the main thread, but not for its own team. It is 0 if none was measured.
    pub waiting: u128,
    /// The wall times of the processes with the least and the most.
    pub shortest_wall: u64,
    pub longest_wall: u64,
    /// The work of all threads, and what they could have done in their rank's busy time.
    pub thread_work: u128,
    pub thread_capacity: u128,
    /// The largest team of any process.
    pub most_threads: u64,
    /// The least and the most wall time that was outside every timer. They differ only where short
    /// intervals may or may not have overlapped.
    pub untimed: [u128; 2],
    pub run_queue: RunQueue,
}

/// The thread that was longest ready to run without having a CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct RunQueue {
    pub nanos: u64,
    /// The same time, summed over all threads of all processes.
    pub of_all_threads: u64,
    pub rank: u32,
    pub thread: u32,
    /// How many CPUs it may use, and a hash of those and of the host.
    pub cpus: u64,
    pub cpu_set: u64,
    /// At least so many busy threads with timers, of so many ranks, may use just the same CPUs.
    pub threads: u64,
    pub ranks: u64,
}

/// What a lack of CPUs did to a report's runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Overload {
    /// The largest share of a run for which one thread had no CPU.
    pub share: f64,
    /// The nanoseconds without a CPU, summed over the threads of the mean run. Each may have held up
    /// the others at another moment, so the run may have lost that much.
    pub held_up: f64,
}

/// How well a run used its ranks and threads, from [`Report::efficiency`]. These are the POP metrics.
///
/// Each is from 0 to 1, and `None` if it was not measured. A rank's busy time is the wall time less
/// its main thread's waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Efficiency {
    /// The mean busy time over the longest. It needs several ranks, and timers that wait.
    pub load_balance: Option<f64>,
    /// The longest busy time over the wall time. It needs the same.
    pub communication: Option<f64>,
    /// The work of all threads over what they could have done in their ranks' busy time. It needs
    /// workers that [enter](crate::here) their caller's path.
    pub threads: Option<f64>,
}

impl Report {
    /// How well the run used its ranks and threads.
    pub fn efficiency(&self) -> Efficiency {
        // The busiest rank of one run cannot be held against the ranks of another.
        let one_run = self.measurements.activity.as_ref().filter(|_| self.repeats() == 1);
        let longest = one_run.map(|it| [it.busy_range.max as f64, it.longest_wall as f64]);
        self.efficiency_with(longest.unwrap_or_default())
    }

    /// It takes the longest busy time and wall time of a run's ranks, or zeros if they are not known.
    pub(super) fn efficiency_with(&self, [longest, wall]: [f64; 2]) -> Efficiency {
        let Some(activity) = &self.measurements.activity else { return Efficiency::default() };
        let ratio = |part: f64, whole: f64| (whole > 0.0).then(|| (part / whole).min(1.0));
        let mean = activity.busy as f64 / self.processes.max(1) as f64;
        let is_job = self.processes > self.repeats() && self.sources.forked() == 0;
        let compares_ranks = is_job && activity.waiting > 0 && self.cut_off() == 0.0;
        Efficiency {
            load_balance: ratio(mean, longest).filter(|_| compares_ranks),
            communication: ratio(longest, wall).filter(|_| compares_ranks),
            threads: ratio(activity.thread_work as f64, activity.thread_capacity as f64)
                .filter(|_| activity.most_threads > 1),
        }
    }

    /// `None` unless the machine was overloaded. Any thread waits for a CPU now and then, so that
    /// takes a tenth of the run.
    pub(crate) fn overload(&self) -> Option<Overload> {
        let Activity { run_queue: queue, longest_wall, .. } =
            self.measurements.activity.as_ref()?;
        let share = (queue.nanos as f64 / *longest_wall as f64).min(1.0);
        let of_a_run = queue.of_all_threads as f64 / self.repeats().max(1) as f64;
        (share >= 0.1 && queue.nanos as f64 >= RunQueue::LEAST_TOLD)
            .then_some(Overload { share, held_up: of_a_run })
    }

    /// How many nanoseconds the shortest rank of an unfinished job lacks of the longest, as when it
    /// left only a snapshot. Ranks may differ by that much without any being slow. Under 1% it is 0.
    pub(crate) fn cut_off(&self) -> f64 {
        let is_killed_job = self.is_partial && self.repeats() == 1 && self.sources.forked() == 0;
        let Some(it) = self.measurements.activity.as_ref().filter(|_| is_killed_job) else {
            return 0.0;
        };
        let lacking = it.longest_wall.saturating_sub(it.shortest_wall);
        if lacking > it.longest_wall / 100 { lacking as f64 } else { 0.0 }
    }
}

impl Measurements {
    /// Works out what needs all threads of the process, once they have been absorbed: the rows' wall
    /// times, and the activity between two readings of the clock.
    pub fn finish_process(&mut self, coverage: &Coverage, [begun, now]: [Ticks; 2]) {
        self.count_threads();

        let timed = self.timed_by_thread();
        let (main, mut threads) = (self.main_thread(&timed), std::mem::take(&mut self.threads));
        let wall = clock::nanos(now.saturating_sub(begun)) as f64;
        let assign = |tree: &mut Tree, top| walls::assign(tree, coverage, top, main, wall);
        let regions = assign(&mut self.regions, coverage::REGIONS);
        let profiles = assign(&mut self.profiles, coverage::PROFILES);
        let global = assign(&mut self.global, coverage::GLOBALS);
        assign(&mut self.erased, coverage::PROFILES);

        // Threads that take turns, as those of a pool do under `install`, are one main thread together.
        // That shows only if they are all in one table.
        let take_turns = [0, self.counts[Count::Threads]]
            .contains(&self.counts[Count::RegionThreads])
            && [&regions, &global]
                .iter()
                .all(|it| it.on_all_threads <= (1.0 + walls::SLACK) * it.wall);
        let mains = threads.iter().zip(0..).filter(|&(_, thread)| take_turns || thread == main);
        let mains_waiting: u64 = mains.map(|(thread, _)| thread.waiting).sum();
        let waiting = (mains_waiting as f64 + regions.more_waiting).clamp(0.0, wall);
        let (busy, most_threads) = (wall - waiting, regions.largest_team.max(1));
        let [long, covered] = coverage.of(coverage::ANY_TIMER);
        let short = (regions.on_all_threads + profiles.on_all_threads - long).max(0.0);
        let least_timed = covered.max(regions.wall).max(global.wall);
        let untimed = [least_timed.max(covered + short), least_timed].map(|timed| wall - timed);
        let mains_cpu = threads.get(main as usize).map_or(0, |thread| thread.scheduling.on_cpu);
        let serial = mains_cpu.min((wall - regions.in_teams) as u64);
        for (at, thread) in threads.iter_mut().enumerate() {
            // A worker that is bound to a CPU, or whose team has too few, has no other to go to.
            if at != main as usize && thread.scheduling.cpus >= most_threads.max(2) as u64 {
                thread.forgive_idling(timed.get(at).copied().unwrap_or(0), serial);
            }
        }
        self.activity = Some(Activity {
            busy: busy as u128,
            busy_range: MinMax { min: busy as u64, max: busy as u64, ..MinMax::default() },
            ranks: RankRanges::default(),
            waiting: waiting as u128,
            shortest_wall: wall as u64,
            longest_wall: wall as u64,
            thread_work: (busy + regions.team_work) as u128,
            thread_capacity: (busy * most_threads as f64) as u128,
            most_threads: regions.largest_team as u64,
            untimed: untimed.map(|time| time as u128),
            run_queue: RunQueue::of(&threads),
        });
    }

    /// Each thread's time in regions or in profiles, whichever is more.
    fn timed_by_thread(&self) -> Vec<u64> {
        let mut timed: Vec<[u64; 2]> = Vec::new();
        for (table, tree) in [&self.regions, &self.profiles].into_iter().enumerate() {
            let roots = tree.rows().iter().filter(|row| row.parent.is_none());
            for own in roots.flat_map(|row| &row.detail.by_thread) {
                timed.resize(timed.len().max(own.thread as usize + 1), [0; 2]);
                let sum = &mut timed[own.thread as usize][table];
                *sum = sum.saturating_add(own.times[0]);
            }
        }
        timed.into_iter().map(|[regions, profiles]| regions.max(profiles)).collect()
    }

    /// Of the threads that were in timers for at least half as long as any, the one that the process
    /// started with, or else the one that worked most. So one that only timed the set-up does not count, and neither
    /// does a helper that waits all the time.
    fn main_thread(&self, timed: &[u64]) -> u32 {
        let longest = timed.iter().copied().max().unwrap_or(0);
        let candidates = (0..timed.len()).filter(|&thread| timed[thread] >= longest.div_ceil(2));
        let rank_of = |thread: &usize| {
            let activity = self.threads.get(*thread).copied().unwrap_or_default();
            let work = timed[*thread].saturating_sub(activity.waiting);
            (!activity.scheduling.is_main, Reverse(work))
        };
        candidates.min_by_key(rank_of).unwrap_or(0) as u32
    }
}

impl Tree {
    /// The same as [`Measurements::finish_process`] does for all, for a tree that is asked for alone.
    pub fn finish_alone(&mut self, coverage: &Coverage, top: u64) {
        walls::assign(self, coverage, top, 0, f64::MAX);
        self.spread_over_threads(0);
    }

    /// What a reset leaves of the tree of finished threads: their part in the count of pending futures.
    pub fn only_open_calls(&self) -> Self {
        let has_calls = self.rows().iter().map(|row| row.detail.presence.open_calls[0] != 0);
        let mut left = self.with_only(has_calls.collect());
        for at in 0..left.rows().len() {
            let row = left.row_at(at);
            let [calls, _] = row.detail.presence.open_calls;
            (row.stats, row.detail) = Default::default();
            row.detail.presence.open_calls[0] = calls;
        }
        left
    }

    /// A future may begin on one thread and end on another, so only now is it known which are pending.
    /// `now` counts from the last reset.
    pub fn settle_open_calls(&mut self, now: Ticks) {
        for at in 0..self.rows().len() {
            let row = self.row_at(at);
            let [calls, begun] = std::mem::take(&mut row.detail.presence.open_calls);
            let so_far = calls.wrapping_mul(now).wrapping_sub(begun).cast_signed();
            if calls.cast_signed() > 0 {
                row.stats.running = true;
                row.stats.elapsed += u128::from(clock::nanos(so_far.max(0) as u64));
            }
            let here = row.detail.by_thread.iter().filter(|own| own.is_here);
            row.stats.threads_here = here.clone().count() as u64;
            row.detail.who_is_here = here.take(MAX_THREADS_HERE).map(|it| [0, it.thread]).collect();
        }
    }
}

impl Activity {
    /// Says whose it is, for that of one process.
    pub fn set_rank(&mut self, rank: u32) {
        (self.busy_range.slowest, self.run_queue.rank) = (rank, rank);
        self.ranks.0 = vec![RankRange { count: 1, sum: self.busy, busy: self.busy_range }];
    }

    pub fn merge(&mut self, other: &Self) {
        self.combine_sums(other, u128::saturating_add);
        self.busy_range.merge(other.busy_range);
        self.ranks.merge(&other.ranks);
        self.shortest_wall = self.shortest_wall.min(other.shortest_wall);
        self.longest_wall = self.longest_wall.max(other.longest_wall);
        self.most_threads = self.most_threads.max(other.most_threads);
        self.run_queue.merge(other.run_queue);
    }

    /// What one process did after `earlier`.
    pub fn since(mut self, earlier: &Self) -> Self {
        self.combine_sums(earlier, u128::saturating_sub);
        (self.busy_range.min, self.busy_range.max) = (saturate(self.busy), saturate(self.busy));
        self.longest_wall = self.longest_wall.saturating_sub(earlier.longest_wall);
        self.shortest_wall = self.longest_wall;
        let (queue, before) = (&mut self.run_queue, earlier.run_queue);
        queue.nanos = queue.nanos.saturating_sub(before.nanos);
        queue.of_all_threads = queue.of_all_threads.saturating_sub(before.of_all_threads);
        self
    }

    fn combine_sums(&mut self, other: &Self, combine: fn(u128, u128) -> u128) {
        let mut other = other.clone();
        for ((_, ours), (_, theirs)) in self.sums().into_iter().zip(other.sums()) {
            *ours = combine(*ours, *theirs);
        }
    }

    /// The times that add up over processes, with their names in a saved report.
    pub fn sums(&mut self) -> [(&'static str, &mut u128); 6] {
        let [least, most] = &mut self.untimed;
        [
            ("busy_ns", &mut self.busy),
            ("waiting_ns", &mut self.waiting),
            ("thread_work_ns", &mut self.thread_work),
            ("thread_capacity_ns", &mut self.thread_capacity),
            ("least_untimed_ns", least),
            ("most_untimed_ns", most),
        ]
    }
}

impl RunQueue {
    /// A wait of fewer nanoseconds than this is never worth telling.
    pub const LEAST_TOLD: f64 = 5e7;

    fn of(threads: &[ThreadActivity]) -> Self {
        let all = || threads.iter().map(|thread| thread.scheduling);
        let worst = (0..).zip(all()).max_by_key(|(_, thread)| thread.run_queue);
        let Some((thread, worst)) = worst.filter(|(_, worst)| worst.cpus > 0) else {
            return Self::default();
        };
        // A thread that mostly sleeps, as one that only hands work to a pool does, takes no CPU away.
        let competes = |other: &Scheduling| {
            other.cpu_set == worst.cpu_set && other.on_cpu >= worst.on_cpu / 10
        };
        Self {
            nanos: worst.run_queue,
            of_all_threads: all().map(|thread| thread.run_queue).sum(),
            rank: 0,
            thread,
            cpus: worst.cpus,
            cpu_set: worst.cpu_set,
            threads: all().filter(competes).count() as u64,
            ranks: 1,
        }
    }

    fn merge(&mut self, mut other: Self) {
        if (other.nanos, self.rank) > (self.nanos, other.rank) {
            std::mem::swap(self, &mut other);
        }
        self.of_all_threads = self.of_all_threads.saturating_add(other.of_all_threads);
        if self.cpu_set == other.cpu_set {
            self.threads = self.threads.saturating_add(other.threads);
            self.ranks = self.ranks.saturating_add(other.ranks);
        }
    }
}

#[test]
fn a_helpers_wait_for_a_cpu_counts_unless_it_may_have_had_no_task() {
    let counted = |timed, serial| {
        let scheduling = Scheduling { run_queue: 300, on_cpu: 500, ..Scheduling::default() };
        let mut thread = ThreadActivity { waiting: 0, scheduling };
        thread.forgive_idling(timed, serial);
        thread.scheduling.run_queue
    };
    // It had a CPU for as long as its timers ran, so only the serial time can excuse it.
    assert_eq!([0, 100, 400].map(|serial| counted(500, serial)), [300, 200, 0]);
    // It spun for most of the serial time, and so was not queued then.
    assert_eq!(counted(200, 400), 200);
    // Its timers ran for longer than it had a CPU. In the last case it also slept.
    assert_eq!([600, 800, 2000].map(|timed| counted(timed, 400)), [100, 300, 300]);
}
