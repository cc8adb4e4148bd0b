//! A run that names a file keeps its profile whatever kills it, without being asked to.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::{Duration, Instant};

use timeprofile::{Kind, init};

use crate::support::{child, isolated, ready, scenario, wait_until};
use crate::{calls, fact, nanos, sleep_forever, work};

#[test]
fn any_death_leaves_the_latest_snapshot_but_no_trace() {
    let mut program = child(|| {
        let (_run, _alive) = (init("json=run.json,trace=trace.json").unwrap(), work());
        ready();
        wait_until(|| Path::new("run.json").exists());
        // SAFETY: none of these returns, and the pointer is to a limit.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            match scenario().parse().unwrap() {
                0 => libc::_exit(1),
                // As PETSc and Python do at the end of their own handlers.
                signal => (libc::signal(signal, libc::SIG_DFL), libc::raise(signal)),
            }
        };
    });
    let deaths = [0, libc::SIGKILL, libc::SIGABRT, libc::SIGSEGV, libc::SIGTERM];
    let programs = deaths.map(|death| program.scenario(&death.to_string()).again());
    let jobs = programs.each_ref().map(|program| program.start());
    for ((job, program), death) in jobs.into_iter().zip(&programs).zip(deaths) {
        assert_eq!(job.finish().0.signal().unwrap_or(0), death);
        let report = program.report("run.json");
        assert_eq!((calls(&report), fact(&report, "ended").as_str()), (1, "snapshot"));
        assert!(nanos(&report, "wall_ns") >= 2e9 && program.files() == ["run.json"], "{report}");
    }
}

#[test]
fn snapshots_go_on_and_the_final_report_replaces_them() {
    isolated(|| {
        let (run, tp) = (init("json=run.json").unwrap(), work());
        let saved = || timeprofile::Report::load("run.json").ok();
        for count in 1..=3 {
            wait_until(|| saved().is_some_and(|report| calls(&report) == count));
            drop(tp.scope(Kind::Compute));
        }
        run.finalize().unwrap();
        assert!(saved().is_some_and(|report| calls(&report) == 4 && !report.is_partial()));
    });
}

#[test]
fn only_the_chosen_ranks_write_them_and_their_report_says_which() {
    let mut program = child(|| {
        let (_run, _alive) = (init("json=run.json").unwrap(), work());
        ready();
        sleep_forever()
    });
    program.env("WORLD_SIZE", "4000");
    let mut start = |rank, options| program.env("RANK", rank).env("TIMEPROFILE", options).start();
    // Those that must write nothing start first, and so have had their time when the others are done.
    let silent = [start("1", ""), start("7", ""), start("12", "json=run.json,every=off")];
    let (writers, begun) = (["0", "4", "3996"].map(|rank| start(rank, "")), Instant::now());
    let expected = ["run.0.json", "run.3996.json", "run.4.json"];
    wait_until(|| expected.iter().all(|name| program.path(name).exists()));
    std::thread::sleep(Duration::from_millis(2600).saturating_sub(begun.elapsed()));
    drop((silent, writers));
    assert_eq!(
        Vec::from_iter(program.files().into_iter().filter(|name| !name.starts_with('.'))),
        expected
    );
    let mut job = timeprofile::Report::default();
    expected.iter().for_each(|name| job.merge(&program.report(name)));
    assert!(job.to_string().contains("3 of 4000 ranks (0, 4, 3996)"), "{job}");
}
