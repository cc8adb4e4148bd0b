//! Whose work a report holds, across forks, resets and several runs.

use std::time::{Duration, Instant};

use timeprofile::{Kind, Report, init, region};

use crate::support::{child, isolated, scenario, wait_until};
use crate::{calls, forked, nanos, tables, work};

#[test]
fn a_forked_child_writes_nothing_and_does_not_hang() {
    let program = child(|| {
        let (run, tp) = (init("table,json=run.{pid}.json,every=0.001").unwrap(), work());
        let busy = tp.clone();
        std::thread::spawn(move || {
            loop {
                drop(busy.scope(Kind::Io));
            }
        });
        for _ in 0..30 {
            // SAFETY: the child uses only this library and the allocator, which are what is tested.
            let (forked, mut status) = (unsafe { libc::fork() }, -1);
            if forked == 0 {
                // SAFETY: no preconditions. It turns a hang into a failure.
                unsafe { libc::alarm(30) };
                drop(tp.scope(Kind::Compute));
                let count = tp.stats(Kind::Compute).count();
                drop(run);
                std::process::exit(count as i32);
            }
            // SAFETY: the pointer is to an integer.
            unsafe { libc::waitpid(forked, &mut status, 0) };
            assert_eq!(status, 2 << 8);
        }
    });
    assert_eq!(tables(&program.run()), 1);
    let report = program.report(&program.files()[0]);
    assert_eq!((program.files().len(), calls(&report), report.is_partial()), (1, 1, false));
}

#[test]
fn a_fork_never_copies_a_lock_that_another_thread_holds() {
    isolated(|| {
        let _run = init("trace=/dev/null").unwrap();
        let use_locks = |turn: u64| {
            timeprofile::set_metadata("turn", turn);
            timeprofile::region!("label {}", turn % 1000);
            Report::capture();
        };
        std::thread::spawn(move || {
            (0..u64::MAX).for_each(|turn| timeprofile::set_metadata("busy", turn))
        });
        std::thread::spawn(move || (0..u64::MAX).for_each(use_locks));
        for turn in 0..100 {
            // SAFETY: the child uses only this library and the allocator, which are what is tested.
            let (forked, mut status) = (unsafe { libc::fork() }, -1);
            if forked == 0 {
                // SAFETY: no preconditions. It turns a hang into a failure.
                unsafe { libc::alarm(20) };
                use_locks(turn);
                // SAFETY: no preconditions.
                unsafe { libc::_exit(Report::capture().metadata("turn").is_none().into()) };
            }
            // SAFETY: the pointer is to an integer.
            unsafe { libc::waitpid(forked, &mut status, 0) };
            assert_eq!(status, 0);
        }
    });
}

#[test]
fn user_and_system_time_cover_the_same_span_as_the_wall_time() {
    isolated(|| {
        let cpu_nanos = || {
            let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: the pointer is to a whole `timespec`.
            unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
            time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
        };
        while cpu_nanos() < 100e6 {}
        let before = cpu_nanos();
        drop(work());
        let (report, used) = (Report::capture(), cpu_nanos() - before);
        let nanos = |key| report.metadata(key).unwrap().to_string().parse::<f64>().unwrap();
        // The margin is for rounding to microseconds.
        assert!(nanos("user_ns") + nanos("system_ns") <= used + 1e4, "{report}");
    });
}

fn set_up() {
    region!("set-up");
    std::thread::sleep(Duration::from_millis(100));
}

/// A run around one call, whose report must hold that and cover no more time than it had.
fn run_alone(options: &str, path: &str, begun: Instant) {
    drop((init(options).unwrap(), work()));
    let report = Report::load(path).unwrap();
    assert_eq!((calls(&report), report.region(&["set-up"])), (1, None));
    assert!(nanos(&report, "wall_ns") <= begun.elapsed().as_nanos() as f64, "{report}");
}

#[test]
fn what_came_before_a_fork_is_in_the_parents_report_alone() {
    let program = child(|| {
        let _run = init("json=parent.json").unwrap();
        set_up();
        let begun = Instant::now();
        let workers = ["a.json", "b.json"]
            .map(|path| forked(|| run_alone(&format!("json={path}"), path, begun)));
        assert_eq!(workers.map(|status| status()), [0, 0]);
    });
    program.run();
    let mut all = Report::default();
    program.files().iter().for_each(|name| all.merge(&program.report(name)));
    assert_eq!((all.region(&["set-up"]).unwrap().count(), calls(&all)), (1, 2));
    assert!(all.profile("cg", Kind::Compute).unwrap().max().is_some());
}

#[test]
fn a_second_run_begins_where_the_first_ended() {
    isolated(|| {
        let first = init("json=first.json").unwrap();
        set_up();
        work();
        let begun = Instant::now();
        first.finalize().unwrap();
        run_alone("json=second.json", "second.json", begun);
    });
}

#[test]
fn the_wall_time_begins_again_at_a_reset() {
    isolated(|| {
        set_up();
        let (before, begun) = (Report::capture(), Instant::now());
        timeprofile::reset();
        run_alone("json=run.json", "run.json", begun);
        let after = Report::capture();
        assert_eq!(nanos(&after.since(&before), "wall_ns"), nanos(&after, "wall_ns"));
    });
}

#[test]
fn a_daemon_writes_the_run_in_its_parents_place() {
    let mut program = child(|| {
        let (run, _before) = (init("json=run.json").unwrap(), work());
        // SAFETY: the child uses only this library and the allocator.
        assert_eq!(unsafe { libc::daemon(0, 0) }, 0);
        work();
        match scenario().as_str() {
            "finalize" => run.finalize().unwrap(),
            "drop" => drop(run),
            _ => std::process::exit(0),
        }
    });
    for ending in ["finalize", "drop", "exit"] {
        let program = program.scenario(ending).again();
        program.run();
        wait_until(|| program.path("run.json").exists());
        assert_eq!(calls(&program.report("run.json")), 2);
    }
}

#[test]
fn a_child_that_finalizes_its_parents_run_is_told_why_nothing_is_written() {
    isolated(|| {
        let mut run = Some(init("json=run.json").unwrap());
        let status = forked(|| {
            let message = run.take().unwrap().finalize().unwrap_err().to_string();
            assert!(message.contains("Call `init` after the fork"), "{message}");
        });
        assert_eq!((status(), std::path::Path::new("run.json").exists()), (0, false));
    });
}

#[test]
fn many_threads_may_fork_at_once() {
    isolated(|| {
        let use_locks = || {
            region!("forking");
            assert!(Report::capture().region(&["forking"]).is_some());
        };
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| {
                    for _ in 0..20 {
                        use_locks();
                        assert_eq!(forked(use_locks)(), 0);
                    }
                });
            }
        });
    });
}

#[test]
fn a_parent_and_its_forked_workers_merge_as_one_run() {
    let program = child(|| {
        let _run = init("json=parent.json").unwrap();
        set_up();
        let two_runs = || {
            for options in ["json=a.json", "json=b.json"] {
                drop((init(options).unwrap(), work()));
            }
        };
        // SAFETY: the child uses only this library and the allocator, which are what is tested.
        match unsafe { libc::fork() } {
            0 => {
                two_runs();
                std::process::exit(0);
            }
            // SAFETY: the status may be null.
            worker => unsafe { libc::waitpid(worker, std::ptr::null_mut(), 0) },
        };
    });
    program.run();
    let mut merger = timeprofile::Merger::default();
    for file in ["a.json", "parent.json", "b.json"] {
        merger.add(file, program.report(file)).unwrap();
    }
    let sum = merger.finish().unwrap();
    let diff = timeprofile::Diff::new(&sum, &sum);
    let set_up = diff.rows().find(|row| row.name() == "set-up").unwrap();
    assert!(set_up.old_time() >= Some(Duration::from_millis(99)), "{sum}");
    assert!(set_up.scatter().is_none() && sum.to_string().contains("2 of them forked"), "{sum}");
}
