//! A good file is never replaced by a worse one, and no draft stays behind.

use std::error::Error;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use timeprofile::{Kind, init};

use crate::support::{child, isolated, ready, wait_until};
use crate::{calls, sleep_forever, tables, work};

#[test]
fn on_a_full_disk_the_error_is_returned_and_nothing_else_is_lost() {
    let program = child(|| {
        let (run, _alive) = (init("csv=/dev/full,json=run.json").unwrap(), work());
        let message = run.finalize().unwrap_err().to_string();
        assert!(message.contains("/dev/full") && message.contains("No space left"), "{message}");
    });
    assert_eq!((tables(&program.run()), calls(&program.report("run.json"))), (1, 1));
}

#[test]
fn a_write_that_fails_halfway_leaves_the_old_file() {
    let program = child(|| {
        let (run, _alive) = (init("json=run.json").unwrap(), work());
        // SAFETY: the pointer is to a limit, and ignoring the signal makes the write fail instead.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 100, rlim_max: 100 });
        }
        drop(run);
    });
    std::fs::write(program.path("run.json"), "old").unwrap();
    let printed = program.run();
    assert!(
        tables(&printed) == 1 && printed.stderr.contains("timeprofile: cannot write"),
        "{printed:?}"
    );
    assert_eq!(
        (std::fs::read(program.path("run.json")).unwrap(), program.files().len()),
        (b"old".to_vec(), 1)
    );
}

#[test]
fn links_permissions_and_redirected_streams_survive() {
    let program =
        child(|| drop((work(), init("json=link.json,csv=private.csv,quda=/dev/stdout").unwrap())));
    std::os::unix::fs::symlink("target.json", program.path("link.json")).unwrap();
    std::fs::write(program.path("private.csv"), "").unwrap();
    std::fs::set_permissions(program.path("private.csv"), PermissionsExt::from_mode(0o600))
        .unwrap();
    let log = std::fs::File::create(program.path("log")).unwrap();
    assert!(program.command().stdout(log).status().unwrap().success());

    assert!(program.path("link.json").is_symlink() && calls(&program.report("target.json")) == 1);
    assert_eq!(program.path("private.csv").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let log = std::fs::read_to_string(program.path("log")).unwrap();
    assert!(log.contains("running 1 test") && log.contains("Total time"), "{log}");
}

#[test]
fn an_error_of_writing_has_the_systems_as_its_source() {
    isolated(|| {
        let error = init("json=missing/run.json").unwrap_err();
        let source = error.source().unwrap().downcast_ref::<std::io::Error>().unwrap();
        assert_eq!(source.kind(), std::io::ErrorKind::NotFound);
    });
}

#[test]
fn an_old_report_stays_until_there_is_something_to_say() {
    let program = child(|| {
        let _run = init("json=run.json,every=0.001").unwrap();
        std::thread::sleep(Duration::from_millis(200));
        std::process::exit(1);
    });
    std::fs::write(program.path("run.json"), "old").unwrap();
    assert_eq!(program.command().output().unwrap().status.code(), Some(1));
    assert_eq!(std::fs::read(program.path("run.json")).unwrap(), b"old");
}

fn trace_much() {
    let tp = work();
    (0..50_000).for_each(|_| drop(tp.scope(Kind::Compute)));
}

/// The bytes that this process, or the one with that id, has written.
fn bytes_written(process: &str) -> u64 {
    let counters = std::fs::read_to_string(format!("/proc/{process}/io")).unwrap();
    counters.lines().find_map(|line| line.strip_prefix("wchar: ")).unwrap().parse().unwrap()
}

#[test]
fn a_kill_in_the_middle_of_a_snapshot_leaves_no_draft() {
    let program = child(|| {
        let _run = init("trace=trace.json,every=1").unwrap();
        trace_much();
        ready();
        sleep_forever()
    });
    let job = program.start();
    let before = bytes_written(&job.id());
    wait_until(|| bytes_written(&job.id()) > before + 100_000);
    job.signal(libc::SIGKILL).finish();
    assert!(program.files().iter().all(|name| name == "trace.json"), "{:?}", program.files());
}

#[test]
fn a_snapshot_that_takes_long_puts_off_the_next() {
    isolated(|| {
        let _run = init("trace=trace.json,every=0.001").unwrap();
        trace_much();
        wait_until(|| std::fs::metadata("trace.json").is_ok_and(|file| file.len() > 2 << 20));
        let before = bytes_written("self");
        std::thread::sleep(Duration::from_millis(50));
        assert_eq!(bytes_written("self"), before);
    });
}

#[test]
fn a_thread_without_a_name_has_the_same_number_in_the_trace_as_in_the_report() {
    isolated(|| {
        let run = init("trace=trace.json").unwrap();
        timeprofile::region!("caller");
        for _ in 0..3 {
            let work = || timeprofile::Region::new("worker");
            std::thread::spawn(move || drop(work())).join().unwrap();
        }
        run.finalize().unwrap();
        let trace = std::fs::read_to_string("trace.json").unwrap();
        assert_eq!(trace.matches(r#""thread 1""#).count(), 3, "{trace}");
    });
}
