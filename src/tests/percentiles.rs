use std::time::Duration;

use fastrand::Rng;

use super::{at, interval, merged, on_thread, ranks, region, scripted};
use crate::Kind::{Compute, Total};
use crate::account::{Accumulator, Intervals};
use crate::sys::clock::scripted::set_megahertz;
use crate::{Report, Stats, TimeProfile, Timer};

/// Steady, two-peaked, periodic and heavy-tailed lengths, in ticks.
fn shapes(seed: u64) -> [Vec<u64>; 4] {
    let mut random = Rng::with_seed(seed);
    let shapes: [&dyn Fn(u64, f64) -> f64; 4] = [
        &|_, chance| 900.0 + 50.0 * chance,
        &|_, chance| if chance < 0.88 { 200.0 + 30.0 * chance } else { 4e6 * chance },
        &|turn, _| if turn % 32 == 0 { 3000.0 } else { 100.0 + (turn % 8) as f64 },
        &|_, chance| 80.0 / (1.0 - chance).powf(1.0 / 1.1),
    ];
    shapes.map(|shape| (0..1500).map(|turn| shape(turn, random.f64()) as u64).collect())
}

#[track_caller]
fn assert_percentiles(stats: Stats, ticks: &[u64], ticks_per_nanosecond: f64) {
    let mut sorted = ticks.to_vec();
    crate::sys::sort::ascending(&mut sorted);
    for (found, percent) in [(stats.median(), 50), (stats.p90(), 90), (stats.p99(), 99)] {
        let exact =
            sorted[(percent * sorted.len()).div_ceil(100) - 1] as f64 / ticks_per_nanosecond;
        let found = found.unwrap().as_nanos() as f64;
        assert!((found - exact).abs() <= 0.032 * exact + 1.0, "p{percent} is {found}, not {exact}");
    }
}

/// Times each length as a kind, a region and on the timer.
fn time_all(tp: &TimeProfile, timer: &mut Timer, now: &mut u64, lengths: &[u64]) {
    for length in lengths {
        at(*now);
        timer.start().unwrap();
        region("work", *now, *now + length, || interval(tp, Compute, *now, *now + length));
        timer.stop().unwrap();
        *now += length;
    }
}

#[test]
fn percentiles_hold_for_any_shape_over_threads_and_after_since() {
    for lengths in shapes(1) {
        scripted(|| {
            set_megahertz(2596);
            let (tp, mut timer, mut now) = (TimeProfile::new("p"), Timer::new(), 0);
            on_thread(|| time_all(&tp, &mut timer, &mut now, &lengths[..700]));
            time_all(&tp, &mut timer, &mut now, &lengths[700..1400]);
            let earlier = Report::capture();
            time_all(&tp, &mut timer, &mut now, &lengths[1400..]);
            let report = Report::capture();
            for stats in [
                tp.stats(Compute),
                tp.stats(Total),
                timer.stats(),
                report.region(&["work"]).unwrap(),
            ] {
                assert_percentiles(stats, &lengths, 2.596);
            }
            let step = report.since(&earlier);
            for stats in [step.profile("p", Compute), step.region(&["work"])] {
                assert_percentiles(stats.unwrap(), &lengths[1400..], 2.596);
            }
            assert_eq!(report.global(Compute).unwrap().median(), None);
        });
    }
}

#[test]
fn percentiles_merge_over_ranks() {
    let shapes = shapes(2);
    let reports = ranks(4, |rank| {
        time_all(&TimeProfile::new("p"), &mut Timer::new(), &mut 0, &shapes[rank as usize])
    });
    assert_percentiles(merged(&reports).region(&["work"]).unwrap(), &shapes.concat(), 1.0);
}

#[test]
fn the_histograms_of_late_paths_grow_as_they_need() {
    scripted(|| {
        (0..2000).for_each(|number| region(&format!("{number}"), 0, 0, || ()));
        let [.., lengths] = shapes(3);
        time_all(&TimeProfile::new("p"), &mut Timer::new(), &mut 0, &lengths);
        assert_percentiles(Report::capture().region(&["work"]).unwrap(), &lengths, 1.0);
    });
}

#[test]
fn a_bucket_counts_past_four_billion() {
    scripted(|| {
        let mut intervals = Accumulator::of_equal_intervals(u32::MAX - 1, 100);
        for length in [100, 100, 100, 5000, 5000] {
            intervals.make_room(true);
            intervals.add(length, 0, crate::sys::clock::tick_length()).unwrap();
        }
        let (stats, detail) = Intervals::of(&intervals).into_row(None);
        assert_eq!(
            detail.histogram.iter().map(|(_, count)| count).collect::<Vec<_>>(),
            [(1 << 32) + 1, 2]
        );
        assert_eq!(stats.p99(), Some(Duration::from_nanos(101)));
        assert_eq!(stats.count(), (1 << 32) + 3);
    });
}
