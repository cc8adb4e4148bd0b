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
    // Totals are made of self times, but each region also measures its own intervals.
    assert_eq!([outer.elapsed(), inner.elapsed()], [outer.total(), inner.total()]);
    assert!((0..=threads).contains(&inner.count().abs_diff(outer.count())));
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
fn intervals_allocate_nothing_after_the_first_short_and_the_first_long_one() {
    isolated(|| {
        let tp = TimeProfile::new("p");
        let round = |pause: Duration| {
            for _ in timeprofile::iterations("loop", 0..2) {
                region!("inner {}", std::hint::black_box(1));
                timeprofile::begin("named");
                tp.start(Compute).unwrap();
                tp.start(Comms).unwrap();
                std::thread::sleep(pause);
                tp.stop(Compute).unwrap();
                tp.add_flops(Compute, 1);
                tp.switch(Comms, Io).unwrap();
                let gather = timeprofile::scope(Gather);
                std::thread::sleep(pause);
                drop(gather);
                tp.stop(Io).unwrap();
                timeprofile::end("named").unwrap();
            }
        };
        // Intervals of half a millisecond go into the coverage of wall time.
        let long = Duration::from_micros(600);
        (0..2).for_each(|_| round(long));
        let before = ALLOCATIONS.get();
        (0..1000).for_each(|_| round(Duration::ZERO));
        (0..40).for_each(|_| round(long));
        assert_eq!(ALLOCATIONS.get() - before, 0);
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

#[test]
fn timers_that_overlap_in_no_order_stay_exact_in_bounded_memory() {
    isolated(|| {
        let (profiles, mut random) =
            (["a", "b", "c"].map(TimeProfile::new), fastrand::Rng::with_seed(1));
        let kinds: Vec<_> =
            <timeprofile::Kind as strum::IntoEnumIterator>::iter().skip(12).take(10).collect();
        let (mut edges, mut most, before) = ([0u64; 30], 0, BYTES.load(Relaxed));
        for _ in 0..scaled(3_000_000) {
            let timer = random.usize(..30);
            let (tp, kind) = (&profiles[timer / 10], kinds[timer % 10]);
            if edges[timer] % 2 == 0 { tp.start(kind) } else { tp.stop(kind) }.unwrap();
            edges[timer] += 1;
            most = most.max(BYTES.load(Relaxed) - before);
        }
        assert!(most < 16 << 20, "{most} bytes");
        let report = Report::capture();
        for (name, edges) in ["a", "b", "c"].into_iter().zip(edges.chunks(10)) {
            let stats: Vec<_> =
                kinds.iter().map(|&kind| report.profile(name, kind).unwrap()).collect();
            assert!(stats.iter().zip(edges).all(|(stats, edges)| stats.count() == edges / 2));
            let accounted: Duration = stats.iter().map(|stats| stats.self_time()).sum();
            assert!(
                report.profile(name, Total).unwrap().total().abs_diff(accounted).as_nanos() <= 10
            );
        }
    });
}

#[test]
fn a_hundred_thousand_paths_with_their_histograms_take_under_100_mb() {
    isolated(|| {
        let mut random = fastrand::Rng::with_seed(1);
        let bytes = growth(|| {
            for group in (0..100).cycle().take(scaled(2000).max(300) as usize) {
                region!("assemble block {group}");
                for member in 0..999 {
                    region!("element kernel {member}");
                    (0..random.u32(..100).pow(2) / 50)
                        .for_each(|turn| _ = std::hint::black_box(turn));
                }
            }
        });
        assert!(bytes < 100_000_000, "{bytes} bytes");
        assert_eq!(
            Report::capture().rows().filter(|row| row.stats().p99().is_some()).count(),
            100_000
        );
    });
}

#[cfg(unix)]
#[test]
fn a_call_from_a_signal_handler_that_interrupts_the_library_does_nothing() {
    static HANDLED: AtomicU64 = AtomicU64::new(0);
    extern "C" fn handler(_: i32) {
        region!("handler");
        drop(timeprofile::scope(Comms));
        Report::capture();
        HANDLED.fetch_add(1, Relaxed);
    }
    isolated(|| {
        // SAFETY: the handler does not unwind, and the loop that it interrupts allocates nothing
        // outside the library.
        let us = unsafe {
            libc::signal(libc::SIGUSR1, handler as *const () as usize);
            libc::pthread_self() as usize
        };
        let (tp, begun, mut rounds) = (TimeProfile::new("p"), Instant::now(), 0);
        let signals = std::thread::spawn(move || {
            for sent in 1..=scaled(20_000) {
                std::thread::sleep(Duration::from_micros(200));
                // SAFETY: that thread waits for this one.
                unsafe { libc::pthread_kill(us as libc::pthread_t, libc::SIGUSR1) };
                while HANDLED.load(Relaxed) < sent {
                    std::thread::yield_now();
                }
            }
        });
        while !signals.is_finished() {
            region!("round");
            let _compute = tp.scope(Compute);
            rounds += 1;
            (rounds % 64 == 0).then(|| tp.stats(Compute));
        }
        let (report, wall) = (Report::capture(), begun.elapsed());
        assert_eq!(
            [report.profile("p", Compute), report.region(&["round"])]
                .map(|stats| stats.unwrap().count()),
            [rounds; 2]
        );
        assert!(report.rows().all(|row| row.stats().total() <= wall.mul_f64(1.01)), "{report}");
        let in_handler =
            report.rows().filter(|row| row.name() == "handler").map(|row| row.stats().count());
        assert!(in_handler.sum::<u64>() < HANDLED.load(Relaxed), "no signal fell into the library");
    });
}

#[test]
fn a_report_of_a_large_tree_is_of_one_moment_though_its_thread_goes_on() {
    const PATHS: u64 = 3000;
    isolated(|| {
        let done = AtomicBool::new(false);
        let sweep = || {
            region!("sweep");
            for path in 0..PATHS {
                region!("{path}");
            }
        };
        let work = || {
            while !done.load(Relaxed) {
                // Some threads exit in the middle of a report.
                std::thread::scope(|threads| {
                    threads.spawn(|| (0..3).for_each(|_| sweep())).join().unwrap()
                });
            }
        };
        let check = || {
            let (mut reports, mut in_mid_sweep) = (0, 0);
            while reports < 30 || in_mid_sweep < 5 {
                let report = Report::capture();
                let calls = |path: u64| {
                    report.region(&["sweep", &path.to_string()]).map_or(0, |stats| stats.count())
                };
                let counts: Vec<_> = (0..PATHS).map(calls).collect();
                assert!(
                    counts.is_sorted_by(|a, b| a >= b) && counts[0] - calls(PATHS - 1) <= 1,
                    "{counts:?}"
                );
                assert!(report.rows().all(|row| row.stats().elapsed() == row.stats().total()));
                (reports, in_mid_sweep) =
                    (reports + 1, in_mid_sweep + counts[0] - calls(PATHS - 1));
            }
        };
        std::thread::scope(|threads| {
            threads.spawn(work);
            let checked = threads.spawn(check).join();
            done.store(true, Relaxed);
            checked.unwrap();
        });
    });
}
