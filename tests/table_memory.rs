//! What the tables of a large report allocate.

#![cfg(feature = "enable")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use timeprofile::Report;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn peak_of(work: impl FnOnce()) -> usize {
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    work();
    PEAK.load(Relaxed) - before
}

#[test]
fn tables_take_less_memory_than_their_report() {
    for n in 0..10_000 {
        timeprofile::region!("solve");
        // The costliest names: they read the same until they are told apart.
        timeprofile::region!(
            "a block of the mesh, number {n}, in the finest level of the hierarchy of meshes"
        );
    }
    let report = Report::capture();
    let own = peak_of(|| drop(report.clone()));
    for tables in [report.tables(), report.tables().min_share(0.0).width(80)] {
        // A sink would skip the formatting.
        let mut out = io::BufWriter::new(io::sink());
        let used = peak_of(|| write!(out, "{tables}").unwrap());
        assert!((1..own).contains(&used), "{used} bytes, beside {own}");
    }
}
