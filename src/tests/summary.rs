//! The findings on ranks, teams and the machine, and what every finding is like.

use super::jobs::{MS, Part, barrier, each_rank, job, only, place, team, work};
use super::{at, merged, on_thread, ranks, region, side_by_side};
use crate::FindingKind::{self, *};
use crate::report::{RunId, RunQueue, Sources, collected};
use crate::{Kind, Report};

/// The sort, the row and the milliseconds of each finding.
fn brief(report: &Report) -> Vec<(FindingKind, String, u128)> {
    report.findings().iter().map(|it| (it.what(), place(it), it.cost().as_millis())).collect()
}

/// Two ranks of two threads, one with twice the other's work. `is_slow` is given a rank and a turn.
fn known_answers(is_slow: fn(u32, u64) -> bool) -> Report {
    job(2, 10, |rank, turn| {
        let unit = if is_slow(rank, turn) { 40 * MS } else { 20 * MS };
        vec![work("serial", 10 * MS), team("stencil", &[unit, 2 * unit]), barrier(0)]
    })
}

fn with_slow_rank(count: u32) -> Vec<Report> {
    each_rank(count, 10, |rank, _| {
        vec![work("work", if rank == 1 { 90 * MS } else { 30 * MS }), barrier(0)]
    })
}

#[test]
fn the_job_with_known_answers_has_a_slow_rank_and_idle_threads() {
    let report = known_answers(|rank, _| rank == 1);
    let expected = [(SlowRank, "stencil > task".into(), 200), (IdleThreads, "stencil".into(), 150)];
    assert_eq!(brief(&report), expected);
    let [rank, threads] = &report.findings()[..] else { unreachable!() };
    assert_eq!((rank.rank(), threads.thread()), (Some(1), Some(2)));
    assert!(rank.text().starts_with("Rank 1 is the slowest, mostly in stencil > task."), "{rank}");
    assert!(threads.text().starts_with("The threads of stencil are idle for 25%"), "{threads}");
}

#[test]
fn ranks_that_swap_roles_are_moving_imbalance_and_not_the_network() {
    let report = known_answers(|rank, turn| u64::from(rank) == turn % 2);
    let expected = [(MovingImbalance, "stencil".into(), 200), (IdleThreads, "stencil".into(), 150)];
    assert_eq!(brief(&report), expected);
}

#[test]
fn moving_imbalance_is_not_blamed_on_a_row_whose_calls_vary_alike_on_all_ranks() {
    let meet = || Part::Kind(Kind::Comms, vec![Part::Meet(0)]);
    for (count, waits_inside) in [(2, false), (2, true), (8, false), (8, true)] {
        let report = job(count, 48, |rank, turn| {
            let is_slow = u64::from(rank) == turn % u64::from(count);
            let flux = Part::Busy(if is_slow { 20 * MS } else { 10 * MS });
            let solve = work("solve", if turn % 3 == 0 { 90 * MS } else { 10 * MS });
            match waits_inside {
                true => vec![solve, Part::Region("flux", vec![flux, meet()])],
                false => {
                    vec![Part::Region("flux", vec![flux]), Part::Region("sum", vec![solve, meet()])]
                }
            }
        });
        only(&report, MovingImbalance, "flux");
    }
}

#[test]
fn a_row_whose_communication_is_even_is_not_blamed_for_imbalance_that_moves() {
    let report = job(4, 40, |rank, turn| {
        let flux = work("flux", if u64::from(rank) == turn % 4 { 40 * MS } else { 10 * MS });
        let exchange = Part::Kind(Kind::Comms, vec![Part::Busy(30 * MS)]);
        vec![Part::Region("stencil", vec![Part::Busy(20 * MS), exchange]), flux, barrier(0)]
    });
    let found = report.findings();
    assert_eq!(found.iter().map(|it| it.what()).collect::<Vec<_>>(), [Waiting, MovingImbalance]);
    assert!(!place(&found[0]).contains("barrier") && place(&found[1]) == "flux", "{found:?}");
}

/// A killed job of four ranks and 12 turns, in which rank 1 left only a snapshot of the first 10.
fn killed(script: impl Fn(u32, u64) -> Vec<Part>) -> Report {
    let mut reports = each_rank(4, 12, &script);
    reports[1] = each_rank(4, 10, &script).remove(1);
    Report { is_partial: true, ..merged(&reports) }
}

#[test]
fn ranks_that_differ_because_one_left_a_snapshot_are_not_imbalanced() {
    let even = killed(|_, _| vec![work("work", 90 * MS), barrier(10 * MS)]);
    assert_eq!(brief(&even), [(Waiting, "barrier".into(), 115)]);
    assert_eq!(even.efficiency(), crate::Efficiency::default());
    assert!(even.to_string().contains("figures end up to 200.00 ms apart"), "{even}");
    assert_eq!(brief(&killed(|_, _| vec![work("work", 100 * MS)])), []);

    for (slow, length, named) in [(1, 110, None), (1, 400, Some(1)), (2, 400, Some(2))] {
        let report = killed(|rank, _| {
            vec![work("work", if rank == slow { length * MS } else { 100 * MS }), barrier(0)]
        });
        let blamed = report.findings().into_iter().filter(|it| it.what() != Waiting);
        let blamed: Vec<_> = blamed.map(|it| (it.what(), it.rank())).collect();
        assert_eq!(blamed, Vec::from_iter(named.map(|rank| (SlowRank, Some(rank)))), "{report}");
    }
}

#[test]
fn a_rank_with_little_to_do_is_not_blamed_for_waiting() {
    let report =
        job(4, 10, |rank, _| vec![work("work", if rank == 0 { 50 } else { 300 } * MS), barrier(0)]);
    let slow = only(&report, SlowRank, "work");
    assert_eq!((slow.rank(), slow.cost().as_millis()), (Some(1), 625));
    assert!(slow.text().contains("another rank only 500"), "{slow}");
}

#[test]
fn a_kind_and_a_region_that_tell_one_story_are_one_finding() {
    let in_regions = |wrap: fn(Part) -> Vec<Part>| {
        job(3, 10, |rank, _| {
            let busy = Part::Busy(if rank == 2 { 60 } else { 10 } * MS);
            wrap(Part::Kind(
                Kind::Compute,
                vec![busy, Part::Kind(Kind::Comms, vec![Part::Meet(0)])],
            ))
        })
    };
    let slow = only(&in_regions(|it| vec![Part::Region("stencil", vec![it])]), SlowRank, "stencil");
    assert!(slow.rank() == Some(2) && slow.text().contains("stencil (compute of cg)"), "{slow}");
    let wrapped = in_regions(|it| vec![Part::Region("step", vec![Part::Busy(40 * MS), it])]);
    only(&wrapped, SlowRank, "cg > compute");
    only(&in_regions(|it| vec![it]), SlowRank, "cg > compute");
}

#[test]
fn a_slow_rank_is_traced_as_deep_as_one_row_explains_it() {
    let with = |factors: [u64; 4]| {
        job(2, 10, |rank, _| {
            let leaves = ["a", "b", "c", "d"].into_iter().zip(factors);
            let leaves = leaves.map(|(name, by)| work(name, 10 * MS * by.pow(rank)));
            let solve = Part::Region("solve", leaves.collect());
            vec![Part::Region("step", vec![work("large", 100 * MS), solve]), barrier(0)]
        })
    };
    only(&with([1, 5, 1, 1]), SlowRank, "step > solve > b");
    only(&with([2, 2, 2, 2]), SlowRank, "step > solve");
}

#[test]
fn a_rank_that_is_slow_through_one_thread_is_traced_to_its_team() {
    let report = job(2, 10, |rank, _| {
        let tasks = [10 * MS, 10 * MS, 10 * MS, if rank == 1 { 90 * MS } else { 10 * MS }];
        vec![team("stencil", &tasks), barrier(0)]
    });
    assert_eq!(brief(&report)[0], (SlowRank, "stencil".into(), 400));
}

#[test]
fn a_slow_step_on_one_rank_does_not_hide_another_rank_that_is_always_slow() {
    let report = job(4, 50, |rank, turn| {
        let written = if (rank, turn) == (0, 20) { 3000 * MS } else { MS };
        vec![work("write", written), work("work", if rank == 3 { 60 } else { 30 } * MS), barrier(0)]
    });
    let found: Vec<_> =
        report.findings().iter().map(|it| (it.what(), place(it), it.rank())).collect();
    assert_eq!(found, [(SlowStep, "write".into(), Some(0)), (SlowRank, "work".into(), Some(3))]);
}

#[test]
fn even_ranks_on_a_slow_network_are_waiting() {
    let report = job(4, 10, |_, _| vec![work("work", 30 * MS), barrier(20 * MS)]);
    let waiting = only(&report, Waiting, "barrier");
    assert_eq!((waiting.rank(), waiting.cost().as_millis()), (None, 200));
    assert!(waiting.text().ends_with("or imbalance too brief to see."), "{waiting}");
}

#[test]
fn each_part_of_the_waiting_is_counted_once() {
    let report = job(2, 10, |rank, turn| {
        let moving = if u64::from(rank) == turn % 2 { 100 * MS } else { 10 * MS };
        vec![
            work("fixed", 10 * MS + u64::from(rank) * 50 * MS),
            work("moving", moving),
            barrier(5 * MS),
        ]
    });
    let expected =
        [(SlowRank, "fixed", 250), (MovingImbalance, "moving", 200), (Waiting, "barrier", 50)];
    assert_eq!(brief(&report), expected.map(|(what, path, cost)| (what, path.into(), cost)));
}

#[test]
fn imbalance_that_evens_out_within_a_bin_is_not_put_down_to_the_network() {
    let report = job(2, 600, |rank, turn| {
        vec![work("work", if u64::from(rank) == turn % 2 { 9 * MS } else { MS }), barrier(0)]
    });
    let waiting = only(&report, Waiting, "barrier");
    assert!(waiting.text().ends_with("or imbalance too brief to see."), "{waiting}");
}

#[test]
fn imbalance_that_is_waited_out_in_a_task_is_not_said_to_be_brief() {
    let report = job(2, 10, |rank, turn| {
        let busy = if u64::from(rank) == turn % 2 { 60 * MS } else { 20 * MS };
        let wait = Part::Wait(vec![Part::Busy(60 * MS - busy)]);
        let exchange = Part::Region("exchange", vec![Part::Team(vec![vec![wait]])]);
        vec![work("work", busy), exchange]
    });
    let waiting = only(&report, Waiting, "exchange > task > barrier");
    assert!(waiting.text().contains("imbalance that moves between ranks"), "{waiting}");
}

#[test]
fn without_waiting_timers_no_rank_is_named() {
    let report = job(4, 10, |rank, _| {
        let meet = Part::Region("barrier", vec![Part::Meet(0)]);
        vec![work("work", if rank == 1 { 90 * MS } else { 30 * MS }), meet]
    });
    let differ = only(&report, RanksDiffer, "work");
    assert!(differ.rank().is_none() && differ.text().contains("in work, barrier."), "{differ}");
}

#[test]
fn repeats_some_ranks_and_forked_workers_name_no_slow_rank() {
    let mut reports = with_slow_rank(4);
    only(&merged(&reports), SlowRank, "work");
    let repeats = merged(&[merged(&reports), merged(&reports)]);
    assert!(only(&repeats, Waiting, "barrier").text().contains("a report of one run"));
    for some in [&reports[..1], &reports[..3]] {
        assert!(only(&merged(some), Waiting, "barrier").text().contains("with all ranks"));
    }
    let mut worker = ranks(1, |_| region("work", 0, 2000 * MS, || ())).remove(0);
    worker.sources = Sources::of_one(RunId { is_forked: true, run: 1, launch: None }, 0);
    reports.push(worker);
    assert_eq!(merged(&reports).findings(), []);
}

#[test]
fn threads_are_idle_whether_or_not_the_long_task_moves() {
    for (moves, thread) in [(1, None), (0, Some(1))] {
        let report = job(1, 12, |_, turn| {
            let mut tasks = [40 * MS, 2 * MS, 2 * MS, 2 * MS];
            tasks.rotate_right(moves * turn as usize % 4);
            vec![team("pool", &tasks)]
        });
        let idle = only(&report, IdleThreads, "pool");
        assert!(idle.text().contains("idle for 71%") && idle.thread() == thread, "{idle}");
    }
}

#[test]
fn a_barrier_inside_a_team_is_idle_time_only_if_it_is_measured() {
    let with = |barrier: fn(u64) -> Part| {
        let tasks =
            [40, 2, 2, 2].map(|busy| vec![Part::Busy(busy * MS), barrier((40 - busy) * MS)]);
        job(1, 10, |_, _| vec![Part::Region("loop", vec![Part::Team(tasks.to_vec())])])
    };
    assert_eq!(with(Part::Busy).findings(), []);
    let measured = with(|nanos| Part::Wait(vec![Part::Busy(nanos)]));
    assert_eq!(only(&measured, IdleThreads, "loop").cost().as_millis(), 285);
}

#[test]
fn a_callers_communication_after_its_team_is_no_idling() {
    let report = job(1, 10, |_, _| {
        let tasks = Part::Team(vec![vec![Part::Busy(10 * MS)]; 2]);
        vec![Part::Region("pool", vec![tasks, Part::Kind(Kind::Comms, vec![Part::Busy(10 * MS)])])]
    });
    assert_eq!((report.findings(), report.efficiency().threads), (vec![], Some(1.0)));
}

#[test]
fn a_team_whose_first_thread_waits_for_a_slow_rank_is_not_idle() {
    let report = job(2, 10, |rank, _| {
        let busy = (1 + u64::from(rank)) * 20 * MS;
        let mut tasks = vec![vec![Part::Busy(busy)]; 4];
        tasks[0].push(Part::Wait(vec![Part::Busy(41 * MS - busy)]));
        vec![Part::Region("pool", vec![Part::Team(tasks)])]
    });
    assert_eq!(only(&report, SlowRank, "pool > task").rank(), Some(1));
}

#[test]
fn a_team_that_does_several_things_is_traced_to_the_one_in_which_it_waits() {
    let tasks = [40, 2].map(|busy| {
        let phase = |name, busy: u64| {
            let wait = Part::Wait(vec![Part::Busy((40 - busy) * MS)]);
            Part::Region(name, vec![Part::Busy(busy * MS), wait])
        };
        vec![phase("force", 39), phase("move", busy)]
    });
    let report = job(1, 10, |_, _| vec![Part::Region("run", vec![Part::Team(tasks.to_vec())])]);
    let idle = only(&report, IdleThreads, "run > task > move");
    assert!(idle.text().contains("of run are idle for 25% of its time, mostly in move"), "{idle}");
}

#[test]
fn a_parallel_region_that_runs_on_one_thread_leaves_the_others_idle() {
    let with = |threads: usize| {
        let mut report = ranks(1, |_| {
            region("forces", 0, 100 * MS, || {
                let caller = crate::here();
                side_by_side(threads as u32, |_| {
                    let _task = caller.enter();
                    region("chunk", 0, 100 * MS, || ());
                });
            });
            region("energy", 100 * MS, 180 * MS, || {
                let _task = crate::here().enter();
                region("chunk", 100 * MS, 180 * MS, || ());
            });
            region("output", 180 * MS, 300 * MS, || ());
        })
        .remove(0);
        report.collected.insert(collected::WALL.into(), (300 * MS).into());
        report
    };
    let idle = only(&with(4), IdleThreads, "energy");
    assert!(
        idle.cost().as_millis() == 60 && idle.text().starts_with("Only one thread entered"),
        "{idle}"
    );
    assert_eq!(with(1).findings(), []);
}

#[test]
fn many_small_idle_teams_add_up_to_one_finding() {
    let report = job(1, 10, |_, _| {
        let teams = ["a", "b", "c"]
            .map(|name| team(name, &[if name == "b" { MS } else { 2 * MS }, 6 * MS]));
        [&teams[..], &[work("serial", 100 * MS)]].concat()
    });
    assert_eq!(only(&report, IdleThreads, "b").cost().as_millis(), 65);
}

#[test]
fn even_work_of_threads_and_ranks_has_no_finding() {
    let hybrid = job(2, 10, |_, _| vec![team("kernel", &[50 * MS; 4]), barrier(MS)]);
    let taking_turns = ranks(1, |_| {
        side_by_side(4, |thread| {
            for solve in (u64::from(thread)..40).step_by(4) {
                region("solve", solve * 10 * MS, (solve + 1) * 10 * MS, || ());
            }
        });
    });
    let joining = ranks(1, |_| {
        crate::wait!("join");
        on_thread(|| region("work", 0, 500 * MS, || ()));
        at(500 * MS);
    });
    let two_sizes =
        job(1, 10, |_, _| vec![team("few", &[50 * MS; 2]), team("many", &[50 * MS; 5])]);
    for report in [&hybrid, &two_sizes, &taking_turns[0], &joining[0]] {
        assert_eq!(report.findings(), []);
    }
}

#[test]
fn a_trifle_of_a_long_run_and_all_of_a_short_one_are_no_findings() {
    let mut long = merged(&with_slow_rank(2));
    long.collected.insert(collected::WALL.into(), (16_000 * MS).into());
    assert_eq!(long.findings(), []);
    let short =
        job(2, 2, |rank, _| vec![team("work", &[MS, u64::from(rank) * 4 * MS]), barrier(0)]);
    assert_eq!(short.findings(), []);
}

#[test]
fn ranks_or_threads_that_share_a_core_are_told_so_and_not_of_their_waiting() {
    let with = |queue: RunQueue| {
        let mut report = job(2, 100, |_, _| vec![work("work", MS), barrier(9 * MS)]);
        report.measurements.activity.as_mut().unwrap().run_queue = queue;
        report
    };
    let queue = RunQueue {
        nanos: 500 * MS,
        of_all_threads: 1000 * MS,
        rank: 1,
        cpus: 1,
        threads: 2,
        ranks: 2,
        ..Default::default()
    };
    let ranks = only(&with(queue), Descheduled, "");
    assert!(ranks.rank() == Some(1) && ranks.text().contains("2 ranks share 1 CPU"), "{ranks}");
    let threads = &with(RunQueue { nanos: 950 * MS, threads: 4, ranks: 1, ..queue }).findings()[0];
    assert!(threads.text().contains("4 threads share 1 CPU"), "{threads}");
    only(&with(RunQueue { nanos: 60 * MS, ..queue }), Waiting, "barrier");
}

#[test]
fn idle_time_that_an_overloaded_machine_may_explain_is_not_put_down_to_the_program() {
    // Of 1,000 ms, the team is idle for 400.
    let with = |longest: u64, of_all: u64| {
        let mut report = job(1, 10, |_, _| vec![team("pool", &[100 * MS, 20 * MS])]);
        let queue = &mut report.measurements.activity.as_mut().unwrap().run_queue;
        (queue.nanos, queue.of_all_threads) = (longest * MS, of_all * MS);
        report
    };
    assert_eq!(brief(&with(200, 390)), [(Descheduled, "".into(), 200)]);
    let both = with(200, 300);
    assert_eq!(brief(&both), [(Descheduled, "".into(), 200), (IdleThreads, "pool".into(), 100)]);
    assert!(both.findings()[1].text().contains("costs at least 100"), "{both}");
    // The brief delays of many threads are no overload, and hide nothing.
    assert_eq!(brief(&with(20, 900)), [(IdleThreads, "pool".into(), 400)]);
}

#[test]
fn a_loss_that_is_put_down_to_the_machine_is_still_told() {
    let with = |network: u64| {
        let mut report = job(2, 100, |_, _| vec![work("work", 9 * MS), barrier(network)]);
        report.measurements.activity.as_mut().unwrap().run_queue.nanos = 80 * MS;
        brief(&report)
    };
    assert_eq!((with(MS), with(0)), (vec![(Descheduled, "".into(), 80)], vec![]));
}

#[test]
fn there_are_at_most_five_and_the_costliest_is_first() {
    let names = ["a", "b", "c", "d", "e", "f", "g"].into_iter().zip(20..);
    let teams: Vec<_> = names.map(|(name, long)| team(name, &[MS, long * MS])).collect();
    let found = job(1, 4, |_, _| teams.clone()).findings();
    assert_eq!(found.iter().map(place).collect::<Vec<_>>(), ["g", "f", "e", "d", "c"]);
}

#[cfg(feature = "json")]
#[test]
fn findings_are_saved_as_they_serialise_and_follow_again_from_the_file() {
    use serde_json::{Value, from_slice, json, to_value};
    let (report, mut saved) = (known_answers(|rank, _| rank == 1), Vec::new());
    report.write_to(crate::Format::Json, &mut saved).unwrap();
    let findings = to_value(report.findings()).unwrap();
    assert_eq!(from_slice::<Value>(&saved).unwrap()["findings"], findings);
    let expected = json!({
        "what": "slow_rank",
        "cost_ns": 200 * MS,
        "rank": 1,
        "path": ["timestep", "iteration", "stencil", "task"],
        "text": report.findings()[0].text(),
    });
    assert_eq!(findings[0], expected);
    assert_eq!(to_value(Report::read_from(&saved[..]).unwrap().findings()).unwrap(), findings);

    let stats = to_value(report.region(&["timestep", "iteration", "barrier"]).unwrap()).unwrap();
    assert_eq!([&stats["count"], &stats["waiting_ns"]], [20, 400 * MS]);
    assert_eq!(stats["running"], false);
    let large = crate::Stats { flops: 1 << 70, ..Default::default() };
    assert!(serde_json::to_string(&large).unwrap().contains(&format!("\"flops\":{}", 1u128 << 70)));
}

#[cfg(feature = "json")]
#[test]
fn old_reports_get_no_finding_that_needs_waiting_or_teams() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data")).unwrap();
    let reports = folder.filter_map(|file| Report::load(file.unwrap().path()).ok());
    let old: Vec<_> = reports.filter(|report| report.measurements.activity.is_none()).collect();
    assert!(old.len() >= 2);
    for finding in old.iter().flat_map(Report::findings) {
        let is_supported = matches!(finding.what(), RanksDiffer | SlowStep | Jump | Drift);
        assert!(is_supported && finding.rank().is_none(), "{finding}");
    }
}
