//! Tests through the public API, on the scripted clock. One tick is one nanosecond.

mod comparing;
#[cfg(feature = "json")]
mod exports;
mod findings;
#[cfg(feature = "json")]
mod formats;
mod jobs;
mod loops;
mod model;
#[cfg(feature = "html")]
mod page;
mod parallel_tables;
mod percentiles;
mod planted;
mod profiles;
mod regions;
mod reports;
#[cfg(feature = "tracing")]
mod spans;
mod steps;
mod summary;
mod tables;
mod threads;
mod waiting;
mod walls;
mod workers;

use crate::run::launcher::Placement;
use crate::sys::clock::scripted::{self, at};
use crate::{Report, Stats, TimeProfile};

/// Runs `test` on a new thread, at time 0, in a process that has measured nothing.
///
/// It must join its threads. The end of `thread::scope` does not wait for their destructors, which
/// would then meet the next test's registry.
pub(crate) fn scripted(test: impl FnOnce() + Send) {
    #[allow(clippy::disallowed_types, reason = "ours would keep the test out of the library")]
    static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _alone = ONE_AT_A_TIME.lock();
    at(0);
    scripted::set_megahertz(1000);
    on_thread(|| {
        crate::threads::with_registry(|registry| {
            registry.reset();
            *registry = Default::default();
        })
    });
    on_thread(test);
}

/// Returns once the thread's destructors have run.
fn on_thread<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let joined = std::thread::scope(|threads| threads.spawn(work).join());
    joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Runs `work` on so many threads, one after the other, of which none exits before the last is done.
fn side_by_side(threads: u32, work: impl Fn(u32) + Sync) {
    fn from(thread: u32, threads: u32, work: &(dyn Fn(u32) + Sync)) {
        if thread < threads {
            on_thread(|| {
                // Its first call is at 0, as if they had all begun together.
                at(0);
                work(thread);
                from(thread + 1, threads, work);
            });
        }
    }
    from(0, threads, &work);
}

/// Count, total and self time.
fn sums(stats: impl Into<Option<Stats>>) -> (u64, u128, u128) {
    let stats = stats.into().expect("the row exists");
    (stats.count(), stats.total().as_nanos(), stats.self_time().as_nanos())
}

fn interval(tp: &TimeProfile, kind: crate::Kind, from: u64, to: u64) {
    at(from);
    tp.start(kind).unwrap();
    at(to);
    tp.stop(kind).unwrap();
}

fn region(name: &str, from: u64, to: u64, inside: impl FnOnce()) {
    at(from);
    crate::begin(name);
    inside();
    at(to);
    crate::end(name).unwrap();
}

/// A report whose metadata is the same on every machine.
fn capture_as(rank: u32, ranks: u32) -> Report {
    let mut report = Report::capture_with(|| Placement { rank, ranks: Some(ranks) });
    report.metadata.clear();
    report.sources = Default::default();
    report.collected.retain(|key, _| ["ranks", "threads"].contains(&key.as_str()));
    report
        .collected
        .extend([("executable".into(), "demo".into()), ("timer_cost_ns".into(), 25.into())]);
    report
}

/// Runs `work` once for each rank, as if in a process of its own, and returns the reports.
fn ranks(count: u32, work: impl Fn(u32) + Sync) -> Vec<Report> {
    let of_rank = |rank| {
        let mut report = Report::default();
        scripted(|| {
            work(rank);
            report = capture_as(rank, count);
        });
        report
    };
    (0..count).map(of_rank).collect()
}

fn merged(reports: &[Report]) -> Report {
    let mut sum = Report::default();
    reports.iter().for_each(|report| sum.merge(report));
    sum
}

/// Compares `text` with a file in `snapshots`, or rewrites that if `UPDATE_SNAPSHOTS` is set.
#[track_caller]
fn assert_snapshot(name: &str, text: &str) {
    let path = format!("{}/src/tests/snapshots/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&path, text).unwrap();
    }
    let expected = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(text == expected, "{name} should be\n{expected}\nbut is\n{text}");
}

/// A run with a little of everything.
fn varied_report() -> Report {
    use crate::Kind;
    const MS: u64 = 1_000_000;
    let mut reports = ranks(1, |_| {
        let (cg, io) = (TimeProfile::new("cg"), TimeProfile::new("checkpoint"));
        let total = cg.scope(Kind::Total);
        region("setup", 0, 120 * MS, || interval(&cg, Kind::Init, 2 * MS, 120 * MS));
        region("solve", 125 * MS, 1400 * MS, || {
            for turn in 0..4 {
                let start = (130 + 300 * turn) * MS;
                at(start);
                let _compute = cg.scope(Kind::Compute);
                region("level 1", start, start + 200 * MS, || {
                    interval(&cg, Kind::Gather, start + MS, start + MS + 90 + turn);
                    region("solve", start + 2 * MS, start + 50 * MS, || ());
                    interval(&cg, Kind::Comms, start + 60 * MS, start + (80 + 7 * turn) * MS);
                });
                cg.add_flops(Kind::Compute, 3_000_000_000);
                cg.add_bytes(Kind::Comms, 50_000_000);
                at(start + (280 + turn) * MS);
            }
        });
        drop(total);
        std::mem::forget(io.scope(Kind::Io));
        at(1450 * MS);
    });
    reports[0].metadata.extend([
        ("mesh".into(), "cube-64".into()),
        ("tolerance".into(), 1e-8.into()),
        ("restart".into(), false.into()),
    ]);
    reports.remove(0)
}

/// Two ranks of a caller and two workers, in 120 steps. Each step gives the second worker more to
/// do, and in step 70 the second rank writes for long.
fn threaded_reports() -> Vec<Report> {
    const MS: u64 = 1_000_000;
    let of_rank = |rank| {
        let mut now = 0;
        for step in crate::iterations("timestep", 0..120) {
            let lengths = [2 * MS, 4 * MS + step * MS / 30];
            region("smooth", now, now + lengths[1], || {
                let place = crate::here();
                side_by_side(2, |worker| {
                    at(now);
                    let _task = place.enter();
                    region("patch", now, now + lengths[worker as usize], || ());
                });
            });
            now += lengths[1];
            let written = if (rank, step) == (1, 70) { 300 * MS } else { MS };
            region("write", now, now + written, || ());
            now += written;
        }
    };
    let mut reports = ranks(2, of_rank);
    for (report, (wall, memory)) in reports.iter_mut().zip([(840, 3 << 20), (1140, 5 << 20)]) {
        report.collected.insert("wall_ns".into(), (wall * MS).into());
        report.collected.insert("peak_memory_bytes".into(), memory.into());
    }
    reports
}

/// Four ranks, of which the third computes longest and only the first writes.
fn job_reports() -> Vec<Report> {
    use crate::Kind;
    const MS: u64 = 1_000_000;
    ranks(4, |rank| {
        let (tp, computed) = (TimeProfile::new("heat"), [400, 410, 800, 390][rank as usize] * MS);
        region("step", 0, 900 * MS, || {
            region("update", 0, computed, || interval(&tp, Kind::Compute, 0, computed));
            interval(&tp, Kind::Comms, computed, 820 * MS);
            if rank == 0 {
                interval(&tp, Kind::Io, 820 * MS, 880 * MS);
            }
        });
        tp.add_flops(Kind::Compute, 5 * computed);
    })
}
