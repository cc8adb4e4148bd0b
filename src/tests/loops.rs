//! What the tables say of a loop's turns.

use fastrand::Rng;

use super::{interval, ranks, region};
use crate::{Kind, TimeProfile, iterations};

const MS: u64 = 1_000_000;

/// The lines on a loop in whose turns these regions take these times.
fn told(turns: u64, regions: impl Fn(u64) -> Vec<(&'static str, u64)> + Sync) -> String {
    lines_on_loops(|| {
        let mut now = 0;
        for turn in iterations("timestep", 0..turns) {
            for (name, length) in regions(turn) {
                region(name, now, now + length, || ());
                now += length;
            }
        }
    })
}

fn lines_on_loops(work: impl Fn() + Sync) -> String {
    let text = ranks(1, |_| work())[0].tables().width(200).to_string();
    text.split("\n\n").filter(|part| part.starts_with(" Turns of")).collect()
}

#[test]
fn a_spike_and_a_drift_are_each_blamed_on_their_own_region() {
    let text = told(2000, |turn| {
        vec![("advect", MS / 2 + 500 * turn), ("write", if turn == 700 { 67 * MS } else { MS / 2 })]
    });
    for part in ["turn 0 ▁", "▇ 1999\n", "turn 700 took 67.85 ms", "66.50 ms in write.", "+86%"]
    {
        assert!(text.contains(part), "{part} in {text}");
    }
    assert!(text.contains("advect grew most") && text.matches('█').count() == 1, "{text}");
}

#[test]
fn a_steady_loop_is_not_mentioned_on_a_busy_machine() {
    for seed in 0..60 {
        let turns = [12, 40, 300, 2000][seed as usize % 4];
        let text = told(turns, |turn| {
            let mut random = Rng::with_seed(seed << 32 | turn);
            let slices = (0..4).take_while(|_| random.u8(..8) == 0).count() as u64;
            let burst = if seed % 3 == 0 && turn >= turns - turns / 12 { MS } else { 0 };
            vec![("work", MS + random.u64(..MS / 4) + 4 * MS * slices + burst)]
        });
        assert_eq!(text, "", "{seed}");
    }
}

#[test]
fn a_long_turn_needs_a_smaller_ratio_to_be_a_spike() {
    for (usual, slow) in [(MS / 5, 10 * MS), (6 * MS, 60 * MS), (500 * MS, 1200 * MS)] {
        let text = told(100, |turn| vec![("work", if turn == 33 { slow } else { usual })]);
        assert!(text.contains("Slowest: turn 33") && !text.contains("Drift"), "{text}");
    }
}

#[test]
fn regular_work_and_trifles_are_steady() {
    assert_eq!(told(2000, |turn| vec![("work", if turn % 10 == 0 { 200 * MS } else { MS })]), "");
    assert_eq!(told(2000, |turn| vec![("work", if turn == 9 { MS } else { 100 + turn })]), "");
}

#[test]
fn a_change_of_pace_is_a_drift_and_no_spike() {
    let text = told(1000, |turn| vec![("work", if turn < 600 { 500 * MS } else { 100 * MS })]);
    assert!(text.contains("-80%") && text.contains("work shrank") && !text.contains('█'), "{text}");
}

#[test]
fn a_timer_whose_longest_call_only_fell_in_the_slow_turn_is_not_blamed() {
    let text = told(500, |turn| {
        let calls = if turn == 70 { 400 } else { 2 };
        [vec![("norm", MS + u64::from(turn == 70))], vec![("sweep", MS); calls]].concat()
    });
    assert!(text.ends_with("It lost 398.00 ms in sweep."), "{text}");
}

#[test]
fn a_kind_is_blamed_only_in_its_own_loop() {
    let text = lines_on_loops(|| {
        let (tp, mut now) = (TimeProfile::new("cg"), 0);
        for (name, slow) in [("first", 300 * MS), ("second", 400 * MS)] {
            for turn in iterations(name, 0..50) {
                let end = now + if turn == 7 { slow } else { MS };
                interval(&tp, if name == "first" { Kind::Init } else { Kind::Io }, now, end);
                now = end;
            }
        }
    });
    assert!(text.ends_with("It lost 399.00 ms in io of cg."), "{text}");
}
