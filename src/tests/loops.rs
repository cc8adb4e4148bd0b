//! The findings on a loop's turns.

use fastrand::Rng;

use super::jobs::{MS, Part, barrier, job, only, place, steps_mut, team, work};
use super::{at, interval, merged, ranks, region};
use crate::FindingKind::{Descheduled, Drift, Jump, MemoryGrowth, SlowStep};
use crate::{Kind, Report, TimeProfile, iterations};

/// One process, whose turns have these lengths in the region `work`.
fn serial(turns: u64, length: impl Fn(u64) -> u64) -> Report {
    job(1, turns, |_, turn| vec![work("work", length(turn))])
}

#[test]
fn a_slow_step_and_a_drift_are_each_blamed_on_their_own_region() {
    let report = job(1, 2000, |_, turn| {
        let written = if turn == 700 { 267 * MS } else { MS / 2 };
        vec![work("advect", MS / 2 + 500 * turn), work("write", written)]
    });
    let found: Vec<_> =
        report.findings().iter().map(|it| (it.what(), place(it), it.turn())).collect();
    assert_eq!(found, [(Drift, "advect".into(), None), (SlowStep, "write".into(), Some(700))]);
    assert!(report.findings()[1].text().contains("One call took 267"), "{report}");
}

#[test]
fn a_drift_is_blamed_on_the_region_that_grew_and_not_on_its_wrapper() {
    let report = job(1, 100, |_, turn| {
        vec![Part::Region("step", vec![work("forces", 30 * MS), work("neighbours", turn * MS)])]
    });
    let cost = only(&report, Drift, "step > neighbours").cost().as_millis();
    assert!((4750..=4950).contains(&cost), "{cost}");
}

#[test]
fn a_jump_is_no_drift_and_no_slow_step() {
    for (turns, first_slow) in [(120, 90), (12, 4), (1000, 333), (5000, 4321)] {
        let report = serial(turns, |turn| if turn < first_slow { 40 * MS } else { 110 * MS });
        let jump = only(&report, Jump, "work");
        assert_eq!(jump.turn(), Some(first_slow));
        let cost = jump.cost().as_millis() as f64 / (70 * (turns - first_slow)) as f64;
        assert!((0.97..1.03).contains(&cost), "{jump}");
    }
}

#[test]
fn growth_that_sets_in_late_or_speeds_up_is_a_drift() {
    only(&serial(200, |turn| (20 + turn.saturating_sub(130)) * MS), Drift, "work");
    only(&serial(200, |turn| 20 * MS + turn.pow(3) * 10), Drift, "work");
}

#[test]
fn a_step_that_one_rank_loses_is_one_loss_with_its_rank() {
    let report = job(4, 50, |rank, turn| {
        let lost = if (rank, turn) == (2, 25) { 2000 * MS } else { 0 };
        vec![work("advect", 30 * MS), work("write", MS + lost), barrier(0)]
    });
    let step = only(&report, SlowStep, "write");
    assert_eq!((step.rank(), step.turn(), step.cost().as_millis()), (Some(2), Some(25), 2000));
}

/// Ranks in a line, each of which begins a turn by waiting for its neighbours to finish the last.
fn line_of_ranks(count: u32, turns: u64, stalls: &[(u32, u64)]) -> Report {
    let mut ends = vec![vec![0; count as usize]];
    let length = |rank, turn| 2 * MS + if stalls.contains(&(rank, turn)) { 3000 * MS } else { 0 };
    // A message takes a moment, so the turns of those who wait are the longest.
    let arrival = |ends: &[u64], rank: u32| {
        let others = [rank.wrapping_sub(1), rank + 1].map(|other| ends.get(other as usize));
        others.into_iter().flatten().map(|end| end + 1000).fold(ends[rank as usize], u64::max)
    };
    for turn in 0..turns {
        let before = &ends[turn as usize];
        ends.push((0..count).map(|rank| arrival(before, rank) + length(rank, turn)).collect());
    }
    merged(&ranks(count, |rank| {
        for (turn, before) in iterations("timestep", (0..turns).zip(&ends)) {
            let start = arrival(before, rank);
            {
                crate::wait!("recv");
                at(start);
            }
            region("advect", start, start + 2 * MS, || ());
            region("write", start + 2 * MS, start + length(rank, turn), || ());
        }
    }))
}

#[test]
fn a_stall_that_others_wait_out_in_later_turns_is_one_loss_with_its_own_turn() {
    for (count, turns) in [(2, 60), (2, 480), (16, 60), (16, 1000)] {
        for turn in 30..34 {
            let step = only(&line_of_ranks(count, turns, &[(1, turn)]), SlowStep, "write");
            let found = (step.rank(), step.turn(), step.cost().as_millis() / 10);
            assert!(matches!(found, (Some(1), Some(it), 299..=300) if it == turn), "{step}");
        }
    }
}

#[test]
fn two_stalls_are_two_slow_steps_and_one_may_echo_through_most_of_a_loop() {
    for (count, turns, stalls) in
        [(4, 40, &[(0, 10), (3, 28)][..]), (4, 600, &[(0, 100), (3, 280)]), (8, 12, &[(0, 2)])]
    {
        let found = line_of_ranks(count, turns, stalls).findings();
        let found: Vec<_> =
            found.iter().map(|it| (it.what(), place(it), it.rank().zip(it.turn()))).collect();
        let is_found = |&stall| found.contains(&(SlowStep, "write".into(), Some(stall)));
        assert!(found.len() == stalls.len() && stalls.iter().all(is_found), "{found:?}");
    }
}

#[test]
fn output_of_all_ranks_is_not_blamed_for_the_slow_step_of_one() {
    let report = job(16, 60, |rank, turn| {
        let lost = if (rank, turn) == (9, 30) { 1000 * MS } else { 0 };
        let written = if turn % 10 == 0 { 100 * MS } else { 0 };
        vec![work("advect", 100 * MS + lost), work("output", written), barrier(0)]
    });
    assert_eq!(only(&report, SlowStep, "advect").rank(), Some(9));
}

#[test]
fn regular_output_in_some_of_the_wide_bins_hides_no_drift() {
    for (turns, period) in [(287, 6), (544, 8)] {
        let report = job(1, turns, |_, turn| {
            let written = if turn % period == 0 { 50 * MS } else { 0 };
            vec![work("advect", 50 * MS + 25 * MS * turn / turns), work("output", written)]
        });
        only(&report, Drift, "advect");
    }
}

#[test]
fn a_row_that_also_works_is_not_blamed_for_its_waiting() {
    let report = job(4, 50, |rank, turn| {
        let lost = if (rank, turn) == (2, 25) { 2000 * MS } else { 0 };
        let stencil = vec![Part::Busy(900 * MS), Part::Kind(Kind::Comms, vec![Part::Meet(0)])];
        vec![work("write", MS + lost), Part::Region("stencil", stencil)]
    });
    only(&report, SlowStep, "write");
}

#[test]
fn a_step_in_which_all_ranks_only_waited_names_no_rank() {
    let report = job(3, 50, |_, turn| {
        vec![work("advect", 30 * MS), barrier(u64::from(turn == 9) * 900 * MS)]
    });
    let step = only(&report, SlowStep, "barrier");
    assert!(step.rank().is_none() && step.text().contains("in waiting"), "{step}");
}

#[test]
fn without_waiting_timers_a_slow_step_has_no_culprit() {
    let report = job(4, 50, |rank, turn| {
        let lost = if (rank, turn) == (2, 25) { 2000 * MS } else { 0 };
        vec![work("write", MS + lost), Part::Region("barrier", vec![Part::Meet(0)])]
    });
    let step = &report.findings()[0];
    assert_eq!((step.what(), step.rank(), &*place(step)), (SlowStep, None, "timestep"));
}

#[test]
fn a_slow_task_of_one_worker_is_a_slow_step_and_no_idle_team() {
    let report = job(1, 20, |_, turn| {
        vec![team("smooth", &[20 * MS, if turn == 7 { 900 * MS } else { 20 * MS }, 20 * MS])]
    });
    assert_eq!(report.findings().len(), 1, "{report}");
    assert!(place(&report.findings()[0]).starts_with("smooth"), "{report}");
}

#[test]
fn a_step_that_is_slow_through_more_calls_says_so() {
    for ranks in [1, 3] {
        let report = job(ranks, 500, |rank, turn| {
            let calls = if (rank, turn) == (0, 70) { 120 } else { 3 };
            let norm = work("norm", MS + u64::from(turn == 70));
            [vec![norm], vec![work("solve", 2 * MS); calls], vec![barrier(0)]].concat()
        });
        let step = only(&report, SlowStep, "solve");
        assert!(step.text().ends_with("It was called 120 times in place of 3."), "{step}");
    }
}

#[test]
fn a_restarted_loop_gives_its_own_numbers() {
    let report = &ranks(1, |_| {
        let mut now = 0;
        for step in iterations("timestep", 10..50).starting_at(10) {
            let end = now + if step == 25 { 500 * MS } else { 10 * MS };
            region("work", now, end, || ());
            now = end;
        }
    })[0];
    let step = only(report, SlowStep, "work");
    assert!(step.turn() == Some(25) && step.text().contains("One call"), "{step}");
}

#[test]
fn a_steady_loop_has_no_finding_on_a_busy_machine() {
    for seed in 0..60 {
        let turns = [12, 40, 300, 2000][seed as usize % 4];
        let report = serial(turns, |turn| {
            let mut random = Rng::with_seed(seed << 32 | turn);
            let slices = (0..4).take_while(|_| random.u8(..8) == 0).count() as u64;
            let burst = if seed % 3 == 0 && turn >= turns - turns / 12 { MS } else { 0 };
            MS + random.u64(..MS / 4) + 4 * MS * slices + burst
        });
        assert_eq!(report.findings(), [], "{seed}");
    }
}

#[test]
fn a_long_turn_needs_a_smaller_ratio_to_be_a_slow_step() {
    for (usual, slow) in [(MS / 5, 12 * MS), (6 * MS, 60 * MS), (500 * MS, 1200 * MS)] {
        let report = serial(40, |turn| if turn == 33 { slow } else { usual });
        assert_eq!(only(&report, SlowStep, "work").turn(), Some(33));
    }
}

#[test]
fn regular_work_trifles_and_speeding_up_are_no_findings() {
    let lengths: [fn(u64) -> u64; 5] = [
        |turn| if turn % 10 == 0 { 200 * MS } else { MS },
        |turn| if turn == 9 { MS } else { 100 + turn },
        |turn| if turn < 600 { 500 * MS } else { 100 * MS },
        |turn| (100 + turn % 500) * MS,
        |turn| if (900..1200).contains(&turn) { 15 * MS } else { 10 * MS },
    ];
    for (at, length) in lengths.into_iter().enumerate() {
        assert_eq!(serial(2000, length).findings(), [], "{at}");
    }
}

#[test]
fn a_kind_is_blamed_only_in_its_own_loop() {
    let report = &ranks(1, |_| {
        let (tp, mut now) = (TimeProfile::new("cg"), 0);
        for (name, slow) in [("first", 300 * MS), ("second", 400 * MS)] {
            for turn in iterations(name, 0..50) {
                let end = now + if turn == 7 { slow } else { MS };
                interval(&tp, if name == "first" { Kind::Init } else { Kind::Io }, now, end);
                now = end;
            }
        }
    })[0];
    assert_eq!(report.findings().iter().map(place).collect::<Vec<_>>(), ["cg > io", "cg > init"]);
}

#[test]
fn turns_that_grow_for_lack_of_a_cpu_are_no_drift() {
    let with = |cpu: fn(u64) -> u64, run_queue: u64| {
        let mut report = serial(100, |turn| 40 * MS + turn * 4400 * MS / 990);
        steps_mut(&mut report).bins.iter_mut().for_each(|bin| bin.cpu = cpu(bin.total));
        report.measurements.activity.as_mut().unwrap().run_queue.nanos = run_queue * MS;
        report
    };
    assert_eq!(only(&with(|_| 40 * MS, 22_000), Descheduled, "").cost().as_secs(), 22);
    // A thread that sleeps is not descheduled, and one that uses more CPU does more work.
    only(&with(|_| MS, 10), Drift, "work");
    let both = with(|total| total / 3, 17_000).findings();
    assert_eq!(both.iter().map(|it| it.what()).collect::<Vec<_>>(), [Descheduled, Drift]);
}

#[test]
fn load_that_comes_and_goes_neither_hides_nor_moves_a_jump() {
    for load in [0..70, 170..240, 430..600] {
        let mut report = job(1, 600, |_, turn| {
            let unit = if load.contains(&turn) { 3 * MS } else { 3 * MS / 2 };
            vec![work("forces", unit), work("controls", if turn >= 232 { unit } else { 0 })]
        });
        let lost: u64 = load.map(|turn| 3 * MS / if turn >= 232 { 1 } else { 2 }).sum();
        report.measurements.activity.as_mut().unwrap().run_queue.nanos = lost;
        let jump = &report.findings()[0];
        assert_eq!((jump.what(), jump.turn(), &*place(jump)), (Jump, Some(232), "controls"));
        assert!((545..=555).contains(&jump.cost().as_millis()), "{jump}");
    }
}

#[test]
fn a_quick_spell_hides_no_later_jump() {
    let report = serial(400, |turn| match turn {
        ..200 => 10 * MS,
        200..230 => 7 * MS,
        _ => 14 * MS,
    });
    assert_eq!(only(&report, Jump, "work").turn(), Some(230));
}

#[test]
fn a_leak_comes_last_and_filling_buffers_is_none() {
    let with = |mebibytes: fn(u64) -> u64| {
        let mut report = serial(20, |turn| if turn == 5 { 500 * MS } else { 10 * MS });
        let bins = steps_mut(&mut report).bins.iter_mut();
        bins.zip(1..).for_each(|(bin, turns)| bin.memory_growth = mebibytes(turns) << 20);
        report.findings()
    };
    let leak = &with(|turns| 2 * turns)[1];
    assert_eq!((leak.what(), leak.rank(), leak.cost().as_nanos()), (MemoryGrowth, Some(0), 0));
    assert!(leak.text().ends_with("by 40.0 MiB in 20 turns."), "{leak}");
    assert_eq!(with(|turns| 100 * turns.min(4)).len(), 1);
    assert_eq!(with(|turns| if turns > 12 { 500 } else { 0 }).len(), 1);
}
