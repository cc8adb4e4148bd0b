//! One row of a saved report.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Section;
use super::histogram::SavedHistogram;
use super::steps::SavedSteps;
use super::values::Integer;
use crate::report::TOTAL;
use crate::report::{Detail, Extremes, MinMax, Role, Spread, Stats, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Total,
    Top,
    Lower,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SavedRow<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Integer<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Integer<u64>>,
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    level: Option<Level>,
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<Integer<u32>>,
    count: Integer<u64>,
    total_ns: Integer<u128>,
    self_ns: Integer<u128>,
    #[serde(skip_serializing_if = "Option::is_none")]
    min_ns: Option<Integer<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_ns: Option<Integer<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    turn_of_max: Option<Integer<u64>>,
    /// For people; it follows from `squares`.
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    stddev_ns: Option<Integer<u128>>,
    /// For people; they follow from `histogram`.
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    median_ns: Option<Integer<u64>>,
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    p90_ns: Option<Integer<u64>>,
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    p99_ns: Option<Integer<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    squares: Option<Integer<u128>>,
    #[serde(default, skip_serializing_if = "is_default")]
    running: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    finished_ns: Option<Integer<u128>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    elapsed_ns: Option<Integer<u128>>,
    #[serde(default, skip_serializing_if = "is_default")]
    workers: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    flops: Integer<u128>,
    #[serde(default, skip_serializing_if = "is_default")]
    bytes: Integer<u128>,
    #[serde(default, skip_serializing_if = "is_default")]
    device_ns: Integer<u128>,
    #[serde(default, skip_serializing_if = "is_default")]
    device_count: Integer<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    threads: Integer<u64>,

    #[serde(skip_serializing_if = "Option::is_none")]
    ranks: Option<SavedSpread>,
    /// Left out where it follows from the rest: each process had the row on one thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    over_threads: Option<SavedSpread>,
    /// In that case, that thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<Integer<u32>>,
    #[serde(default, skip_serializing_if = "SavedHistogram::is_empty")]
    histogram: SavedHistogram<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Box<SavedSteps<'a>>>,
}

#[derive(Debug, Serialize, Deserialize)]
struct SavedSpread {
    count: Integer<u64>,
    total: SavedSpan,
    #[serde(rename = "self")]
    self_time: SavedSpan,
    #[serde(skip_serializing_if = "Option::is_none")]
    device: Option<SavedSpan>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct SavedSpan {
    min_ns: Integer<u64>,
    max_ns: Integer<u64>,
    slowest: Integer<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    thread: Integer<u32>,
}

impl SavedSpread {
    fn new(spread: Spread) -> Option<Self> {
        let span = |MinMax { min, max, slowest, thread }| SavedSpan {
            min_ns: Integer(min),
            max_ns: Integer(max),
            slowest: Integer(slowest),
            thread: Integer(thread),
        };
        (spread.count > 0).then(|| Self {
            count: Integer(spread.count),
            total: span(spread.total),
            self_time: span(spread.self_time),
            device: Some(spread.device_time).filter(|device| !is_default(device)).map(span),
        })
    }

    fn spread(&self) -> Spread {
        let span = |saved: SavedSpan| MinMax {
            min: saved.min_ns.0,
            max: saved.max_ns.0,
            slowest: saved.slowest.0,
            thread: saved.thread.0,
        };
        Spread {
            count: self.count.0,
            total: span(self.total),
            self_time: span(self.self_time),
            device_time: self.device.map(span).unwrap_or_default(),
        }
    }
}

fn on_one_thread(ranks: Spread, thread: u32) -> Spread {
    let [total, self_time] = [ranks.total, ranks.self_time].map(|span| MinMax { thread, ..span });
    Spread { count: ranks.count, total, self_time, device_time: MinMax::default() }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl<'a> SavedRow<'a> {
    pub fn new(section: Section, tree: &'a Tree, at: usize, ids: &[u64], is_merged: bool) -> Self {
        let row = &tree.rows()[at];
        let (stats, is_region) = (&row.stats, section == Section::Regions);
        let (level, index) = match row.role {
            Role::Total => (Some(Level::Total), None),
            Role::TopLevel(index) => (Some(Level::Top), Some(Integer(index))),
            Role::LowerLevel(index) => (Some(Level::Lower), Some(Integer(index))),
            Role::Region => (None, None),
        };
        let thread = stats.over_threads.total.thread;
        let is_on_one_thread = stats.over_threads.count > 0
            && stats.over_threads == on_one_thread(stats.ranks, thread);
        let [median_ns, p90_ns, p99_ns] =
            [0, 1, 2].map(|at| stats.percentiles.map(|nanos| Integer(nanos[at])));
        Self {
            profile: (section == Section::Profiles)
                .then(|| Cow::from(&*tree.rows()[row.parent.unwrap_or(at)].name)),
            id: is_region.then_some(Integer(ids[at])),
            parent: row.parent.filter(|_| is_region).map(|parent| Integer(ids[parent])),
            name: Cow::from(if row.role == Role::Total { TOTAL } else { &row.name }),
            level,
            index,
            count: Integer(stats.count),
            total_ns: Integer(stats.total),
            self_ns: Integer(stats.self_time),
            min_ns: stats.extremes.map(|extremes| Integer(extremes.min)),
            max_ns: stats.extremes.map(|extremes| Integer(extremes.max)),
            stddev_ns: stats.stddev().map(|stddev| Integer(stddev.as_nanos())),
            median_ns,
            p90_ns,
            p99_ns,
            histogram: SavedHistogram(Cow::Borrowed(&row.detail.histogram)),
            steps: row.detail.steps.as_deref().map(SavedSteps::new).map(Box::new),
            turn_of_max: stats.turn_of_max().map(Integer),
            squares: stats.squares.map(Integer),
            running: stats.running,
            finished_ns: (stats.finished != stats.elapsed).then_some(Integer(stats.finished)),
            elapsed_ns: (stats.elapsed != stats.total).then_some(Integer(stats.elapsed)),
            workers: stats.has_workers,
            flops: Integer(stats.flops),
            bytes: Integer(stats.bytes),
            device_ns: Integer(stats.device_time),
            device_count: Integer(stats.device_count),
            threads: Integer(stats.threads),

            ranks: SavedSpread::new(stats.ranks).filter(|_| is_merged),
            over_threads: SavedSpread::new(stats.over_threads).filter(|_| !is_on_one_thread),
            thread: is_on_one_thread.then_some(Integer(thread)),
        }
    }

    /// `None` for a kind without its `level`.
    pub fn role(&self, section: Section) -> Option<Role> {
        let index = self.index.unwrap_or_default().0;
        Some(match (section, self.level) {
            (Section::Regions, _) => Role::Region,
            (_, Some(Level::Total)) => Role::Total,
            (_, Some(Level::Top)) => Role::TopLevel(index),
            (_, Some(Level::Lower)) => Role::LowerLevel(index),
            (_, None) => return None,
        })
    }

    pub fn detail(&self) -> Result<Detail, &'static str> {
        let steps = self
            .steps
            .as_ref()
            .map(|steps| steps.steps().ok_or("has `steps` whose lists do not match"));
        let (histogram, steps) =
            (self.histogram.0.clone().into_owned(), steps.transpose()?.map(Box::new));
        Ok(Detail { histogram, steps, by_thread: Vec::new() })
    }

    pub fn stats(&self) -> Stats {
        let ranks = self.ranks.as_ref().map(SavedSpread::spread);
        // One process does not know its rank here. The report marks it later.
        let own = Spread::of_one([self.total_ns.0, self.self_ns.0, 0], 0, 0);
        let on_one_thread = self.thread.map(|thread| on_one_thread(ranks.unwrap_or(own), thread.0));
        Stats {
            count: self.count.0,
            total: self.total_ns.0,
            self_time: self.self_ns.0,
            finished: self.finished_ns.or(self.elapsed_ns).unwrap_or(self.total_ns).0,
            elapsed: self.elapsed_ns.unwrap_or(self.total_ns).0,
            has_workers: self.workers,
            squares: self.squares.map(|squares| squares.0),
            extremes: self.min_ns.zip(self.max_ns).map(|(min, max)| Extremes {
                min: min.0,
                max: max.0,
                turn: self.turn_of_max.map(|turn| turn.0),
            }),
            percentiles: None,
            running: self.running,
            flops: self.flops.0,
            bytes: self.bytes.0,
            device_time: self.device_ns.0,
            device_count: self.device_count.0,
            threads: self.threads.0,

            over_threads: self
                .over_threads
                .as_ref()
                .map(SavedSpread::spread)
                .or(on_one_thread)
                .unwrap_or_default(),
            ranks: ranks.unwrap_or_default(),
        }
    }
}
