//! The one description of a row's figures.
//!
//! A figure is one number of a row, such as its count or its self time. [`Stats`] stores them, and
//! [`FIGURES`] says for each what it is called, how two of it combine, and where it is written.
//! Merging, `since`, the saved report, CSV, Hatchet and the tables all go through that list.
//!
//! To add one, give `Stats` a field and the list a line:
//!
//! ```text
//! sum("polling_ns", Nanos, field!(polling), IfKnown).in_hatchet("polling"),
//! ```
//!
//! Make the field an `Option<u128>`, since older files lack it. It is then unknown in their rows,
//! and in every row that one of those is merged into. To compare a time between ranks and threads
//! too, see [`COMPARED_TIMES`](super::spread::COMPARED_TIMES).

// Without that feature, no format asks how a figure is written.
#![cfg_attr(not(feature = "json"), allow(dead_code))]

use std::time::Duration;

use Saved::{Always, IfKnown, Never, UnlessEqualTo, UnlessZero, WriteOnly};
use Unit::{Flag, Nanos, Number};

use super::{Extremes, Stats, saturate};

/// The getter and the setter of a field of [`Stats`].
macro_rules! field {
    ($name:ident) => {
        (|stats| stats.$name.get(), |stats, value| stats.$name.set(value))
    };
}

/// Every figure, in the order of the saved report.
pub const FIGURES: &[Figure] = &[
    sum("count", Number, field!(count), Always).in_hatchet("count"),
    sum("total_ns", Nanos, field!(total), Always).in_hatchet("inclusive#sum#time.duration"),
    sum("self_ns", Nanos, field!(self_time), Always).in_hatchet("sum#time.duration"),
    special("min_ns", Nanos, (|stats| nanos(stats.min()), set_min)),
    special("max_ns", Nanos, (|stats| nanos(stats.max()), set_max)),
    special("turn_of_max", Number, (|stats| stats.turn_of_max().map(u128::from), set_turn)),
    Figure { saved: Never, ..derived("mean_ns", |stats| nanos(stats.mean())) },
    derived("stddev_ns", |stats| nanos(stats.stddev())),
    derived("median_ns", |stats| nanos(stats.median())).in_hatchet("median"),
    derived("p90_ns", |stats| nanos(stats.p90())).in_hatchet("p90"),
    derived("p99_ns", |stats| nanos(stats.p99())).in_hatchet("p99"),
    special("squares", Number, field!(squares)).not_in_csv(),
    flag("running", field!(running)),
    sum("finished_ns", Nanos, field!(finished), UnlessEqualTo(|stats| stats.elapsed)).not_in_csv(),
    sum("elapsed_ns", Nanos, field!(elapsed), UnlessEqualTo(|stats| stats.total))
        .in_hatchet("elapsed"),
    flag("workers", field!(has_workers)),
    sum("flops", Number, field!(flops), UnlessZero),
    sum("bytes", Number, field!(bytes), UnlessZero),
    sum("device_ns", Nanos, field!(device_time), UnlessZero),
    sum("device_count", Number, field!(device_count), UnlessZero).not_in_csv(),
    Figure { rule: Rule::Population, ..sum("threads", Number, field!(threads), UnlessZero) },
    sum("waiting_ns", Nanos, field!(waiting), IfKnown).in_hatchet("waiting"),
    sum("wall_ns", Nanos, field!(wall), IfKnown).in_hatchet("wall"),
    sum("self_wall_ns", Nanos, field!(self_wall), IfKnown),
    Figure {
        saved: UnlessEqualTo(|stats| stats.work.unwrap_or(0)),
        ..special("slowest_ranks_work_ns", Nanos, field!(slowest_ranks_work)).not_in_csv()
    },
    sum("work_ns", Nanos, field!(work), IfKnown),
    sum("idle_ns", Nanos, field!(idle), UnlessZero),
    Figure { rule: Rule::Population, ..sum("team", Number, field!(team), UnlessZero) },
    flag("overlaps", field!(overlaps)),
    Figure {
        rule: Rule::Population,
        ..sum("threads_here", Number, field!(threads_here), UnlessZero).not_in_csv()
    },
];

/// Gives `None` if the figure is not known.
pub type Getter = fn(&Stats) -> Option<u128>;
/// Given `None`, it leaves a figure unknown if it can be, and otherwise zero.
type Setter = fn(&mut Stats, Option<u128>);

/// The description of one number that rows have.
pub struct Figure {
    /// Its key in the saved report, and its column in CSV.
    pub name: &'static str,
    pub unit: Unit,
    pub get: Getter,
    pub set: Setter,
    pub rule: Rule,
    pub saved: Saved,
    pub is_in_csv: bool,
    /// Its column in Hatchet, if it has one.
    pub hatchet_name: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Nanos,
    Number,
    /// 1 for true, and 0 for false.
    Flag,
}

/// What a merge, and the difference of two reports, do with a figure.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// A merge adds, and a difference subtracts.
    Sum,
    /// It counts things that exist, not events. A merge adds, and a difference keeps the later value.
    Population,
    /// Nothing is done with it here: [`Stats`] works it out in a way of its own.
    Special,
}

/// When the saved report has a figure, and so what it means if a file lacks it.
#[derive(Clone, Copy)]
pub enum Saved {
    /// A file without it is damaged.
    Always,
    IfKnown,
    UnlessZero,
    UnlessEqualTo(fn(&Stats) -> u128),
    /// It is written if it is known, but never read back, because it follows from the others.
    WriteOnly,
    Never,
}

const fn sum(name: &'static str, unit: Unit, (get, set): (Getter, Setter), saved: Saved) -> Figure {
    Figure { name, unit, get, set, rule: Rule::Sum, saved, is_in_csv: true, hatchet_name: None }
}

/// True in a merge if it is true on either side.
const fn flag(name: &'static str, field: (Getter, Setter)) -> Figure {
    Figure { rule: Rule::Population, ..sum(name, Flag, field, UnlessZero) }
}

const fn special(name: &'static str, unit: Unit, field: (Getter, Setter)) -> Figure {
    Figure { rule: Rule::Special, ..sum(name, unit, field, IfKnown) }
}

/// A time that is worked out from the stored figures.
const fn derived(name: &'static str, get: Getter) -> Figure {
    Figure { saved: WriteOnly, ..special(name, Nanos, (get, |_, _| ())) }
}

impl Figure {
    const fn in_hatchet(self, name: &'static str) -> Self {
        Self { hatchet_name: Some(name), ..self }
    }

    const fn not_in_csv(self) -> Self {
        Self { is_in_csv: false, ..self }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        FIGURES.iter().find(|figure| figure.name == name)
    }

    /// Its value in the merge of two rows, unless its rule is [`Rule::Special`].
    pub(super) fn merged(&self, ours: &Stats, theirs: &Stats) -> Option<u128> {
        match ((self.get)(ours), (self.get)(theirs)) {
            (Some(ours), Some(theirs)) => Some(ours.saturating_add(theirs)),
            // Every sum starts from an empty row, which must not make it unknown.
            (None, value) if !ours.was_timed() => value,
            (value, None) if !theirs.was_timed() => value,
            _ => None,
        }
    }

    /// How much a [`Rule::Sum`] has grown between two readings of a row.
    pub(super) fn growth(&self, earlier: &Stats, later: &Stats) -> Option<u128> {
        let before = (self.get)(earlier).or((!earlier.was_timed()).then_some(0));
        Some((self.get)(later)?.saturating_sub(before?))
    }
}

pub fn nanos(time: Option<Duration>) -> Option<u128> {
    time.map(|time| time.as_nanos())
}

// These three are called in this order. A row has its extremes only if it has both of them.

fn set_min(stats: &mut Stats, min: Option<u128>) {
    stats.extremes = min.map(|min| Extremes { min: saturate(min), max: 0, turn: None });
}

fn set_max(stats: &mut Stats, max: Option<u128>) {
    stats.extremes = stats.extremes.and_then(|old| Some(Extremes { max: saturate(max?), ..old }));
}

fn set_turn(stats: &mut Stats, turn: Option<u128>) {
    stats.extremes = stats.extremes.map(|old| Extremes { turn: turn.map(saturate), ..old });
}

/// A type that a figure may be stored in. A value that is too large for it saturates.
trait Field {
    fn get(&self) -> Option<u128>;
    fn set(&mut self, value: Option<u128>);
}

macro_rules! fields_that_are_always_known {
    ($($type:ty: $narrow:expr),+) => {$(
        impl Field for $type {
            fn get(&self) -> Option<u128> {
                Some((*self).into())
            }

            fn set(&mut self, value: Option<u128>) {
                *self = value.map($narrow).unwrap_or_default();
            }
        }
    )+};
}

fields_that_are_always_known!(u128: |wide| wide, u64: saturate, bool: |wide| wide > 0);

impl Field for Option<u128> {
    fn get(&self) -> Option<u128> {
        *self
    }

    fn set(&mut self, value: Option<u128>) {
        *self = value;
    }
}

#[test]
fn a_sum_that_a_timed_row_lacks_is_unknown_in_merges_and_differences() {
    let figure = sum("trial", Nanos, field!(squares), IfKnown);
    let timed = |squares| Stats { count: 1, squares, ..Stats::default() };
    let (empty, old, new) = (Stats::default(), timed(None), timed(Some(3)));
    let merges = [(new, new), (empty, new), (new, empty), (old, new), (new, old), (empty, old)];
    let merged = merges.map(|(ours, theirs)| figure.merged(&ours, &theirs));
    assert_eq!(merged, [Some(6), Some(3), Some(3), None, None, None]);
    let grown = [new, empty, old].map(|earlier| figure.growth(&earlier, &timed(Some(5))));
    assert_eq!(grown, [Some(2), Some(5), None]);
}
