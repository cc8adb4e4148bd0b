//! A timer's figures, as C has them.

use std::ptr::NonNull;
use std::time::Duration;

use timeprofile::Stats;

use crate::types::{tp_place, tp_status};

#[derive(Default)]
#[repr(C)]
#[allow(non_camel_case_types)]
pub struct tp_figures {
    count: i64,
    total: f64,
    self_time: f64,
    elapsed: f64,
    min: f64,
    max: f64,
    mean: f64,
    stddev: f64,
    median: f64,
    p90: f64,
    p99: f64,
    device_time: f64,
    flops: f64,
    bytes: f64,
    wall: f64,
    waiting: f64,
}

pub type Out = Option<NonNull<tp_figures>>;

/// A refusal gives zeros.
pub fn deliver(answer: Result<Stats, tp_status>, out: Out, at: tp_place) -> tp_status {
    if let Some(out) = out {
        let figures = answer.as_ref().map(tp_figures::from).unwrap_or_default();
        let short = std::mem::offset_of!(tp_figures, wall);
        let bytes = if at.has_long_figures() { size_of::<tp_figures>() } else { short };
        // SAFETY: the caller's header asks for a structure of that size.
        unsafe { out.cast::<u8>().copy_from(NonNull::from(&figures).cast(), bytes) };
    }
    tp_status::of(answer)
}

impl From<&Stats> for tp_figures {
    fn from(stats: &Stats) -> Self {
        let seconds = |time: Option<Duration>| time.unwrap_or_default().as_secs_f64();
        Self {
            count: stats.count().try_into().unwrap_or(i64::MAX),
            total: stats.total().as_secs_f64(),
            self_time: stats.self_time().as_secs_f64(),
            elapsed: stats.elapsed().as_secs_f64(),
            min: seconds(stats.min()),
            max: seconds(stats.max()),
            mean: seconds(stats.mean()),
            stddev: seconds(stats.stddev()),
            median: seconds(stats.median()),
            p90: seconds(stats.p90()),
            p99: seconds(stats.p99()),
            device_time: seconds(stats.device_time()),
            flops: stats.flops() as f64,
            bytes: stats.bytes() as f64,
            wall: stats.wall().as_secs_f64(),
            waiting: stats.waiting().as_secs_f64(),
        }
    }
}
