//! The series of a loop, as one list for each figure.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::values::Integer;
use crate::report::steps::{BinSums, MAX_BINS, MAX_PARTS, Steps};

type List = Vec<Integer<u64>>;

#[derive(Debug, Serialize, Deserialize)]
pub struct SavedSteps<'a> {
    outermost: bool,
    slowest_turn: Integer<u64>,
    slowest_ns: Integer<u64>,
    turns_per_bin: Integer<u64>,
    turns: List,
    total_ns: List,
    max_ns: List,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    regions_ns: BTreeMap<Cow<'a, str>, List>,
}

impl<'a> SavedSteps<'a> {
    pub fn new(steps: &'a Steps) -> Self {
        let list =
            |figure: fn(&BinSums) -> u64| steps.bins.iter().map(figure).map(Integer).collect();
        let part = |(name, times): &'a (Box<str>, Vec<u64>)| {
            (Cow::from(&**name), times.iter().copied().map(Integer).collect())
        };
        Self {
            outermost: steps.is_outermost,
            slowest_turn: Integer(steps.slowest.1),
            slowest_ns: Integer(steps.slowest.0),
            turns_per_bin: Integer(1 << steps.shift),
            turns: list(|bin| bin.turns),
            total_ns: list(|bin| bin.total),
            max_ns: list(|bin| bin.max),
            regions_ns: steps.parts.iter().map(part).collect(),
        }
    }

    /// `None` if it is past the limits, or its lists do not match.
    pub fn steps(&self) -> Option<Steps> {
        let (bins, width) = (self.turns.len(), self.turns_per_bin.0);
        let is_sound = width.is_power_of_two()
            && bins <= MAX_BINS
            && [self.total_ns.len(), self.max_ns.len()] == [bins; 2]
            && self.regions_ns.len() <= MAX_PARTS
            && self.regions_ns.values().all(|times| times.len() <= bins);
        let bin = |at: usize| BinSums {
            turns: self.turns[at].0,
            total: self.total_ns[at].0,
            max: self.max_ns[at].0,
        };
        let part = |(name, times): (&Cow<'_, str>, &List)| {
            ((**name).into(), times.iter().map(|time| time.0).collect())
        };
        is_sound.then(|| Steps {
            shift: width.ilog2(),
            bins: (0..bins).map(bin).collect(),
            slowest: (self.slowest_ns.0, self.slowest_turn.0),
            is_outermost: self.outermost,
            parts: self.regions_ns.iter().map(part).collect(),
        })
    }
}
