//! The only module that reads the clock. Everything else takes ticks as arguments.

use std::time::Duration;

use crate::sys::lock::Lazy;

mod counter;
#[cfg(all(test, feature = "enable"))]
pub mod scripted;
#[cfg(not(all(test, feature = "enable")))]
use counter::Counter;
#[cfg(all(test, feature = "enable"))]
use scripted::Counter;

/// A reading of the raw counter, or the distance between two.
pub type Ticks = u64;

static CALIBRATED: Lazy<Counter> = Lazy::new(|| {
    let _ = *crate::sys::process::FIRST_USE;
    Counter::new()
});

/// A copy of the process's clock, which is read without asking whether it is calibrated yet.
#[derive(Clone, Debug)]
pub struct Clock(Counter);

impl Clock {
    pub fn new() -> Self {
        Self(CALIBRATED.clone())
    }

    #[inline(always)]
    pub fn now(&self) -> Ticks {
        self.0.raw()
    }
}

pub fn now() -> Ticks {
    CALIBRATED.raw()
}

/// Rounds down, so converted parts never exceed their converted sum.
pub fn nanos(ticks: Ticks) -> u64 {
    CALIBRATED.nanos(ticks)
}

pub fn duration(ticks: Ticks) -> Duration {
    Duration::from_nanos(nanos(ticks))
}

pub fn nanos_per_tick() -> f64 {
    const MANY: Ticks = 1 << 48;
    nanos(MANY) as f64 / MANY as f64
}

/// What is being read. Where `quanta` finds no steady counter, it gives the system's nanoseconds.
pub fn source() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" if nanos_per_tick() != 1.0 => "tsc",
        "aarch64" => "cntvct",
        _ => "monotonic",
    }
}
