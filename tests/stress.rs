//! Many threads, the real clock, and an allocator that counts.

#![cfg(feature = "enable")]

mod support;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use support::isolated;
use timeprofile::Kind::{Comms, Compute, Gather, Io, Total};
use timeprofile::{Report, TimeProfile, region};

struct Counting;

static BYTES: AtomicIsize = AtomicIsize::new(0);

static IS_TIMED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if IS_TIMED.load(Relaxed) {
            region!("alloc {}", layout.align());
            drop(timeprofile::scope(Io));
        }
        BYTES.fetch_add(layout.size() as isize, Relaxed);
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: passed on from the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        BYTES.fetch_sub(layout.size() as isize, Relaxed);
        // SAFETY: passed on from the caller.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn growth(work: impl FnOnce()) -> isize {
    let before = BYTES.load(Relaxed);
    work();
    BYTES.load(Relaxed) - before
}

/// Full size is for a release build, which `.ci/run` makes too.
fn scaled(full: u64) -> u64 {
    if cfg!(debug_assertions) { full / 50 } else { full }
}

fn busy_round(tp: &TimeProfile) {
    region!("outer");
    tp.start(Compute).unwrap();
    tp.start(Comms).unwrap();
    tp.stop(Compute).unwrap();
    region!("inner {}", std::hint::black_box(1));
    drop(timeprofile::scope(Gather));
    tp.switch(Comms, Io).unwrap();
    tp.stop(Io).unwrap();
}

fn assert_adds_up(report: &Report, threads: u64) {
    let kinds = [Compute, Comms, Gather, Io, Total];
    for rows in [kinds.map(|kind| report.profile("p", kind)), kinds.map(|kind| report.global(kind))]
    {
        let [compute, comms, _, io, total] = rows.map(Option::unwrap_or_default);
        assert_eq!(
            rows.iter().flatten().map(|stats| stats.self_time()).sum::<Duration>(),
            total.total()
        );
        // Some kind always runs while TOTAL does, so only rounding is unaccounted for.
        assert!(total.self_time().as_nanos() <= u128::from(5 * threads), "{report}");
        assert!(
            compute.count().abs_diff(comms.count()) <= threads
                && comms.count().abs_diff(io.count()) <= threads
        );
    }
    let [outer, inner] =
        [&["outer"][..], &["outer", "inner 1"]].map(|path| report.region(path).unwrap_or_default());
    assert_eq!(outer.total(), outer.self_time() + inner.total());
}

#[test]
fn reports_stay_whole_while_64_threads_record_and_neither_side_starves() {
    const THREADS: u64 = 64;
    isolated(|| {
        let (tp, done, ready) =
            (TimeProfile::new("p"), AtomicBool::new(false), Barrier::new(THREADS as usize + 1));
        let rounds: Vec<AtomicU64> = (0..THREADS).map(|_| AtomicU64::new(0)).collect();
        std::thread::scope(|threads| {
            for rounds in &rounds {
                threads.spawn(|| {
                    ready.wait();
                    while !done.load(Relaxed) {
                        busy_round(&tp);
                        rounds.fetch_add(1, Relaxed);
                    }
                });
            }
            ready.wait();
            let checked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                // It ends only if both the reader and every writer get their turns.
                let (mut reports, mut count) = (0, 0);
                while reports < 12 || rounds.iter().any(|rounds| rounds.load(Relaxed) < 1000) {
                    let report = Report::capture();
                    assert_adds_up(&report, THREADS);
                    let now = report.profile("p", Io).map_or(0, |io| io.count());
                    assert!(now >= count);
                    (reports, count) = (reports + 1, now);
                    if reports % 4 == 0 {
                        timeprofile::reset();
                        count = 0;
                    }
                }
            }));
            done.store(true, Relaxed);
            checked.unwrap();
        });
    });
}

#[test]
fn a_reader_in_a_tight_loop_loses_no_call_and_sees_no_torn_one() {
    isolated(|| {
        let (tp, rounds) = (TimeProfile::new("p"), scaled(500_000));
        std::thread::scope(|threads| {
            let writer = threads.spawn(|| (0..rounds).for_each(|_| busy_round(&tp)));
            while !writer.is_finished() {
                assert_adds_up(&Report::capture(), 1);
                assert!(tp.stats(Total).self_time().as_nanos() <= 5);
            }
        });
        assert_eq!(tp.stats(Io).count(), rounds);
    });
}

#[test]
fn timing_allocates_nothing_after_the_first_time() {
    isolated(|| {
        let tp = TimeProfile::new("p");
        let round = || {
            for _ in timeprofile::iterations("loop", 0..2) {
                timeprofile::begin("named");
                busy_round(&tp);
                tp.add_flops(Compute, 1);
                timeprofile::end("named").unwrap();
            }
        };
        round();
        let before = ALLOCATIONS.get();
        (0..1000).for_each(|_| round());
        assert_eq!(ALLOCATIONS.get(), before);
    });
}

#[test]
fn a_profile_takes_under_8_kib_for_each_thread() {
    isolated(|| {
        let (mut profiles, count) = (Vec::with_capacity(1025), 1025);
        let bytes = growth(|| {
            profiles.extend((0..count).map(|_| TimeProfile::new("p")));
            profiles.iter().for_each(|tp| drop(tp.scope(Compute)));
        });
        assert!(bytes < count * 8192, "{} bytes each", bytes / count);
    });
}

#[test]
fn short_lived_profiles_and_threads_fold_into_sums() {
    isolated(|| {
        let kept = TimeProfile::new("kept");
        let (profiles, threads) = (scaled(1_000_000), scaled(100_000));
        let brief = || {
            let tp = TimeProfile::new("brief");
            tp.start(Io).unwrap();
            // It outlives its profile.
            tp.scope(Compute)
        };
        let on_thread = || {
            let work = || {
                region!("thread");
                drop((kept.scope(Compute), brief()));
            };
            std::thread::scope(|threads| threads.spawn(work).join().unwrap());
        };
        for _ in 0..10 {
            drop(brief());
            on_thread();
        }
        let bytes = growth(|| {
            (0..profiles).for_each(|_| drop(brief()));
            (0..threads).for_each(|_| on_thread());
        });
        assert!(bytes < 32 << 10, "grew by {bytes} bytes");
        let report = Report::capture();
        assert_eq!(report.profile("brief", Io).unwrap().count(), profiles + threads + 20);
        assert_eq!(
            (kept.stats(Compute).count(), report.region(&["thread"]).unwrap().count()),
            (threads + 10, threads + 10)
        );
    });
}

#[test]
fn a_sleeping_threads_mail_does_not_pile_up() {
    isolated(|| {
        let (tp, turn) = (TimeProfile::new("p"), Barrier::new(2));
        std::thread::scope(|threads| {
            threads.spawn(|| {
                drop(tp.scope(Compute));
                turn.wait();
                turn.wait();
            });
            turn.wait();
            let bytes = growth(|| {
                for _ in 0..5000 {
                    tp.reset().unwrap();
                    timeprofile::reset();
                    drop(timeprofile::init("none"));
                }
            });
            turn.wait();
            assert!(bytes < 32 << 10, "grew by {bytes} bytes");
        });
    });
}

#[test]
fn memory_stops_growing_at_the_limits() {
    isolated(|| {
        let leak = |from: u64, count: u64| {
            for number in from..from + count {
                std::mem::forget(TimeProfile::new("leaky").scope(Compute));
                region!("name {number}");
            }
        };
        let up_to_the_limits = growth(|| leak(0, 100_010));
        // The table of profiles takes a while to settle around the leaked ones.
        let beyond = growth(|| leak(100_010, scaled(1_000_000)));
        assert!(
            up_to_the_limits < 128 << 20 && beyond < 2 << 20,
            "{up_to_the_limits} bytes, then {beyond}"
        );
    });
}

#[test]
fn an_allocator_may_be_timed_itself() {
    isolated(|| {
        IS_TIMED.store(true, Relaxed);
        let run = timeprofile::init("table").unwrap();
        let tp = TimeProfile::new("p");
        std::thread::scope(|threads| {
            for _ in 0..3 {
                threads.spawn(|| (0..100).for_each(|_| busy_round(&tp)));
            }
        });
        assert!(tp.stop(Compute).is_err());
        drop(std::hint::black_box(vec![0u8; 10]));
        assert!(Report::capture().region(&["alloc 1"]).is_some());
        assert_eq!(tp.stats(Comms).count(), 300);
        run.finalize().unwrap();
    });
}

#[test]
fn the_library_works_inside_a_panic() {
    struct TimedDrop;
    impl Drop for TimedDrop {
        fn drop(&mut self) {
            region!("unwinding");
        }
    }
    isolated(|| {
        std::panic::set_hook(Box::new(|_| {
            region!("hook");
            Report::capture();
        }));
        let result = std::panic::catch_unwind(|| {
            region!("work");
            let _timed = TimedDrop;
            panic!("on purpose");
        });
        drop(std::panic::take_hook());
        let report = Report::capture();
        assert!(
            result.is_err()
                && ["hook", "unwinding"]
                    .iter()
                    .all(|name| report.region(&["work", name]).is_some())
        );
    });
}

#[test]
fn the_clock_agrees_with_the_systems() {
    let mut timer = timeprofile::Timer::new();
    let outer = Instant::now();
    timer.start().unwrap();
    let inner = Instant::now();
    std::thread::sleep(Duration::from_millis(50));
    let inner = inner.elapsed();
    timer.stop().unwrap();
    assert!((inner.mul_f64(0.999)..outer.elapsed().mul_f64(1.001)).contains(&timer.last()));
}
