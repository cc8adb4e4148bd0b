//! The outputs are written once, and say how the run ended.

use std::ffi::c_int;
use std::process::Stdio;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use timeprofile::{Kind, init};

use crate::support::{Printed, child, isolated, ready, scenario, wait_until};
use crate::{calls, fact, nanos, saved, tables, thread_count, work};

#[test]
fn the_outputs_are_written_once_however_the_program_ends() {
    let mut program = child(|| {
        let (run, _alive) = (init("table,json=run.json,trace=trace.json").unwrap(), work());
        std::env::set_current_dir("/").unwrap();
        match scenario().as_str() {
            "finalize" => run.finalize().unwrap(),
            "drop" => drop(run),
            "forget" => std::mem::forget(run),
            "panic" => panic!("on purpose"),
            "exit" => std::process::exit(3),
            _ => std::thread::spawn(|| std::process::exit(4)).join().unwrap(),
        }
    });
    for (ending, status, ended) in [
        ("finalize", 0, "finalize"),
        ("drop", 0, "drop"),
        ("forget", 0, "exit status 0"),
        ("panic", 101, "panic"),
        ("exit", 3, "exit status 3"),
        ("thread", 4, "exit status 4"),
    ] {
        let output = program.scenario(ending).command().output().unwrap();
        assert_eq!((output.status.code(), tables(&Printed::of(&output))), (Some(status), 1));
        let report = program.report("run.json");
        assert_eq!((calls(&report), report.is_partial()), (1, status != 0), "{ending}");
        assert_eq!(fact(&report, "ended"), ended);
        assert_eq!(saved(program.path("trace.json"))["otherData"]["ended"], ended);
        assert_eq!(program.files(), ["run.json", "trace.json"]);
    }
}

#[test]
fn threads_that_exit_at_once_all_wait_for_the_outputs() {
    static ALL: Barrier = Barrier::new(4);
    let program = child(|| {
        let (_run, _alive) = (init("table,json=run.json").unwrap(), work());
        let exit = || {
            ALL.wait();
            // SAFETY: C does not allow this race, but programs have it, and Rust's `exit` has not.
            unsafe { libc::exit(0) }
        };
        (0..3).for_each(|_| drop(std::thread::spawn(exit)));
        exit()
    });
    for _ in 0..30 {
        assert_eq!((tables(&program.run()), calls(&program.report("run.json"))), (1, 1));
        std::fs::remove_file(program.path("run.json")).unwrap();
    }
}

fn exit_on_sigterm() {
    extern "C" fn exit(_: c_int) {
        // SAFETY: it is not allowed in a handler, but programs do it.
        unsafe { libc::exit(1) }
    }
    // SAFETY: the handler does not unwind.
    unsafe { libc::signal(libc::SIGTERM, exit as *const () as usize) };
}

#[test]
fn a_handler_that_exits_in_a_timed_loop_ends_and_leaves_a_good_file() {
    let program = child(|| {
        exit_on_sigterm();
        let options = "json=run.json,trace=/dev/null,trace_limit=1,every=0.01";
        let (_run, tp) = (init(options).unwrap(), work());
        wait_until(|| std::path::Path::new("run.json").exists());
        ready();
        loop {
            drop(tp.scope(Kind::Compute));
        }
    });
    // Most of them only wait, so they do it together.
    let programs: Vec<_> = (0..24).map(|_| program.again()).collect();
    let signalled = programs.iter().map(|program| program.start().signal(libc::SIGTERM));
    for (job, program) in signalled.collect::<Vec<_>>().into_iter().zip(&programs) {
        assert_eq!(job.finish().0.code(), Some(1));
        let report = program.report("run.json");
        assert!(report.is_partial() && calls(&report) > 0 && program.files() == ["run.json"]);
    }
}

#[test]
fn no_thread_outlives_its_run() {
    isolated(|| {
        let before = thread_count();
        for _ in 0..200 {
            let run = init("json=/dev/null,every=3600").unwrap();
            assert!(thread_count() > before);
            run.finalize().unwrap();
            assert_eq!(thread_count(), before);
        }
    });
}

#[test]
fn a_killed_job_leaves_a_whole_file_marked_partial() {
    let program = child(|| {
        let _run = init("json=run.json,every=0.001").unwrap();
        let _running = work().scope(Kind::Io);
        std::thread::sleep(Duration::from_secs(120));
    });
    let (mut job, begun) =
        (program.command().stdout(Stdio::null()).spawn().unwrap(), Instant::now());
    let mut seen = 0;
    while seen < 50 && begun.elapsed() < Duration::from_secs(60) {
        // Whenever the file exists, it is whole.
        seen += u32::from(
            program.path("run.json").exists()
                && program.report("run.json").profile("cg", "io").is_some(),
        );
        std::thread::sleep(Duration::from_millis(1));
    }
    job.kill().unwrap();
    job.wait().unwrap();
    let report = program.report("run.json");
    assert!(report.is_partial() && report.to_string().contains("PARTIAL"));
    assert!(report.profile("cg", Kind::Io).unwrap().is_running());
    assert_eq!(fact(&report, "ended"), "snapshot");
}

#[test]
fn a_handler_that_exits_in_the_middle_of_an_edge_keeps_the_profile() {
    let program = child(|| {
        exit_on_sigterm();
        let (_run, tp) = (init("json=run.json").unwrap(), work());
        let round = || {
            timeprofile::region!("round");
            let _io = tp.scope(Kind::Io);
            drop(tp.scope(Kind::Compute));
        };
        (0..100).for_each(|_| round());
        ready();
        loop {
            round();
        }
    });
    let mut interrupted = 0;
    for _ in 0..60 {
        assert_eq!(program.start().signal(libc::SIGTERM).finish().0.code(), Some(1));
        let report = program.report("run.json");
        let longest = report.rows().map(|row| row.stats().total()).max().unwrap();
        assert!(
            calls(&report) > 100 && longest.as_nanos() as f64 <= 1.01 * nanos(&report, "wall_ns"),
            "{report}"
        );
        interrupted += u32::from(report.to_string().contains("in the middle of a timer"));
        std::fs::remove_file(program.path("run.json")).unwrap();
    }
    assert!(interrupted > 0, "no signal fell into an edge");
}

#[test]
fn a_handler_that_exits_in_a_traced_loop_keeps_the_report_and_the_trace() {
    let program = child(|| {
        exit_on_sigterm();
        let (_run, tp) = (init("json=run.json,trace=trace.json,trace_limit=1").unwrap(), work());
        (0..100).for_each(|_| drop(tp.scope(Kind::Compute)));
        ready();
        loop {
            drop(tp.scope(Kind::Compute));
        }
    });
    for program in (0..30).map(|_| program.again()) {
        assert_eq!(program.start().signal(libc::SIGTERM).finish().0.code(), Some(1));
        assert_eq!(program.files(), ["run.json", "trace.json"]);
    }
}

#[test]
fn a_thread_may_first_be_traced_after_the_standard_library_has_forgotten_it() {
    extern "C" fn time_late(_: *mut libc::c_void) {
        timeprofile::region!("late");
    }
    let program = child(|| {
        let _run = init("json=run.json,trace=trace.json").unwrap();
        let arm = || {
            // The standard library makes its key here at the latest, so its destructor runs first.
            drop(std::thread::current());
            let mut key = 0;
            // SAFETY: the destructor does not look at its value.
            unsafe {
                libc::pthread_key_create(&mut key, Some(time_late));
                libc::pthread_setspecific(key, std::ptr::dangling());
            }
        };
        std::thread::spawn(arm).join().unwrap();
    });
    program.run();
    assert_eq!(program.report("run.json").region(&["late"]).unwrap().count(), 1);
}
