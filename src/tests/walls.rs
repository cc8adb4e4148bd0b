//! The wall time of rows, and what follows from it for a whole process.

use std::task::{Context, Waker};

use super::{at, interval, merged, ranks, region, scripted, side_by_side};
use crate::Kind::{Comms, Compute, Total};
use crate::{Report, Stats, TimeProfile, here};

const MS: u64 = 1_000_000;

fn wall(stats: Option<Stats>) -> u128 {
    stats.unwrap().wall().as_micros().div_ceil(1000)
}

/// The self times and idling that are in the sum, in milliseconds.
fn sum_of_parts(report: &Report) -> u128 {
    let rows = report.measurements.regions.rows().iter().filter(|row| !row.stats.overlaps);
    rows.map(|row| row.stats.self_wall_sum() + row.stats.idle).sum::<u128>() / u128::from(MS)
}

/// A region from `start`, in which a team of workers spends these times in `patch`.
fn team(name: &str, start: u64, lengths: &[u64]) {
    let end = start + lengths.iter().max().unwrap();
    region(name, start, end, || {
        let place = here();
        side_by_side(lengths.len() as u32, |worker| {
            at(start);
            let _task = place.enter();
            region("patch", start, start + lengths[worker as usize], || ());
        });
    });
}

#[test]
fn a_row_that_is_open_on_one_thread_and_done_on_another_is_no_longer_than_the_run() {
    scripted(|| {
        let tp = TimeProfile::new("cg");
        crate::begin("solve");
        let _compute = tp.scope(Compute);
        side_by_side(1, |_| region("solve", 0, 200 * MS, || interval(&tp, Compute, 0, 200 * MS)));
        let report = Report::capture();
        assert_eq!([report.region(&["solve"]), report.profile("cg", Compute)].map(wall), [200; 2]);
    });
}

#[test]
fn threads_that_take_turns_have_the_figures_of_one_and_those_that_run_together_a_part() {
    for (are_together, expected) in [(false, 80), (true, 20)] {
        scripted(|| {
            let tp = TimeProfile::new("cg");
            side_by_side(4, |thread| {
                for solve in 0..10 {
                    let turn = if are_together { solve } else { 4 * solve + u64::from(thread) };
                    let (start, end) = (2 * MS * turn, 2 * MS * (turn + 1));
                    region("solve", start, end, || interval(&tp, Compute, start, end));
                }
            });
            let report = Report::capture();
            let rows = [
                report.region(&["solve"]),
                report.profile("cg", Compute),
                report.profile("cg", Total),
                report.global(Compute),
                Some(tp.stats(Compute)),
            ];
            assert_eq!(rows.map(wall), [expected; 5]);
            assert_eq!(report.measurements.activity.as_ref().unwrap().untimed, [0; 2]);
        });
    }
}

#[test]
fn many_long_intervals_keep_their_wall_time_in_bounded_memory() {
    let (mut coverage, mut random) =
        (crate::report::coverage::Coverage::default(), fastrand::Rng::with_seed(1));
    let (mut is_covered, mut ends) = (vec![false; 100_000], [0; 4]);
    while let Some(end) = ends.iter_mut().min().filter(|end| **end < 99_000) {
        let start = *end + random.usize(..300);
        *end = start + random.usize(1..100);
        is_covered[start..*end].fill(true);
        coverage.add(1, start as u64, *end as u64);
    }
    let exact = is_covered.iter().filter(|&&it| it).count() as f64;
    assert!((coverage.of(1)[1] / exact - 1.0).abs() < 0.01, "{:?} for {exact}", coverage.of(1));
}

#[test]
fn the_job_with_known_answers_has_them() {
    let reports = ranks(2, |rank| {
        for step in crate::iterations("step", 0..10) {
            let (start, slow) = (90 * MS * step, 40 * MS * (1 + u64::from(rank)));
            region("serial", start, start + 10 * MS, || ());
            team("stencil", start + 10 * MS, &[slow / 2, slow]);
            crate::wait!("allreduce");
            at(start + 90 * MS);
        }
    });
    let job = merged(&reports);
    let row = |path: &[&str]| job.region(&[&["step", "iteration"], path].concat());
    let walls = [&[][..], &["stencil"], &["stencil", "patch"], &["allreduce"]].map(row).map(wall);
    assert_eq!((walls, sum_of_parts(&job)), ([900, 600, 450, 200], 2 * 900));
    assert_eq!(row(&["stencil"]).unwrap().idle, u128::from(2 * 150 * MS));
    assert_eq!(row(&["stencil", "patch"]).unwrap().slowest_ranks_work, u128::from(600 * MS));
    let crate::Efficiency { load_balance, communication, threads } = job.efficiency();
    let parts = [load_balance, communication, threads].map(|it| (1000.0 * it.unwrap()).round());
    assert_eq!(parts, [778.0, 1000.0, 714.0]);
    assert_eq!(job, merged(&[reports[1].clone(), reports[0].clone()]));
}

#[test]
fn solves_that_are_handed_to_a_pool_one_at_a_time_keep_their_serial_parts() {
    for solves in [1, 8] {
        scripted(|| {
            region("run", 0, solves * 50 * MS, || {
                let caller = here();
                side_by_side(4, |thread| {
                    for start in (u64::from(thread)..solves).step_by(4).map(|it| it * 50 * MS) {
                        at(start);
                        let _task = caller.enter();
                        region("solve", start, start + 50 * MS, || {
                            region("serial", start, start + 40 * MS, || ());
                            team("smooth", start + 40 * MS, &[10 * MS; 4]);
                        });
                    }
                });
            });
            let report = Report::capture();
            let paths = [&["run", "solve", "serial"][..], &["run", "solve", "smooth", "patch"]];
            let each = paths.map(|path| wall(report.region(path)) / u128::from(solves));
            assert_eq!((each, report.region(&["run"]).unwrap().idle), ([40, 10], 0), "{report}");
            assert_eq!((report.efficiency().threads, report.findings()), (Some(0.4), vec![]));
        });
    }
}

#[test]
fn a_pool_that_runs_one_task_at_a_time_is_one_thread_and_waits_for_its_rank() {
    for enters in [false, true] {
        scripted(|| {
            enters.then(|| crate::begin("run"));
            let caller = here();
            side_by_side(4, |thread| {
                for start in (u64::from(thread)..12).step_by(4).map(|task| task * 30 * MS) {
                    at(start);
                    let _task = enters.then(|| caller.enter());
                    region("solve", start, start + 20 * MS, || ());
                    crate::wait!("barrier");
                    at(start + 30 * MS);
                }
            });
            let report = Report::capture();
            let solve = report.region(&["run", "solve"][usize::from(!enters)..]);
            let waiting = report.measurements.activity.as_ref().unwrap().waiting;
            assert_eq!((wall(solve), waiting), (240, u128::from(120 * MS)), "{report}");
        });
    }
}

#[test]
fn callers_at_once_each_have_their_own_team() {
    scripted(|| {
        region("smooth", 0, 40 * MS, || {
            let first = here();
            let second_caller = || {
                let callers = [&first, &here()];
                side_by_side(4, |worker| {
                    let _task = callers[worker as usize / 2].enter();
                    region("patch", 0, 40 * MS, || ());
                });
            };
            super::on_thread(|| region("smooth", 0, 40 * MS, second_caller));
        });
        let patch = Report::capture().region(&["smooth", "patch"]);
        assert_eq!((wall(patch), patch.unwrap().overlaps), (40, false));
    });
}

#[test]
fn a_helper_that_only_waits_is_not_the_main_thread() {
    scripted(|| {
        crate::wait!("queue");
        side_by_side(1, |_| region("solve", MS, 100 * MS, || ()));
        let report = Report::capture();
        assert_eq!(
            (report.measurements.activity.as_ref().unwrap().waiting, sum_of_parts(&report)),
            (0, 99)
        );
    });
}

#[test]
fn a_background_writer_is_listed_but_not_in_the_sum() {
    scripted(|| {
        region("step", 0, 100 * MS, || {
            let place = here();
            side_by_side(1, |_| {
                let _task = place.enter();
                region("write", 0, 60 * MS, || ());
            });
            region("compute", 0, 95 * MS, || ());
        });
        let report = Report::capture();
        let write = report.region(&["step", "write"]);
        assert_eq!((wall(write), write.unwrap().overlaps, sum_of_parts(&report)), (60, true, 100));
        assert_eq!(report.efficiency().threads, None);
    });
}

#[test]
fn a_callers_wait_for_its_own_team_is_not_its_ranks_waiting() {
    for is_taken_inside in [false, true] {
        scripted(|| {
            region("smooth", 0, 80 * MS, || {
                let outside = here();
                crate::wait!("join");
                let place = if is_taken_inside { here() } else { outside };
                side_by_side(2, |worker| {
                    let _task = place.enter();
                    region("patch", 0, 40 * MS * (1 + u64::from(worker)), || ());
                });
            });
            let report = Report::capture();
            assert_eq!(report.measurements.activity.as_ref().unwrap().waiting, 0);
            assert_eq!((sum_of_parts(&report), report.efficiency().threads), (80, Some(0.75)));
        });
    }
}

#[test]
fn a_thread_waits_for_its_rank_in_a_task_or_a_future_of_its_own() {
    let wait = || {
        crate::wait!("halo");
        at(30 * MS);
    };
    let in_task = || {
        let _task = here().enter();
        wait();
    };
    let in_future = || {
        let future = std::pin::pin!(crate::future("exchange", async { wait() }));
        assert!(future.poll(&mut Context::from_waker(Waker::noop())).is_ready());
    };
    for exchange in [&in_task as &(dyn Fn() + Sync), &in_future] {
        scripted(|| {
            region("step", 0, 80 * MS, exchange);
            let report = Report::capture();
            let waiting = report.measurements.activity.as_ref().unwrap().waiting;
            assert_eq!(waiting, u128::from(30 * MS), "{report}");
        });
    }
}

/// Two threads work in `smooth` for 20 ms, twice. After each time, `exchange` is called in their tasks,
/// with whether it is that thread's turn.
fn with_exchange(exchange: fn(bool, u64)) -> Report {
    let report = ranks(1, |_| {
        for (turn, start) in [(0, 0), (1, 50 * MS)] {
            region("smooth", start, start + 50 * MS, || {
                let place = here();
                side_by_side(2, |worker| {
                    at(start);
                    let _task = place.enter();
                    region("patch", start, start + 20 * MS, || ());
                    exchange(worker == turn, start + 50 * MS);
                });
            });
        }
        region("solve", 100 * MS, 300 * MS, || ());
    });
    report[0].clone()
}

#[test]
fn threads_that_take_turns_at_communication_wait_for_their_rank() {
    fn in_mpi(has_turn: bool, end: u64) {
        if has_turn {
            crate::wait!("MPI_Allreduce");
            at(end);
        }
    }
    fn in_kind(has_turn: bool, end: u64) {
        if has_turn {
            interval(&TimeProfile::new("cg"), Comms, end - 30 * MS, end);
        }
    }
    for exchange in [in_mpi, in_kind] {
        let report = with_exchange(exchange);
        let activity = report.measurements.activity.as_ref().unwrap();
        let in_ms = [activity.waiting, activity.thread_work].map(|it| it / u128::from(MS));
        assert_eq!(in_ms, [60, 280], "{report}");
    }
}

#[test]
fn a_teams_communication_takes_nothing_from_its_ranks_waiting() {
    scripted(|| {
        let profile = TimeProfile::new("cg");
        region("smooth", 0, 80 * MS, || {
            let place = here();
            side_by_side(2, |_| {
                at(0);
                let _task = place.enter();
                interval(&profile, Comms, 20 * MS, 80 * MS);
            });
        });
        interval(&profile, Comms, 80 * MS, 130 * MS);
        region("solve", 130 * MS, 300 * MS, || ());
        let waiting = Report::capture().measurements.activity.unwrap().waiting;
        assert_eq!(waiting, u128::from(50 * MS));
    });
}

#[test]
fn workers_that_do_not_enter_add_nothing_to_the_wall_time() {
    scripted(|| {
        let tp = TimeProfile::new("cg");
        region("step", 0, 90 * MS, || {
            region("kernel", 0, 30 * MS, || interval(&tp, Compute, 0, 30 * MS));
            side_by_side(3, |_| {
                region("kernel", 0, 30 * MS, || interval(&tp, Compute, 0, 30 * MS))
            });
            interval(&tp, Comms, 30 * MS, 90 * MS);
        });
        let report = Report::capture();
        let own = |kind| report.profile("cg", kind).unwrap().self_wall_sum() / u128::from(MS);
        assert_eq!(([Compute, Comms, Total].map(own), sum_of_parts(&report)), ([30, 60, 0], 90));
    });
}

#[test]
fn a_pending_future_is_running_and_each_thread_says_where_it_is() {
    scripted(|| {
        let mut task = Box::pin(crate::future("task", std::future::pending::<()>()));
        let context = &mut Context::from_waker(Waker::noop());
        assert!(task.as_mut().poll(context).is_pending());
        crate::region!("outer");
        crate::region!("inner");
        at(300 * MS);
        let report = Report::capture();
        let task = report.region(&["task"]).unwrap();
        assert_eq!((task.is_running(), task.elapsed().as_millis(), task.count()), (true, 300, 0));
        let here = |path| &report.measurements.regions.at_path(path).unwrap().detail.who_is_here;
        assert_eq!((here(&["outer"]), here(&["outer", "inner"])), (&vec![], &vec![[0, 0]]));
    });
}

#[test]
fn a_future_that_is_pending_across_a_reset_is_running_from_then_on() {
    let context = || Context::from_waker(Waker::noop());
    for is_polled_elsewhere in [false, true] {
        scripted(|| {
            let mut tasks =
                [0, 1].map(|_| Box::pin(crate::future("task", std::future::pending::<()>())));
            at(10 * MS);
            let mut poll = || tasks.iter_mut().for_each(|it| _ = it.as_mut().poll(&mut context()));
            if is_polled_elsewhere {
                super::on_thread(poll)
            } else {
                poll()
            }
            let [ended, pending] = tasks;
            drop(ended);
            let row = || {
                Report::capture()
                    .region(&["task"])
                    .map(|it| (it.is_running(), it.elapsed().as_millis(), it.count()))
            };
            for reset in [100 * MS, 200 * MS] {
                at(reset);
                crate::reset();
                at(reset + 30 * MS);
                assert_eq!(row(), Some((true, 30, 0)));
            }
            drop(pending);
            assert_eq!(row(), Some((false, 30, 0)));
            crate::reset();
            assert_eq!(row(), None);
        });
    }
}

#[test]
fn a_loop_that_restarts_has_the_programs_numbers() {
    let reports = ranks(2, |rank| {
        let first = 1_000_000 + 300 * u64::from(rank);
        let mut now = 0;
        for step in crate::iterations("step", first..first + 100).starting_at(first) {
            now += if step == 1_000_025 { 50 } else { 10 };
            at(now);
        }
    });
    let steps = reports[0].steps(&["step"]).unwrap();
    assert_eq!((steps.slowest_turn(), steps.bins().count()), (1_000_025, 100));
    let job = merged(&reports);
    let steps = job.steps(&["step"]).unwrap();
    assert_eq!(steps.numbers(), 1_000_000..=1_000_399);
    assert_eq!(steps.bins().map(|bin| bin.turns()).sum::<u64>(), 200);
}
