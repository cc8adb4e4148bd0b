//! Scripted jobs, whose ranks make the turns of the loop `timestep` and meet at the end of each.

use super::{at, merged, ranks, side_by_side};
use crate::report::collected;
use crate::{Finding, FindingKind, Kind, Report, TimeProfile};

pub const MS: u64 = 1_000_000;

/// Something that a rank does in a turn.
#[derive(Clone, Debug)]
pub enum Part {
    /// So many nanoseconds pass.
    Busy(u64),
    Region(&'static str, Vec<Part>),
    /// A kind of the profile `cg`.
    Kind(Kind, Vec<Part>),
    /// The waiting region `barrier`.
    Wait(Vec<Part>),
    /// A worker for each list enters the open region, and does that in the region `task`.
    Team(Vec<Vec<Part>>),
    /// Time passes until all ranks are here, and then for so long. Nothing may follow it.
    Meet(u64),
}

pub fn work(name: &'static str, nanos: u64) -> Part {
    Part::Region(name, vec![Part::Busy(nanos)])
}

pub fn team(name: &'static str, tasks: &[u64]) -> Part {
    let tasks = tasks.iter().map(|&nanos| vec![Part::Busy(nanos)]);
    Part::Region(name, vec![Part::Team(tasks.collect())])
}

pub fn barrier(network: u64) -> Part {
    Part::Wait(vec![Part::Meet(network)])
}

fn length(parts: &[Part]) -> u64 {
    let of_part = |part: &Part| match part {
        Part::Busy(nanos) | Part::Meet(nanos) => *nanos,
        Part::Region(_, inner) | Part::Kind(_, inner) | Part::Wait(inner) => length(inner),
        Part::Team(tasks) => tasks.iter().map(|task| length(task)).max().unwrap(),
    };
    parts.iter().map(of_part).sum()
}

/// Does `parts` from the time `now`, in a turn that lasts until `end`. Returns the time after them.
fn perform(parts: &[Part], mut now: u64, end: u64, profile: &TimeProfile) -> u64 {
    for part in parts {
        now = match part {
            Part::Busy(nanos) => now + nanos,
            Part::Meet(_) => end,
            Part::Region(name, inner) => {
                crate::begin(name);
                let after = perform(inner, now, end, profile);
                crate::end(name).unwrap();
                after
            }
            Part::Kind(kind, inner) => {
                let _scope = profile.scope(*kind);
                perform(inner, now, end, profile)
            }
            Part::Wait(inner) => {
                crate::wait!("barrier");
                perform(inner, now, end, profile)
            }
            Part::Team(tasks) => {
                let caller = crate::here();
                side_by_side(tasks.len() as u32, |worker| {
                    at(now);
                    let _task = caller.enter();
                    crate::region!("task");
                    perform(&tasks[worker as usize], now, end, profile);
                });
                now + length(std::slice::from_ref(part))
            }
        };
        at(now);
    }
    now
}

/// The report of each rank. `script` is given a rank and a turn.
pub fn each_rank(count: u32, turns: u64, script: impl Fn(u32, u64) -> Vec<Part>) -> Vec<Report> {
    let of_turn = |turn| (0..count).map(|rank| script(rank, turn)).collect::<Vec<_>>();
    let script: Vec<_> = (0..turns).map(of_turn).collect();
    let lengths: Vec<_> =
        script.iter().map(|ranks| ranks.iter().map(|it| length(it)).max().unwrap()).collect();
    let mut reports = ranks(count, |rank| {
        let (profile, mut now) = (TimeProfile::new("cg"), 0);
        for (parts, length) in crate::iterations("timestep", script.iter().zip(&lengths)) {
            now = perform(&parts[rank as usize], now, now + length, &profile);
        }
    });
    for report in &mut reports {
        report.collected.insert(collected::WALL.into(), lengths.iter().sum::<u64>().into());
    }
    reports
}

pub fn job(ranks: u32, turns: u64, script: impl Fn(u32, u64) -> Vec<Part>) -> Report {
    merged(&each_rank(ranks, turns, script))
}

/// The series of the loop, for a test to put in what the scripted clock cannot.
pub fn steps_mut(report: &mut Report) -> &mut crate::Steps {
    let tree = &mut report.measurements.regions;
    let turns = tree.find(tree.find(None, "timestep"), "iteration").unwrap();
    tree.row_at(turns).detail.steps.as_mut().unwrap()
}

/// A finding's path, less the loop and its turns.
pub fn place(finding: &Finding) -> String {
    finding.path().join(" > ").replace("timestep > iteration > ", "")
}

/// The one finding that the report must have.
#[track_caller]
pub fn only(report: &Report, what: FindingKind, path: &str) -> Finding {
    let found = report.findings();
    assert!(matches!(&found[..], [one] if one.what() == what && place(one) == path), "{found:#?}");
    found[0].clone()
}
