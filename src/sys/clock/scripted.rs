//! The clock of the unit tests: it stands still until a test sets it.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

static NOW: AtomicU64 = AtomicU64::new(0);
static TICKS_PER_MICROSECOND: AtomicU64 = AtomicU64::new(1000);
static CALIBRATIONS: AtomicU64 = AtomicU64::new(0);

pub fn read_counter() -> u64 {
    NOW.load(SeqCst)
}

#[derive(Debug)]
pub struct Clock;

impl Clock {
    pub fn new() -> Self {
        CALIBRATIONS.fetch_add(1, SeqCst);
        Self
    }

    pub fn first_reading(&self) -> u64 {
        0
    }

    pub fn is_counter(&self) -> bool {
        true
    }

    pub fn now(&self) -> u64 {
        read_counter()
    }

    pub fn nanos(&self, ticks: u64) -> u64 {
        (u128::from(ticks) * 1000 / u128::from(TICKS_PER_MICROSECOND.load(SeqCst))) as u64
    }
}

pub fn at(ticks: u64) {
    NOW.store(ticks, SeqCst);
}

pub fn set_megahertz(megahertz: u64) {
    TICKS_PER_MICROSECOND.store(megahertz, SeqCst);
}

pub fn calibrations() -> u64 {
    CALIBRATIONS.load(SeqCst)
}
