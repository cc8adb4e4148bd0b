//! A timer's figures, as C has them.

use std::mem::MaybeUninit;
use std::time::Duration;

use timeprofile::Stats;

use crate::types::tp_status;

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
}

pub type Out<'a> = Option<&'a mut MaybeUninit<tp_figures>>;

/// A refusal gives zeros.
pub fn deliver(answer: Result<Stats, tp_status>, out: Out) -> tp_status {
    if let Some(out) = out {
        out.write(answer.as_ref().map(tp_figures::from).unwrap_or_default());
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
        }
    }
}
