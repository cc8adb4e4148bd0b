//! An allocator in which one thread can be stuck, with whatever locks it holds.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// No other allocation has it.
const FATAL_SIZE: usize = 123_457;

static IS_ARMED: AtomicBool = AtomicBool::new(false);
static IS_STUCK: AtomicBool = AtomicBool::new(false);

struct Sticky;

#[global_allocator]
static ALLOCATOR: Sticky = Sticky;

// SAFETY: all memory is the system allocator's.
unsafe impl GlobalAlloc for Sticky {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        while layout.size() == FATAL_SIZE && IS_ARMED.load(SeqCst) {
            IS_STUCK.store(true, SeqCst);
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// From then on, no report can be captured: that copies the metadata.
pub fn get_stuck_in_the_library() {
    timeprofile::set_metadata("fatal", "x".repeat(FATAL_SIZE));
    IS_ARMED.store(true, SeqCst);
    timeprofile::Report::capture();
}

pub fn is_stuck() -> bool {
    IS_STUCK.load(SeqCst)
}
