//! The rows of one table, as a tree in which a row is known by its path of names.
//!
//! Paths are what different threads, ranks and runs have in common, so rows are merged and
//! subtracted by path. In a tree of regions, a row's children are the regions opened inside it. In
//! a tree of profiles, each root is a profile's TOTAL and its children are that profile's kinds.
//!
//! A thread's tree is added to its process's with [`Tree::absorb`], which bounds the memory. Whole
//! reports are added with [`Tree::merge`], which keeps every row.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::spread::times_of;
use super::steps::MAX_WORDS;
use super::{Detail, MAX_ROWS, Presence, Spread, Stats, TOTAL, ThreadTimes};
use crate::sys::sort;

/// The root that takes all new top-level names once a tree has [`MAX_ROWS`] rows.
const POOLED: &str = "(other names)";

/// What a row stands for. A kind carries its index in its enum. Roles sort in the order of the
/// tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// A profile's TOTAL, which bears the profile's name.
    Total,
    TopLevel(u32),
    LowerLevel(u32),
    Region,
}

#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub name: Box<str>,
    pub parent: Option<usize>,
    pub role: Role,
    pub stats: Stats,
    pub detail: Detail,
}

impl Row {
    /// Its waiting is for other ranks, whichever threads made the call.
    pub fn is_mpi_call(&self) -> bool {
        self.name.starts_with("MPI_")
    }

    pub fn add(&mut self, stats: &Stats, detail: &Detail) {
        self.detail.merge(detail, [self.stats.count, stats.count]);
        self.stats.merge(stats);
        self.detail.set_percentiles(&mut self.stats);
    }

    fn series_words(&self) -> usize {
        self.detail.steps.as_ref().map_or(0, |steps| steps.words())
    }

    /// Takes over the self time of a descendant that gets no row. Its total holds that time already.
    fn add_self_time(&mut self, stats: &Stats, detail: &Detail) {
        self.stats.self_time += stats.self_time;
        self.stats.waiting = self.stats.waiting.map(|ours| ours + stats.waiting.unwrap_or(0));
        for mut own in detail.by_thread.iter().copied() {
            let [total, ..] = &mut own.times;
            (*total, own.opened, own.is_in_team) = (0, 0, false);
            self.detail.add_thread_times(own);
        }
    }
}

/// All rows are in one list, in which a parent comes before its children. So a loop over the list
/// visits a tree of any depth without recursion: forwards from the top, backwards from the leaves.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tree {
    rows: Vec<Row>,
    /// The index of each row, hashed by its parent's index and its name.
    by_path: HashTable<usize>,
    hasher: DefaultHashBuilder,
    /// The memory that the series of its loops take, in 64-bit words. Only `absorb` keeps this up.
    series_words: usize,
}

impl Tree {
    pub fn with_capacity(rows: usize) -> Self {
        Self { rows: Vec::with_capacity(rows), ..Self::default() }
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn stats_mut(&mut self) -> impl Iterator<Item = &mut Stats> {
        self.rows.iter_mut().map(|row| &mut row.stats)
    }

    pub fn stats_at(&mut self, row: usize) -> &mut Stats {
        &mut self.rows[row].stats
    }

    pub fn row_at(&mut self, row: usize) -> &mut Row {
        &mut self.rows[row]
    }

    /// The index of the child `name` of `parent`, or of a root if that is `None`.
    pub fn find(&self, parent: Option<usize>, name: &str) -> Option<usize> {
        let is_it = |&row: &usize| self.rows[row].parent == parent && *self.rows[row].name == *name;
        self.by_path.find(self.hasher.hash_one((parent, name)), is_it).copied()
    }

    pub fn at_path(&self, path: &[&str]) -> Option<&Row> {
        let child = |parent, name: &&str| self.find(parent, name).map(Some);
        Some(&self.rows[path.iter().try_fold(None, child)??])
    }

    pub fn get(&self, path: &[&str]) -> Option<Stats> {
        self.at_path(path).map(|row| row.stats)
    }

    /// In a tree of profiles, the figures of a kind or of TOTAL.
    pub fn kind(&self, profile: &str, label: &str) -> Option<Stats> {
        if label == TOTAL { self.get(&[profile]) } else { self.get(&[profile, label]) }
    }

    /// Merges figures into a [`row`](Self::row), and returns its index.
    pub fn add(
        &mut self,
        parent: Option<usize>,
        name: &str,
        role: Role,
        stats: &Stats,
        detail: &Detail,
    ) -> usize {
        let row = self.row(parent, name, role);
        self.rows[row].add(stats, detail);
        row
    }

    /// The index of the child `name` of `parent`, which is added if it is not there.
    pub fn row(&mut self, parent: Option<usize>, name: &str, role: Role) -> usize {
        if let Some(found) = self.find(parent, name) {
            // Two enums may give one label different places. The lower wins, in any order of
            // merging.
            self.rows[found].role = self.rows[found].role.min(role);
            return found;
        }
        let new = self.rows.len();
        self.rows.push(Row {
            name: name.into(),
            parent,
            role,
            stats: Stats::default(),
            detail: Detail::default(),
        });
        let Self { rows, by_path, hasher, .. } = self;
        let hash = |&row: &usize| hasher.hash_one((rows[row].parent, &*rows[row].name));
        by_path.insert_unique(hash(&new), new, hash);
        new
    }

    /// Adds each of their rows to ours of the same path.
    pub fn merge(&mut self, other: &Self) {
        self.merge_some(other, |_| true);
    }

    /// `is_wanted` is given a row's index, and must accept the parent of every row that it accepts.
    fn merge_some(&mut self, other: &Self, is_wanted: impl Fn(usize) -> bool) {
        let mut ours = vec![0; other.rows.len()];
        for (at, row) in other.rows.iter().enumerate().filter(|&(at, _)| is_wanted(at)) {
            let parent = row.parent.map(|parent| ours[parent]);
            ours[at] = self.add(parent, &row.name, row.role, &row.stats, &row.detail);
        }
    }

    /// Merges a thread's tree, but adds no more regions once there are [`MAX_ROWS`] rows. The time
    /// of a region that gets no row becomes self time of its nearest ancestor that has one. New
    /// profiles and top-level regions go to the root [`POOLED`].
    ///
    /// Returns how many calls lost their own row.
    pub fn absorb(&mut self, other: Self) -> u64 {
        if self.rows.is_empty() && other.rows.len() <= MAX_ROWS {
            *self = Self { series_words: other.rows.iter().map(Row::series_words).sum(), ..other };
            return 0;
        }
        // For each of their rows: `Ok` with our row for it, or `Err` with that of its nearest
        // ancestor.
        let (mut ours, mut pooled): (Vec<Result<usize, usize>>, u64) =
            (Vec::with_capacity(other.rows.len()), 0);
        for Row { name, parent, role, stats, detail } in &other.rows {
            let has_room =
                |tree: &Self, parent| *role != Role::Region || tree.has_room_for(parent, name);
            let place = match parent.map(|at| ours[at]) {
                None => Ok(self.root_within_bound(name, *role)),
                Some(Ok(parent)) if has_room(self, Some(parent)) => {
                    Ok(self.row(Some(parent), name, *role))
                }
                Some(Ok(ancestor) | Err(ancestor)) => Err(ancestor),
            };
            match place {
                Ok(at) => self.add_within_bound(at, stats, detail),
                Err(at) => self.rows[at].add_self_time(stats, detail),
            }
            pooled +=
                if place.is_ok_and(|at| self.rows[at].name == *name) { 0 } else { stats.count };
            ours.push(place);
        }
        pooled
    }

    /// Once the tree's series take [`MAX_WORDS`], this row's gets wider bins instead of growing.
    fn add_within_bound(&mut self, at: usize, stats: &Stats, detail: &Detail) {
        let row = &mut self.rows[at];
        let before = row.series_words();
        row.add(stats, detail);
        if self.series_words >= MAX_WORDS {
            row.detail.steps.iter_mut().for_each(|steps| steps.shrink_to(before));
        }
        self.series_words = (self.series_words + row.series_words()).saturating_sub(before);
    }

    /// The root of this name, or [`POOLED`] if it is new and the tree is full.
    pub fn root_within_bound(&mut self, name: &str, role: Role) -> usize {
        self.row(None, if self.has_room_for(None, name) { name } else { POOLED }, role)
    }

    fn has_room_for(&self, parent: Option<usize>, name: &str) -> bool {
        self.rows.len() < MAX_ROWS || self.find(parent, name).is_some()
    }

    /// Records that all its times are those of this thread, so that they can be told apart after a
    /// merge.
    pub fn assign_to(&mut self, thread: u32) {
        for Row { stats, detail, .. } in self.rows.iter_mut().filter(|row| row.stats.was_timed()) {
            let Presence { opened, waited_in_visits, is_in_team, is_here, .. } = detail.presence;
            let times = times_of(stats);
            detail.add_thread_times(ThreadTimes {
                thread,
                times,
                opened,
                waited_in_visits,
                is_in_team,
                is_here,
            });
        }
    }

    /// Moves the times that are recorded for one thread number to another.
    pub fn reassign(&mut self, from: u32, to: u32) {
        for Row { detail, .. } in &mut self.rows {
            let times = detail.by_thread.extract_if(.., |times| times.thread == from).next();
            times.inspect(|&times| detail.add_thread_times(ThreadTimes { thread: to, ..times }));
        }
    }

    /// Marks the rows of one process as those of its rank, so that they can be compared with others'.
    pub fn set_rank(&mut self, rank: u32) {
        self.spread_over_threads(rank);
        for Row { stats, detail, .. } in &mut self.rows {
            stats.ranks = Spread::of_one_rank(stats, rank);
            stats.slowest_ranks_work = stats.work.unwrap_or(0).saturating_add(stats.idle);
            detail.steps.iter_mut().for_each(|steps| steps.set_rank(rank));
            detail.who_is_here.iter_mut().for_each(|[of_rank, _]| *of_rank = rank);
        }
    }

    /// Works out each row's spread over threads, once all those of this rank have been added up.
    pub fn spread_over_threads(&mut self, rank: u32) {
        for Row { role, stats, detail, .. } in &mut self.rows {
            // A row that was read from a file has its spread already, and needs only the rank.
            if !detail.by_thread.is_empty() {
                stats.over_threads = detail.spread_over_threads();
                let counts_threads = matches!(role, Role::Total | Role::Region);
                stats.threads = if counts_threads { stats.over_threads.count } else { 0 };
            }
            if stats.over_threads.count > 0 {
                stats.over_threads = stats.over_threads.on_rank(rank);
            }
        }
    }

    /// The threads that timed anything in it, some of them more than once.
    pub fn threads(&self) -> impl Iterator<Item = u32> {
        let roots = self.rows.iter().filter(|row| row.parent.is_none());
        roots.flat_map(|row| row.detail.by_thread.iter().map(|times| times.thread))
    }

    /// Leaves what was added after `earlier`.
    pub fn subtract(&mut self, earlier: &Self) {
        let counterparts = self.counterparts(earlier);
        for (Row { stats, detail, .. }, same_path) in self.rows.iter_mut().zip(counterparts) {
            let before = same_path.map(|at| &earlier.rows[at]);
            if let Some(before) = before {
                detail.subtract(&before.detail, [stats.count, before.stats.count]);
            }
            *stats = stats.since(&before.map(|row| row.stats).unwrap_or_default());
            detail.set_percentiles(stats);
        }
        self.balance();
    }

    /// For each row, the one with the same path in `other`.
    pub fn counterparts(&self, other: &Self) -> Vec<Option<usize>> {
        let mut theirs: Vec<Option<usize>> = Vec::with_capacity(self.rows.len());
        for row in &self.rows {
            theirs.push(match row.parent {
                None => other.find(None, &row.name),
                Some(parent) => theirs[parent].and_then(|at| other.find(Some(at), &row.name)),
            });
        }
        theirs
    }

    /// Frees the index. No row can then be found by its name, but the tree can be merged into another.
    pub fn drop_index(&mut self) {
        self.by_path = HashTable::new();
    }

    /// Sets `marks` for all ancestors of the rows that have it set.
    pub fn mark_ancestors(&self, marks: &mut [bool]) {
        for (at, row) in self.rows.iter().enumerate().rev() {
            if let (true, Some(parent)) = (marks[at], row.parent) {
                marks[parent] = true;
            }
        }
    }

    /// For each row, whether workers entered it or any row below it. Threads cannot be compared in
    /// such a row: the caller, which only waits, would pass for the busiest, and the workers count
    /// in every row above their own although they have no self time there.
    pub fn callers_rows(&self) -> Vec<bool> {
        let mut is_callers: Vec<_> = self.rows.iter().map(|row| row.stats.has_workers).collect();
        self.mark_ancestors(&mut is_callers);
        is_callers
    }

    /// The same tree, less the branches in which there is nothing to show.
    pub fn pruned(self) -> Self {
        let mut keep: Vec<bool> = self.rows.iter().map(|row| !row.stats.is_empty()).collect();
        self.mark_ancestors(&mut keep);
        if keep.contains(&false) { self.with_only(keep) } else { self }
    }

    /// A copy with the rows that `keep` marks, and those above them.
    pub(super) fn with_only(&self, mut keep: Vec<bool>) -> Self {
        self.mark_ancestors(&mut keep);
        let mut kept = Self::default();
        kept.merge_some(self, |at| keep[at]);
        kept
    }

    /// A copy with only the rows whose path has this `end`, and those above and below them.
    #[cfg(feature = "bindings")]
    pub fn branches_ending(&self, end: &[&str]) -> Self {
        let mut keep = Vec::with_capacity(self.rows.len());
        for row in &self.rows {
            let upwards = std::iter::successors(Some(row), |row| Some(&self.rows[row.parent?]));
            let has_end = upwards.zip(end.iter().rev()).all(|(row, name)| *row.name == **name);
            keep.push(has_end || row.parent.is_some_and(|parent| keep[parent]));
        }
        // These show which regions of `end` have workers, even where those opened other rows.
        for (row, keep) in self.rows.iter().zip(&mut keep) {
            *keep |= row.stats.has_workers && end.contains(&&*row.name);
        }
        self.with_only(keep)
    }

    /// Sets the self time of each region and TOTAL to what its children leave of its total, so that
    /// everything adds up even after rounding. A total that is too small for that is raised, and
    /// then the index of such a row is returned.
    pub fn balance(&mut self) -> Option<usize> {
        let (mut inside, mut raised) = (vec![0u128; self.rows.len()], None);
        for (at, Row { parent, role, stats, .. }) in self.rows.iter_mut().enumerate().rev() {
            let is_derived = matches!(role, Role::Total | Role::Region);
            let least = if is_derived { inside[at] } else { stats.self_time };
            if stats.total < least {
                (stats.total, raised) = (least, Some(at));
            }
            if is_derived {
                stats.self_time = stats.total - inside[at];
            }
            if let Some(parent) = *parent {
                inside[parent] =
                    inside[parent].saturating_add(inside[at]).saturating_add(stats.self_time);
            }
        }
        raised
    }

    /// Fills in the totals of regions that have only self times so far: a total is the self time of
    /// a row and of all rows below it.
    pub fn sum_self_times(&mut self) {
        for at in (0..self.rows.len()).rev() {
            let Row { parent, stats, .. } = &mut self.rows[at];
            stats.total += stats.self_time;
            if let (Some(parent), total) = (*parent, stats.total) {
                self.rows[parent].stats.total += total;
            }
        }
    }

    /// The sum of the roots' totals.
    pub fn total(&self) -> u128 {
        let roots = self.rows.iter().filter(|row| row.parent.is_none());
        roots.fold(0, |sum, row| sum.saturating_add(row.stats.total))
    }

    /// Each row's index and depth, in reading order: the longest profile first, kinds as in their
    /// enum, and regions as they were first opened.
    pub fn walk(&self) -> Vec<(usize, usize)> {
        let mut order: Vec<usize> = (0..self.rows.len()).collect();
        // Regions are in order already, and they are the trees that get large.
        if self.rows.iter().any(|row| row.role != Role::Region) {
            sort::by_key(&mut order, |&at| {
                let Row { name, role, stats, .. } = &self.rows[at];
                let length = if *role == Role::Total { stats.total } else { 0 };
                (*role, Reverse(length), (*role != Role::Region).then_some(name))
            });
        }
        // The roots count as the children of one more row, past the last.
        let top = self.rows.len();
        let (mut first_child, mut next_sibling) = (vec![None; top + 1], vec![None; top]);
        for &at in order.iter().rev() {
            next_sibling[at] = first_child[self.rows[at].parent.unwrap_or(top)].replace(at);
        }
        let (mut walked, mut waiting) = (Vec::with_capacity(top), vec![(first_child[top], 0)]);
        while let Some((next, depth)) = waiting.pop() {
            if let Some(at) = next {
                walked.push((at, depth));
                waiting.extend([(next_sibling[at], depth), (first_child[at], depth + 1)]);
            }
        }
        walked
    }

    fn in_reading_order(&self) -> impl Iterator<Item = (usize, &str, Role, &Stats, &Detail)> {
        self.walk().into_iter().map(|(at, depth)| {
            let row = &self.rows[at];
            (depth, &*row.name, row.role, &row.stats, &row.detail)
        })
    }
}

impl PartialEq for Tree {
    fn eq(&self, other: &Self) -> bool {
        self.in_reading_order().eq(other.in_reading_order())
    }
}

#[cfg(test)]
mod tests {
    use super::{Detail, MAX_ROWS, Role, Stats, Tree};
    use crate::report::steps::{BinSums, FEWEST_BINS, MAX_BINS, MAX_WORDS, Steps};

    /// A worker's may be that large: each path that it enters brings the rows above it.
    #[test]
    fn the_first_tree_is_held_to_the_bound_too() {
        let (mut large, mut sum) = (Tree::default(), Tree::default());
        let stats = Stats { count: 1, total: 1, self_time: 1, ..Stats::default() };
        for name in 0..MAX_ROWS + 10 {
            large.add(None, &name.to_string(), Role::Region, &stats, &Detail::default());
        }
        assert_eq!(sum.absorb(large), 10);
        assert_eq!((sum.rows().len(), sum.total()), (MAX_ROWS + 1, MAX_ROWS as u128 + 10));
    }

    #[test]
    fn the_series_of_many_threads_get_fewer_bins_and_keep_their_turns() {
        let bins = vec![BinSums { turns: 1, total: 1, max: 1, ..BinSums::default() }; MAX_BINS];
        let steps = Some(Box::new(Steps { bins, ..Steps::default() }));
        let (detail, mut sum) = (Detail { steps, ..Detail::default() }, Tree::default());
        for thread in 0..10 {
            let mut own = Tree::default();
            for name in (0..1000).map(|at| format!("{thread}.{at}")) {
                own.add(None, &name, Role::Region, &Stats::default(), &detail);
            }
            sum.absorb(own);
        }
        let all = || sum.rows().iter().map(|row| row.detail.steps.as_deref().unwrap());
        let words: usize = all().map(|steps| 3 * steps.bins.len()).sum();
        assert!(words < MAX_WORDS + 3 * FEWEST_BINS * 10_000, "{words}");
        assert_eq!(all().next().unwrap().bins().count(), MAX_BINS);
        assert!(all().all(|steps| steps.bins().map(|bin| bin.turns()).sum::<u64>() == 256));
        assert!(all().all(|steps| steps.bins().last().unwrap().numbers().end == 256));
    }
}
