use std::cell::RefCell;
use std::sync::mpsc::channel;

use super::{at, interval, merged, on_thread, ranks, region, scripted, side_by_side, sums};
use crate::Kind::{Compute, Io, Total};
use crate::{Report, Scope, TimeProfile};

/// Runs `meanwhile` after another thread has done `first`, and before that thread exits.
fn beside_a_thread(first: impl FnOnce() + Send, meanwhile: impl FnOnce()) {
    let ((is_ready, wait_until_ready), (may_exit, wait_to_exit)) = (channel(), channel::<()>());
    std::thread::scope(|threads| {
        let thread = threads.spawn(move || {
            first();
            is_ready.send(()).unwrap();
            let _ = wait_to_exit.recv();
        });
        wait_until_ready.recv().unwrap();
        meanwhile();
        drop(may_exit);
        thread.join().unwrap();
    });
}

#[test]
fn living_and_finished_threads_add_up_and_are_counted_once() {
    scripted(|| {
        let (tp, twin) = (TimeProfile::new("p"), TimeProfile::new("p"));
        on_thread(|| {
            interval(&tp, Compute, 0, 4);
            interval(&twin, Compute, 4, 5);
            interval(&TimeProfile::new("p"), Compute, 5, 6);
        });
        beside_a_thread(
            || interval(&tp, Compute, 0, 2),
            || {
                assert_eq!((sums(tp.stats(Compute)), tp.last(Compute).as_nanos()), ((2, 6, 6), 0));
                assert_eq!(Report::capture().profile("p", Total).unwrap().threads, 1);
            },
        );
        drop((tp, twin));
        let total = Report::capture().profile("p", Total).unwrap();
        assert_eq!((sums(total), total.threads), ((4, 8, 0), 1));
        assert_eq!(sums(TimeProfile::global_stats(Compute)), (4, 8, 8));
    });
}

#[test]
fn a_threads_exit_stops_its_timers() {
    scripted(|| {
        let tp = TimeProfile::new("p");
        on_thread(|| {
            tp.start(Compute).unwrap();
            std::mem::forget(tp.scope(Io));
            crate::begin("left open");
            at(3);
        });
        at(10);
        let report = Report::capture();
        assert_eq!(
            [report.profile("p", Io), report.region(&["left open"])].map(sums),
            [(1, 3, 3); 2]
        );
        assert_eq!(sums(tp.stats(Compute)), (1, 3, 0));
        tp.reset().unwrap();
        assert_eq!(sums(tp.stats(Total)), (0, 0, 0));
    });
}

#[test]
fn a_sleeping_thread_shows_drops_and_resets_at_once() {
    scripted(|| {
        let (dropped, kept) = (TimeProfile::new("dropped"), TimeProfile::new("kept"));
        let (theirs, kept) = (dropped.clone(), &kept);
        let first = move || {
            interval(kept, Io, 0, 1);
            theirs.start(Compute).unwrap();
        };
        beside_a_thread(first, || {
            kept.reset().unwrap();
            assert_eq!(sums(kept.stats(Io)), (0, 0, 0));
            at(2);
            crate::reset();
            at(5);
            drop(dropped);
            at(9);
            assert_eq!(sums(Report::capture().profile("dropped", Compute)), (0, 3, 3));
            assert_eq!(sums(TimeProfile::global_stats(Compute)), (0, 3, 3));
        });
        assert_eq!(sums(Report::capture().profile("dropped", Compute)), (0, 3, 3));
    });
}

#[test]
fn calls_from_thread_local_destructors_do_no_harm() {
    struct Late(TimeProfile, Option<Scope>);
    impl Drop for Late {
        fn drop(&mut self) {
            crate::region!("late {}", 1);
            assert_eq!((self.0.start(Io), self.0.stop(Io)), (Ok(()), Ok(())));
            crate::begin("late");
            assert_eq!(crate::end("late"), Ok(()));
            drop((self.1.take(), TimeProfile::new("new").scope(Io), Report::capture()));
        }
    }
    thread_local! {
        static BEFORE: RefCell<Option<Late>> = const { RefCell::new(None) };
        static AFTER: RefCell<Option<Late>> = const { RefCell::new(None) };
    }
    scripted(|| {
        let tp = TimeProfile::new("p");
        on_thread(|| {
            // Where the library's own destructor is among them, one runs on either side of it.
            BEFORE.set(Some(Late(tp.clone(), None)));
            let scope = tp.scope(Compute);
            BEFORE.with_borrow_mut(|late| late.as_mut().unwrap().1 = Some(scope));
            AFTER.set(Some(Late(tp.clone(), None)));
            at(4);
        });
        at(9);
        let timed = if cfg!(target_os = "linux") { 2 } else { 1 };
        assert_eq!((sums(tp.stats(Compute)), tp.stats(Io).count()), ((1, 4, 4), timed));
    });
}

#[test]
fn a_thread_that_only_counts_flops_adds_no_time_and_is_not_among_those_summed() {
    scripted(|| {
        let tp = TimeProfile::new("p");
        interval(&tp, Compute, 0, 10);
        (0..4).for_each(|_| on_thread(|| tp.add_flops(Compute, 5)));
        let tables = [tp.to_string(), Report::capture().to_string()];
        assert!(
            tables.iter().all(|table| table.contains(" 2.00") && !table.contains("summed")),
            "{tp}"
        );
    });
}

/// The number of threads, the least, mean and most nanoseconds, and the busiest rank and thread.
fn spread(stats: crate::Stats) -> (u64, [u128; 3], (u32, u32)) {
    let spread = stats.total_over_threads().unwrap();
    let times = [spread.min, spread.mean, spread.max].map(|time| time.as_nanos());
    (spread.threads, times, (spread.busiest_rank, spread.busiest_thread))
}

#[test]
fn threads_that_are_started_anew_in_each_step_keep_their_places() {
    scripted(|| {
        let tp = TimeProfile::new("p");
        let step = || {
            side_by_side(4, |thread| {
                let length = [10, 190, 50, 30][thread as usize];
                region("task", 0, length, || interval(&tp, Compute, 0, length));
                tp.add_flops(Compute, length);
            })
        };
        (0..9).for_each(|_| step());
        let earlier = Report::capture();
        step();
        let report = Report::capture();
        for stats in
            [tp.stats(Compute), TimeProfile::global_stats(Total), report.region(&["task"]).unwrap()]
        {
            assert_eq!(spread(stats), (4, [100, 700, 1900], (0, 1)));
        }
        assert_eq!(
            spread(report.since(&earlier).region(&["task"]).unwrap()),
            (4, [10, 70, 190], (0, 1))
        );
        assert_eq!(report.time_for_rates(&report.profile("p", Compute).unwrap()), Some(1900.0));
        assert_eq!(super::tables::cell(&tp.to_string(), "compute", "self"), "1.90 µs");
    });
}

#[test]
fn the_busiest_thread_of_a_job_is_known_by_its_rank() {
    let job = merged(&ranks(3, |rank| {
        side_by_side(2, |thread| {
            region("task", 0, if (rank, thread) == (1, 1) { 70 } else { 10 }, || ())
        })
    }));
    assert_eq!(spread(job.region(&["task"]).unwrap()), (6, [10, 20, 70], (1, 1)));
}

#[test]
fn past_the_bound_of_a_process_the_time_stays_with_the_parent() {
    use crate::report::{Count, MAX_ROWS};
    scripted(|| {
        for thread in 0..3 {
            let paths = || {
                (0..70_000)
                    .for_each(|path| region(&format!("{thread} {path}"), path, path + 1, || ()))
            };
            on_thread(|| {
                at(0);
                region("all", 0, 70_000, paths);
                region(&format!("root {thread}"), 70_000, 70_005, || ());
            });
        }
        let report = Report::capture();
        let (rows, pooled) = (report.measurements.regions.rows(), 210_000 + 3 - MAX_ROWS as u128);
        assert_eq!(
            (rows.len(), sums(report.region(&["all"]))),
            (MAX_ROWS + 1, (3, 210_000, pooled))
        );
        assert_eq!(sums(report.region(&["(other names)"])), (1, 5, 5));
        assert_eq!(u128::from(report.counts()[Count::UntimedRegions]), pooled + 1);
    });
}

#[test]
fn a_thread_that_was_slow_to_go_gets_the_figures_of_the_one_that_came_meanwhile() {
    scripted(|| {
        let tp = TimeProfile::new("cg");
        let work = |from, to| region("task", from, to, || interval(&tp, Compute, from, to));
        on_thread(|| {
            work(0, 2);
            at(3);
            on_thread(|| work(3, 7));
        });
        let report = Report::capture();
        for stats in [report.region(&["task"]).unwrap(), tp.stats(Compute)] {
            assert_eq!((stats.total, stats.over_threads.count), (6, 1));
        }
    });
}
