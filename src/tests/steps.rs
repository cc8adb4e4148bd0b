use std::time::Duration;

use super::{at, interval, merged, on_thread, ranks, region, scripted};
use crate::Kind::Io;
use crate::{Report, Steps, TimeProfile, here, iterations};

/// `advect` takes 10 ticks and one more every 100 turns, and `write` takes 5, but 900 in the `spike`.
fn simulate(turns: u64, spike: u64) {
    let (tp, mut now) = (TimeProfile::new("p"), 0);
    for turn in iterations("timestep", 0..turns) {
        let [advected, written] = [10 + turn / 100, if turn == spike { 900 } else { 5 }];
        region("advect", now, now + advected, || iterations("sweep", 0..3).for_each(drop));
        now += advected;
        region("write", now, now + written, || interval(&tp, Io, now, now + written));
        now += written;
    }
}

/// Checks each bin against these runs of [`simulate`].
fn assert_series(steps: &Steps, runs: &[(u64, u64)]) {
    let mut covered = 0;
    for bin in steps.bins() {
        assert_eq!(bin.numbers().start, covered);
        covered = bin.numbers().end;
        let of_run = |&(turns, spike): &(u64, u64)| {
            bin.numbers()
                .filter(move |&turn| turn < turns)
                .map(move |turn| (10 + turn / 100, if turn == spike { 900 } else { 5 }))
        };
        let turns: Vec<(u64, u64)> = runs.iter().flat_map(of_run).collect();
        let sum = |part: fn(&(u64, u64)) -> u64| Duration::from_nanos(turns.iter().map(part).sum());
        let longest = Duration::from_nanos(turns.iter().map(|(a, b)| a + b).max().unwrap());
        assert_eq!(
            (bin.turns(), bin.total(), bin.max()),
            (turns.len() as u64, sum(|(a, b)| a + b), longest)
        );
        assert_eq!(
            bin.regions().collect::<Vec<_>>(),
            [("advect", sum(|turn| turn.0)), ("write", sum(|turn| turn.1))]
        );
    }
    assert!(runs.iter().all(|&(turns, _)| turns <= covered) && steps.bins().count() <= 256);
}

#[test]
fn a_series_holds_every_turn_and_the_timers_know_the_slow_one() {
    for turns in [701, 1024, 1025, 2000] {
        scripted(|| {
            simulate(turns, 700);
            let report = Report::capture();
            let steps = report.steps(&["timestep"]).unwrap();
            assert_series(steps, &[(turns, 700)]);
            assert_eq!((steps.slowest_turn(), steps.slowest_time().as_nanos()), (700, 917));
            let slow =
                [report.region(&["timestep", "iteration", "write"]), report.profile("p", Io)];
            assert_eq!(slow.map(|stats| stats.unwrap().turn_of_max()), [Some(700); 2]);
            assert_eq!(report.region(&["timestep"]).unwrap().turn_of_max(), None);

            let inner = report.steps(&["timestep", "iteration", "advect", "sweep"]).unwrap();
            assert_eq!(inner.bins().map(|bin| bin.turns()).collect::<Vec<_>>(), [turns; 3]);
            assert!(!inner.is_outermost && report.steps(&["timestep", "iteration"]).is_none());
        });
    }
}

#[test]
fn series_of_any_lengths_merge_over_ranks_in_any_order() {
    let runs = [(100, 3), (2000, 1500), (600, 20)];
    let mut reports = ranks(3, |rank| simulate(runs[rank as usize].0, runs[rank as usize].1));
    let job = merged(&reports);
    assert_series(job.steps(&["timestep"]).unwrap(), &runs);
    assert_eq!(job.steps(&["timestep"]).unwrap().slowest_turn(), 1500);
    assert_eq!(job.profile("p", Io).unwrap().turn_of_max(), Some(1500));
    reports.reverse();
    assert_eq!(merged(&reports).steps(&["timestep"]), job.steps(&["timestep"]));
    #[cfg(feature = "json")]
    {
        let mut saved = Vec::new();
        job.write_to(crate::Format::Json, &mut saved).unwrap();
        assert_eq!(Report::read_from(&saved[..]).unwrap(), job);
    }
}

#[test]
fn a_worker_knows_its_callers_turn_and_a_reset_keeps_the_numbers() {
    scripted(|| {
        for turn in iterations("timestep", 0..600) {
            at(100 * turn);
            (turn == 400).then(crate::reset);
            let (place, length) = (here(), if turn % 250 == 0 { 90 } else { 10 });
            if turn % 50 == 0 {
                on_thread(|| {
                    let _task = place.enter();
                    region("patch", 100 * turn, 100 * turn + length, || ());
                });
            }
        }
        region("after", 60_000, 60_001, || ());
        let report = Report::capture();
        assert_eq!(
            report.region(&["timestep", "iteration", "patch"]).unwrap().turn_of_max(),
            Some(500)
        );
        assert_eq!(report.region(&["after"]).unwrap().turn_of_max(), None);
        let bins = report.steps(&["timestep"]).unwrap().bins();
        assert_eq!(
            (bins.clone().next().unwrap().numbers().start, bins.map(|bin| bin.turns()).sum()),
            (401, 199u64)
        );
    });
}

#[test]
fn regions_that_appear_late_in_many_loops_keep_to_the_bound_of_the_series() {
    use crate::report::steps::{FEWEST_BINS, MAX_INNER, MAX_WORDS};
    scripted(|| {
        let names: Vec<_> = (0..200).map(|number| number.to_string()).collect();
        names.iter().for_each(|name| iterations(name, 0..256).for_each(drop));
        for name in &names {
            for _ in iterations(name, 0..1) {
                names[..MAX_INNER].iter().for_each(|part| drop(crate::Region::new(part)));
            }
        }
        let report = Report::capture();
        let all = names.iter().map(|name| report.steps(&[name]).unwrap());
        let words: usize = all.map(|steps| steps.words()).sum();
        assert!(words < MAX_WORDS + 200 * FEWEST_BINS * (8 + 4 * MAX_INNER), "{words}");
    });
}
