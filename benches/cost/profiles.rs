use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timeprofile::{Kind, Report, TimeProfile, Timer};

use crate::harness::Bench;

timeprofile::kinds! {
    enum Phase { Solve }
}

#[inline(always)]
pub fn pair(tp: &TimeProfile, kind: Kind) {
    tp.start(kind).unwrap();
    tp.stop(kind).unwrap();
}

#[inline(never)]
fn pair_in_a_call(tp: &TimeProfile, kind: Kind) {
    pair(tp, kind);
}

/// It calibrates the clock, so nothing else may have done that yet.
pub fn first_call() {
    let begun = std::time::Instant::now();
    pair(&TimeProfile::new("first"), Kind::Compute);
    println!("The first start and stop of the process: {:.2?}", begun.elapsed());
}

pub fn timing(bench: &Bench) {
    bench.section("Profiles, for a start and stop");
    let tp = black_box(TimeProfile::new("bench"));
    bench.case("automatic TOTAL", Some(1.35), || pair(&tp, Kind::Compute));

    let total = tp.scope(Kind::Total);
    bench.case("start and stop", Some(1.2), || pair(&tp, Kind::Compute));
    bench.case("scope", Some(1.2), || drop(tp.scope(Kind::Compute)));
    bench.case("ambient scope", Some(1.2), || drop(timeprofile::scope(Kind::Compute)));
    bench.case("lower-level kind", Some(1.2), || pair(&tp, Kind::Gather));
    bench.case("not inlined", Some(1.2), || pair_in_a_call(black_box(&tp), Kind::Compute));
    let mut kinds =
        [Kind::Io, Kind::Gather, Kind::Compute, Kind::Free, Kind::H2D].into_iter().cycle();
    bench.case("kind known at run time", Some(1.2), || pair(&tp, black_box(kinds.next().unwrap())));

    let outer = tp.scope(Kind::Init);
    bench.case("nested", Some(1.2), || pair(&tp, Kind::Compute));
    drop(outer);

    let (mut running, mut next) = (Kind::Compute, Kind::Comms);
    tp.start(running).unwrap();
    bench.case("overlapped", Some(1.35), || {
        tp.start(next).unwrap();
        tp.stop(running).unwrap();
        (running, next) = (next, running);
    });
    bench.case("switch", Some(0.7), || {
        tp.switch(running, next).unwrap();
        (running, next) = (next, running);
    });
    tp.stop(running).unwrap();
    let mut phase = tp.scope(running);
    bench.case("switch of a scope", Some(0.7), || {
        phase.switch(next);
        (running, next) = (next, running);
    });
    drop(phase);

    let done = AtomicBool::new(false);
    std::thread::scope(|threads| {
        threads.spawn(|| {
            let _total = tp.scope(Kind::Total);
            while !done.load(Relaxed) {
                pair(&tp, Kind::Compute);
            }
        });
        bench.case("two threads on one profile", Some(1.2), || pair(&tp, Kind::Compute));
        done.store(true, Relaxed);
    });
    drop(total);

    let custom = TimeProfile::<Phase>::with_kinds("custom");
    let total = custom.scope(Phase::Total);
    bench.case("custom kinds", Some(1.2), || drop(custom.scope(Phase::Solve)));
    drop(total);

    for (count, target) in [(100, Some(1.6)), (10_000, None)] {
        let many: Vec<_> =
            (0..count).map(|number| TimeProfile::new(format!("p{number}"))).collect();
        let mut turns = many.iter().cycle();
        bench.case(&format!("{count} profiles in turn"), target, || {
            pair(turns.next().unwrap(), Kind::Compute)
        });
    }
    random_order(bench);
    timeprofile::reset();
}

/// No order repeats, so nothing can be learnt from earlier edges.
fn random_order(bench: &Bench) {
    use Kind::*;
    let kinds = [H2D, D2H, Init, Preamble, Compute, Comms, Epilogue, Free, Io, Gather];
    let profiles = ["a", "b", "c"].map(TimeProfile::new);
    let (mut random, mut is_running) = (fastrand::Rng::with_seed(1), [false; 30]);
    bench.case("30 kinds of 3 profiles in random order, an edge", Some(10.0), || {
        let timer = random.usize(..is_running.len());
        let (tp, kind) = (&profiles[timer / kinds.len()], kinds[timer % kinds.len()]);
        if is_running[timer] { tp.stop(kind) } else { tp.start(kind) }.unwrap();
        is_running[timer] ^= true;
    });
}

pub fn other_calls(bench: &Bench) {
    bench.section("Other calls");
    bench.case("create, use and drop a profile", Some(30.0), || {
        pair(&TimeProfile::new("brief"), Kind::Compute)
    });
    let mut timer = Timer::new();
    bench.case("Timer, start and stop", Some(1.2), || {
        black_box(&mut timer).start().unwrap();
        timer.stop().unwrap();
    });

    // So that a capture is not of all the earlier cases' rows.
    timeprofile::reset();
    let tp = TimeProfile::new("bench");
    for kind in [Kind::Init, Kind::Compute, Kind::Comms, Kind::Gather, Kind::Io].repeat(2) {
        pair(&tp, kind);
    }
    bench.case("add_flops", None, || black_box(&tp).add_flops(Kind::Compute, 1000));
    bench.case("is_running", None, || _ = black_box(tp.is_running(Kind::Compute)));
    bench.case("last", None, || _ = black_box(tp.last(Kind::Compute)));
    bench.case("stats", None, || _ = black_box(tp.stats(Kind::Compute)));
    bench.case("global_stats", None, || _ = black_box(TimeProfile::global_stats(Kind::Compute)));
    bench.case("a refused stop", None, || _ = black_box(tp.stop(Kind::Compute)));
    bench.case("a table of five kinds", None, || _ = black_box(tp.to_string()));
    bench.case("Report::capture", None, || _ = black_box(Report::capture()));
    bench.case("use and reset a profile", None, || {
        pair(&tp, Kind::Compute);
        tp.reset().unwrap();
    });
    bench.case("a thread that does nothing", None, || std::thread::spawn(|| ()).join().unwrap());
    bench.case("a thread that makes its first call", None, || {
        let tp = tp.clone();
        std::thread::spawn(move || pair(&tp, Kind::Compute)).join().unwrap();
    });
}
