//! Each run's own times, in a saved report of several.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::source::Hexadecimal;
use super::values::Integer;
use crate::report::repeats::{MAX_REPEATS, Repeat, RunIdentity, joined};

#[derive(Debug, Serialize, Deserialize)]
pub struct SavedRepeat {
    #[serde(skip_serializing_if = "Option::is_none")]
    launch: Option<Hexadecimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    job_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    started_s: Option<Integer<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wall_ns: Option<Integer<u64>>,
    processes: Integer<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    forked: Option<Integer<u64>>,
    ranks: Vec<[Integer<u32>; 2]>,
    knows_threads: bool,
    sums_ns: [[Integer<u64>; 2]; 2],
    slowest_ns: BTreeMap<Hexadecimal, [Integer<u64>; 4]>,
}

impl SavedRepeat {
    pub fn new(Repeat { identity, knows_threads, sums, rows }: &Repeat) -> Self {
        Self {
            launch: identity.launch.map(Hexadecimal),
            job_id: identity.job.clone(),
            started_s: identity.started.map(Integer),
            wall_ns: identity.wall.map(Integer),
            processes: Integer(identity.processes),
            forked: (identity.forked > 0).then_some(Integer(identity.forked)),
            ranks: identity.ranks.iter().map(|range| range.map(Integer)).collect(),
            knows_threads: *knows_threads,
            sums_ns: sums.map(|sum| sum.map(Integer)),
            slowest_ns: rows
                .iter()
                .map(|(&key, row)| (Hexadecimal(key), row.map(Integer)))
                .collect(),
        }
    }

    fn into_repeat(self) -> Repeat {
        let identity = RunIdentity {
            launch: self.launch.map(|launch| launch.0),
            job: self.job_id,
            started: self.started_s.map(|seconds| seconds.0),
            wall: self.wall_ns.map(|nanos| nanos.0),
            processes: self.processes.0,
            forked: self.forked.map_or(0, |forked| forked.0),
            ranks: joined(self.ranks.iter().map(|range| range.map(|rank| rank.0)).collect()),
        };
        let rows = self.slowest_ns.iter().map(|(key, row)| (key.0, row.map(|nanos| nanos.0)));
        let sums = self.sums_ns.map(|sum| sum.map(|nanos| nanos.0));
        Repeat { identity, sums, knows_threads: self.knows_threads, rows: rows.collect() }
    }
}

pub fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Repeat>, D::Error> {
    let saved = Vec::<SavedRepeat>::deserialize(deserializer)?;
    if saved.len() > MAX_REPEATS {
        return Err(D::Error::custom(format_args!("there are more than {MAX_REPEATS} `repeats`")));
    }
    if saved.iter().flat_map(|run| &run.ranks).any(|[first, last]| first.0 > last.0) {
        return Err(D::Error::custom("a repeat has a range of `ranks` that ends before it begins"));
    }
    Ok(saved.into_iter().map(SavedRepeat::into_repeat).collect())
}
