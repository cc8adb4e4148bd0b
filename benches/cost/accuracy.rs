//! How far an unfenced read moves an interval. The CPU may read the counter before earlier work has
//! finished, which makes an interval shorter at its stop and longer at its start.

use std::time::{Duration, Instant};

use crate::counter::{fence, read, read_fenced};
use crate::harness::{Bench, medians, nanos_per_call};
use crate::kernels::Kernel;

const TITLE: &str = "Accuracy of unfenced reads, ns";
/// A mean of so many is not affected by the counter's step.
const BATCH: u32 = 100;

fn nanos_per_tick() -> f64 {
    let (begun, first) = (Instant::now(), read_fenced());
    std::thread::sleep(Duration::from_millis(100));
    begun.elapsed().as_nanos() as f64 / (read_fenced() - first) as f64
}

/// The kernel that takes about so long.
fn sized(make: fn(usize) -> Kernel, nanos: f64) -> Kernel {
    let size = (0..3).fold(1000, |size, _| {
        let mut kernel = make(size);
        let tries = (0..20).map(|_| nanos_per_call(100, || kernel.run()));
        (size as f64 * nanos / tries.fold(f64::INFINITY, f64::min)).ceil() as usize
    });
    make(size)
}

#[inline(never)]
fn mean_ticks(
    kernel: &mut Kernel,
    before: impl Fn(&mut Kernel),
    read: impl Fn() -> u64,
    inside: impl Fn(&mut Kernel),
) -> f64 {
    let interval = |_| {
        before(kernel);
        let start = read();
        inside(kernel);
        read() - start
    };
    (0..BATCH).map(interval).sum::<u64>() as f64 / f64::from(BATCH)
}

/// The true length is that between fenced reads, less that of fenced reads around nothing. The
/// other columns are what unfenced reads give, less the true length.
pub fn table(bench: &Bench) {
    if !bench.wants(TITLE) {
        return;
    }
    println!("\n{TITLE:<36} {:>10} {:>18} {:>18}", "true", "on an idle core", "after like work");
    let tick = nanos_per_tick();
    let kernels = [
        ("latency-bound", Kernel::latency_bound as fn(usize) -> Kernel),
        ("streaming", Kernel::streaming),
    ];
    for (name, make) in kernels {
        for (length, nanos) in [("100 ns", 1e2), ("1 µs", 1e3), ("10 µs", 1e4)] {
            let kernel = &mut sized(make, nanos);
            let [truth, alone, after_work] = medians(|| {
                let truth = mean_ticks(kernel, |_| (), read_fenced, Kernel::run)
                    - mean_ticks(kernel, |_| (), read_fenced, |_| ());
                let alone = mean_ticks(kernel, |_| fence(), read, Kernel::run);
                let after_work = mean_ticks(kernel, Kernel::run, read, Kernel::run);
                [truth, alone - truth, after_work - truth].map(|ticks| ticks * tick)
            });
            let name = format!("{name}, {length}");
            println!("  {name:<34} {truth:>10.1} {alone:>+18.1} {after_work:>+18.1}");
        }
    }
}
