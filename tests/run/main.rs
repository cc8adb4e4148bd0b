//! Runs, in real processes: their options, and that the profile is kept however the program ends.

#![cfg(all(feature = "enable", feature = "json", target_os = "linux"))]

mod allocator;
mod endings;
mod files;
mod forks;
mod libraries;
mod names;
mod options;
mod signals;
mod snapshots;
mod streams;
#[path = "../support/mod.rs"]
mod support;

use support::Printed;
use timeprofile::{Kind, Report, TimeProfile};

fn work() -> TimeProfile {
    let tp = TimeProfile::new("cg");
    drop(tp.scope(Kind::Compute));
    tp
}

fn calls(report: &Report) -> u64 {
    report.profile("cg", Kind::Compute).unwrap().count()
}

fn tables(printed: &Printed) -> usize {
    ["\n cg", "\n─ cg"].iter().map(|title| printed.stderr.matches(title).count()).sum()
}

fn fact(report: &Report, key: &str) -> String {
    report.metadata(key).unwrap().to_string()
}

fn nanos(report: &Report, key: &str) -> f64 {
    fact(report, key).parse().unwrap()
}

fn saved(path: impl AsRef<std::path::Path>) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn make_fifo(path: impl AsRef<std::ffi::OsStr>) {
    support::succeeded(std::process::Command::new("mkfifo").arg(path).output().unwrap());
}

/// The kernel still lists a thread for a moment after it was joined, with a flag that it is exiting.
fn thread_count() -> usize {
    const EXITING: u64 = 4;
    let flags = |task: std::io::Result<std::fs::DirEntry>| {
        let status = std::fs::read_to_string(task.ok()?.path().join("stat")).ok()?;
        status.rsplit_once(") ")?.1.split(' ').nth(6)?.parse::<u64>().ok()
    };
    let tasks = std::fs::read_dir("/proc/self/task").unwrap();
    tasks.filter_map(flags).filter(|flags| flags & EXITING == 0).count()
}

fn sleep_forever() -> ! {
    loop {
        std::thread::park();
    }
}

/// Runs `act` in a forked child, which then exits. Returns a function that waits for its status.
fn forked(act: impl FnOnce()) -> Box<dyn FnOnce() -> i32> {
    // SAFETY: the child uses only this library and the allocator, which are what is tested.
    let process = unsafe { libc::fork() };
    if process == 0 {
        // SAFETY: no preconditions. It turns a hang into a failure.
        unsafe { libc::alarm(30) };
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(act));
        std::process::exit(outcome.is_err().into());
    }
    Box::new(move || {
        let mut status = -1;
        // SAFETY: the pointer is to an integer.
        unsafe { libc::waitpid(process, &mut status, 0) };
        status
    })
}

#[test]
fn a_child_that_matches_no_test_is_a_failure() {
    let misnamed = std::thread::Builder::new().name("no such test".to_owned());
    let panic = misnamed.spawn(|| support::isolated(|| ())).unwrap().join().unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("ran no scenario"));
}
