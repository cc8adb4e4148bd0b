//! What the attribute and the layer need a process of their own for.

#![cfg(all(feature = "enable", feature = "json", feature = "macros", feature = "tracing"))]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::pin::pin;
use std::task::{Context, Waker};

use timeprofile::{Report, timed};
use tracing_subscriber::prelude::*;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[timed(name = "load")]
async fn load() {
    tracing::info_span!("read").in_scope(parse);
}

#[timed(name = "parse")]
fn parse() {}

fn call(times: u64) {
    for _ in 0..times {
        assert!(pin!(load()).poll(&mut Context::from_waker(Waker::noop())).is_ready());
    }
}

/// A thread's first entry of a path takes the slow way.
fn check_that_a_first_call_covers_its_self_time() {
    tracing::info_span!("first").in_scope(|| ());
    let first = Report::capture().region(&["first"]).unwrap();
    assert!(first.elapsed() >= first.self_time(), "{first:?}");
}

#[test]
fn annotated_calls_allocate_nothing_show_in_a_trace_and_are_skipped_by_module() {
    tracing_subscriber::registry().with(timeprofile::tracing::layer()).init();
    check_that_a_first_call_covers_its_self_time();
    call(100);
    let before = ALLOCATIONS.get();
    call(10_000);
    // Only a histogram may grow, when a call is slower than any before it.
    assert!(ALLOCATIONS.get() - before < 100);
    assert_eq!(Report::capture().region(&["load", "read", "parse"]).unwrap().count(), 10_100);

    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("trace.json");
    let run = timeprofile::init(&format!("trace={}", trace.display())).unwrap();
    timeprofile::reset();
    call(3);
    assert_eq!(Report::capture().region(&["load", "read"]).unwrap().count(), 3);
    run.finalize().unwrap();
    let trace = std::fs::read_to_string(trace).unwrap();
    assert_eq!(["\"load\"", "\"read\""].map(|name| trace.matches(name).count()), [3, 3]);

    let _run = timeprofile::init("none,skip=annotating").unwrap();
    timeprofile::reset();
    timeprofile::begin("outside");
    call(3);
    let report = Report::capture();
    assert_eq!(report.rows().map(|row| row.name()).collect::<Vec<_>>(), ["outside"]);
}
