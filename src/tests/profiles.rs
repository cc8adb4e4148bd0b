use std::panic::catch_unwind;
use std::time::Duration;

use strum::{EnumCount, IntoEnumIterator};

use super::{at, interval, on_thread, scripted, sums};
use crate::Kind::{self, Comms, Compute, Gather, Init, Io, Total};
use crate::account::{Accumulator, Intervals};
use crate::report::Count;
use crate::report::MAX_OPEN;
use crate::sys::clock::scripted::{calibrations, set_megahertz};
use crate::{Error, Kinds, Report, TimeProfile, Timer};

crate::kinds! {
    /// Attributes pass through.
    #[derive(Default, PartialOrd)]
    enum Phase {
        #[default]
        Assemble,
        /// Not in this build.
        #[cfg(any())]
        Missing,
        H2D,
        Level2Solve,
        IOWait,
    } lower_level { Quadrature }
}

#[test]
fn two_profiles_in_one_kind_make_one_global_interval() {
    scripted(|| {
        let (p, q) = (TimeProfile::new("p"), TimeProfile::new("q"));
        p.start(Compute).unwrap();
        interval(&q, Compute, 2, 5);
        at(10);
        p.stop(Compute).unwrap();
        assert_eq!(sums(TimeProfile::global_stats(Compute)), (1, 10, 10));
        assert_eq!(sums(TimeProfile::global_stats(Total)), (1, 10, 0));
        assert_eq!((sums(p.stats(Compute)), sums(q.stats(Compute))), ((1, 10, 10), (1, 3, 3)));
    });
}

#[test]
fn a_nested_kind_takes_its_time_from_the_outer_one() {
    scripted(|| {
        let tp = TimeProfile::new("p");
        tp.start(Init).unwrap();
        interval(&tp, Compute, 2, 8);
        at(10);
        tp.stop(Init).unwrap();
        assert_eq!(
            [Init, Compute, Total].map(|kind| sums(tp.stats(kind))),
            [(1, 10, 4), (1, 6, 6), (1, 10, 0)]
        );
    });
}

#[test]
fn overlapping_kinds_add_up() {
    scripted(|| {
        let tp = TimeProfile::new("p");
        tp.start(Compute).unwrap();
        at(4);
        tp.start(Comms).unwrap();
        at(6);
        tp.stop(Compute).unwrap();
        at(10);
        tp.stop(Comms).unwrap();
        assert_eq!(
            [Compute, Comms, Total].map(|kind| sums(tp.stats(kind))),
            [(1, 6, 4), (1, 6, 6), (1, 10, 0)]
        );
    });
}

#[test]
fn a_scope_that_reenters_its_kind_counts_once() {
    fn descend(tp: &TimeProfile, level: u64) {
        at(level);
        let _scope = tp.scope(Compute);
        if level < 4 {
            descend(tp, level + 1);
        }
        at(10 - level);
    }
    scripted(|| {
        let tp = TimeProfile::new("p");
        descend(&tp, 0);
        assert_eq!(sums(tp.stats(Compute)), (1, 10, 10));
    });
}

#[test]
fn a_scope_stops_on_an_early_return_and_on_a_panic() {
    scripted(|| {
        let tp = TimeProfile::new("p");
        let returns_early = || {
            let _scope = tp.scope(Compute);
            at(3);
            tp.stop(Io)?;
            at(100);
            Ok::<(), Error>(())
        };
        assert!(returns_early().is_err());
        let panics = || {
            let _scope = tp.scope(Compute);
            at(7);
            std::panic::resume_unwind(Box::new(()))
        };
        assert!(catch_unwind(panics).is_err());
        at(50);
        assert!(!tp.is_running(Compute));
        assert_eq!(sums(tp.stats(Compute)), (2, 7, 7));
    });
}

#[test]
fn a_report_holds_an_open_interval_and_leaves_it_running() {
    scripted(|| {
        let tp = TimeProfile::new("p");
        tp.start(Compute).unwrap();
        at(5);
        let open = Report::capture().profile("p", "compute").unwrap();
        assert_eq!(
            (sums(open), open.is_running(), open.mean(), open.max()),
            ((0, 5, 5), true, None, None)
        );
        at(8);
        tp.stop(Compute).unwrap();
        let done = Report::capture().profile("p", Compute).unwrap();
        assert_eq!((sums(done), done.is_running()), ((1, 8, 8), false));
    });
}

#[test]
fn a_guard_that_a_reset_cut_is_time_but_no_call() {
    scripted(|| {
        let tp = TimeProfile::new("p");
        drop(TimeProfile::new("warm-up").scope(Io));
        let scope = tp.scope(Compute);
        at(5);
        crate::reset();
        at(8);
        drop(scope);
        assert_eq!(sums(tp.stats(Compute)), (0, 3, 3));
        assert_eq!(Report::capture().profile("warm-up", Io), None);
    });
}

#[test]
fn sums_stay_exact_past_four_billion_calls_and_thirty_days() {
    const THIRTY_DAYS: u64 = 30 * 24 * 3600 * 1_000_000_000;
    scripted(|| {
        let mut intervals = Accumulator::of_equal_intervals(u32::MAX, 1 << 20);
        intervals.make_room(true);
        intervals.start(THIRTY_DAYS);
        intervals
            .stop(&crate::account::Edge::unheard(
                THIRTY_DAYS + 1,
                &crate::sys::clock::tick_length(),
            ))
            .unwrap();
        assert_eq!(sums(Intervals::of(&intervals).into_row(None).0).0, 1 << 32);
        assert_eq!(
            sums(Intervals::of(&intervals).into_row(None).0).1,
            (u128::from(u32::MAX) << 20) + 1
        );

        let tp = TimeProfile::new("p");
        interval(&tp, Compute, 0, THIRTY_DAYS);
        interval(&tp, Compute, THIRTY_DAYS, 2 * THIRTY_DAYS + 2);
        assert_eq!(tp.stats(Compute).stddev(), Some(Duration::from_nanos(1)));
        (0..3).for_each(|_| tp.add_flops(Compute, u64::MAX));
        assert_eq!(tp.stats(Compute).flops(), 3 * u128::from(u64::MAX));
    });
}

#[test]
fn a_clock_that_goes_back_gives_an_interval_of_zero() {
    scripted(|| {
        let (tp, mut timer) = (TimeProfile::new("p"), Timer::new());
        at(1000);
        tp.start(Compute).unwrap();
        timer.start().unwrap();
        at(900);
        assert_eq!((sums(tp.stats(Compute)), timer.peek()), ((0, 0, 0), Duration::ZERO));
        tp.stop(Compute).unwrap();
        timer.stop().unwrap();
        assert_eq!((sums(tp.stats(Compute)), sums(timer.stats())), ((1, 0, 0), (1, 0, 0)));
    });
}

#[test]
fn the_clock_is_calibrated_once() {
    scripted(|| {
        (0..1000).for_each(|number| drop(TimeProfile::new(format!("p{number}")).scope(Compute)));
        on_thread(|| Timer::new().start().unwrap());
        assert_eq!(calibrations(), 1);
    });
}

#[test]
fn rounding_ticks_to_nanoseconds_keeps_sums_and_deviations() {
    scripted(|| {
        set_megahertz(2_596);
        let tp = TimeProfile::new("p");
        let total = tp.scope(Total);
        interval(&tp, Init, 1, 8);
        interval(&tp, Io, 8, 15);
        interval(&tp, Compute, 16, 2_596_000_017);
        interval(&tp, Compute, 2_596_000_020, 5_192_005_213);
        drop(total);
        let self_times: Duration = Kind::iter().map(|kind| tp.stats(kind).self_time()).sum();
        assert_eq!(self_times, tp.stats(Total).total());
        assert!(tp.stats(Compute).stddev().unwrap().as_nanos().abs_diff(1000) <= 1);
    });
}

#[test]
fn each_misuse_names_its_cause_and_changes_nothing() {
    scripted(|| {
        let tp = TimeProfile::new("cg");
        tp.start(Total).unwrap();
        let (_, first_line) = (tp.start(Compute), line!());
        let _scope = tp.scope(Comms);
        at(5);
        let before = Report::capture().measurements;

        let (double_start, line) = (tp.start(Compute).unwrap_err(), line!());
        let Error::AlreadyRunning { at: here, started_at, .. } = double_start else {
            panic!("{double_start}")
        };
        assert_eq!((here.file(), here.line(), started_at.line()), (file!(), line, first_line));
        assert_eq!(format!("{double_start:?}"), double_start.to_string());
        let refused = [
            (Err(double_start), "cannot start compute of profile \"cg\": it was started at"),
            (tp.start(Comms), "cannot start comms"),
            (tp.start(Total), "cannot start total"),
            (tp.stop(Io), "cannot stop io of profile \"cg\": `start` did not start it"),
            (tp.stop(Comms), "cannot stop comms of profile \"cg\": `start` did not"),
            (tp.stop(Total), "cannot stop total of profile \"cg\": comms still runs"),
            (tp.switch(Io, Init), "cannot stop io"),
            (tp.switch(Io, Comms), "cannot stop io"),
            (tp.switch(Compute, Comms), "cannot start comms"),
            (tp.switch(Total, Io), "cannot stop total"),
            (tp.reset(), "cannot reset profile \"cg\": comms still runs"),
            (on_thread(|| tp.reset()), "cannot reset profile \"cg\": comms still runs"),
            (
                on_thread(|| tp.stop(Compute)),
                "cannot stop compute of profile \"cg\": it was started on another thread",
            ),
        ];
        for (result, expected) in refused {
            let message = result.unwrap_err().to_string();
            assert!(message.starts_with(file!()) && message.contains(expected), "{message}");
        }
        assert_eq!(Report::capture().measurements, before);
    });
}

#[test]
fn the_ambient_scope_charges_the_latest_open_profile_of_its_enum() {
    scripted(|| {
        let (outer, inner) = (TimeProfile::new("outer"), TimeProfile::local("inner"));
        let fem = TimeProfile::<Phase>::with_kinds("fem");
        let use_ambient = || drop((crate::scope(Comms), crate::scope(Phase::Assemble)));
        use_ambient();
        let _outer = outer.scope(Total);
        use_ambient();
        let (inner_scope, _fem) = (inner.scope(Gather), fem.scope(Phase::H2D));
        use_ambient();
        drop(inner_scope);
        use_ambient();
        let report = Report::capture();
        let count = |name, kind| report.profile(name, kind).map(|stats| stats.count());
        assert_eq!(
            ["default", "outer", "inner"].map(|name| count(name, "comms")),
            [Some(1), Some(2), Some(1)]
        );
        assert_eq!(["default", "fem"].map(|name| count(name, "assemble")), [Some(2), Some(2)]);
    });
}

#[test]
fn enums_share_the_global_timer_of_a_label() {
    scripted(|| {
        let (tp, fem) = (TimeProfile::new("p"), TimeProfile::<Phase>::with_kinds("fem"));
        let copy = fem.scope(Phase::H2D);
        interval(&tp, Kind::H2D, 1, 2);
        interval(&TimeProfile::local("local"), Io, 2, 3);
        let lower = fem.scope(Phase::Quadrature);
        at(6);
        drop((lower, copy));
        assert_eq!(sums(TimeProfile::global_stats(Kind::H2D)), (1, 6, 6));
        assert_eq!(TimeProfile::global_stats(Phase::H2D), TimeProfile::global_stats(Kind::H2D));
        assert_eq!(
            (
                sums(TimeProfile::global_stats(Io)),
                sums(TimeProfile::global_stats(Phase::Quadrature))
            ),
            Default::default()
        );
    });
}

#[test]
fn labels_are_snake_case_and_parse_back() {
    let phases = [
        Phase::default(),
        Phase::H2D,
        Phase::Level2Solve,
        Phase::IOWait,
        Phase::Quadrature,
        Phase::Total,
    ];
    assert_eq!(
        phases.map(|phase| phase.to_string()),
        ["assemble", "h2d", "level2_solve", "io_wait", "quadrature", "total"]
    );
    let kinds = [Kind::H2D, Kind::HostCompute, Kind::MemcpyD2HAsync, Kind::Memcpy2DD2HAsync];
    assert_eq!(
        kinds.map(Kind::label),
        ["h2d", "host_compute", "memcpy_d2h_async", "memcpy_2d_d2h_async"]
    );
    assert_eq!(Kind::COUNT, 38);
    for kind in Kind::iter() {
        assert_eq!((kind.label().parse(), kind.to_string()), (Ok(kind), kind.label().to_owned()));
    }
}

#[test]
fn dropping_a_profile_stops_its_starts_but_not_its_guards() {
    scripted(|| {
        let tp = TimeProfile::new("p");
        let (clone, guard) = (tp.clone(), tp.scope(Io));
        tp.start(Compute).unwrap();
        drop(tp);
        at(4);
        drop(clone);
        // It would take the dropped one's place, if that were free.
        interval(&TimeProfile::new("next"), Init, 5, 6);
        at(9);
        drop(guard);
        at(20);
        let report = Report::capture();
        assert_eq!(
            [Compute, Io, Total].map(|kind| sums(report.profile("p", kind))),
            [(1, 4, 4), (1, 9, 5), (1, 9, 0)]
        );
        assert_eq!(report.profile("next", Io), None);
    });
}

#[test]
fn past_the_limit_of_open_timers_a_start_fails_and_a_scope_is_counted() {
    scripted(|| {
        let tp = TimeProfile::new("p");
        let mut guards: Vec<_> = (0..10 * MAX_OPEN).map(|_| tp.scope(Compute)).collect();
        assert!(matches!(tp.start(Io), Err(Error::TooManyOpen { limit: MAX_OPEN, .. })));
        at(10);
        while guards.pop().is_some() {}
        interval(&tp, Io, 10, 12);
        let report = Report::capture();
        assert_eq!(
            (sums(report.profile("p", Compute)), sums(report.profile("p", Io))),
            ((1, 10, 10), (1, 2, 2))
        );
        assert_eq!(report.counts()[Count::UntimedScopes], 9 * MAX_OPEN as u64);
        assert!(report.to_string().contains("147,456 scopes went untimed"));
    });
}

#[test]
fn a_timer_works_alone() {
    scripted(|| {
        let mut timer = Timer::new();
        assert!(matches!(timer.stop(), Err(Error::TimerNotRunning { .. })));
        for (from, to) in [(0, 2), (10, 16)] {
            at(from);
            timer.start().unwrap();
            at(to);
            assert_eq!(
                (timer.is_running(), timer.peek().as_nanos()),
                (true, u128::from(to - from))
            );
            assert!(matches!(
                (timer.start(), timer.reset()),
                (Err(Error::TimerRunning { .. }), Err(Error::TimerRunning { .. }))
            ));
            timer.stop().unwrap();
        }
        let stats = timer.stats();
        assert_eq!(
            [stats.min(), stats.mean(), stats.max(), stats.stddev()],
            [2, 4, 6, 2].map(|nanos| Some(Duration::from_nanos(nanos)))
        );
        assert_eq!((timer.last().as_nanos(), timer.peek()), (6, Duration::ZERO));
        timer.reset().unwrap();
        assert_eq!((timer.stats(), timer.last()), Default::default());
        assert!(Report::capture().measurements.profiles.rows().is_empty());
    });
}

#[test]
fn after_the_clock_jumps_back_only_the_open_intervals_suffer() {
    const MINUTE: u64 = 60_000_000_000;
    scripted(|| {
        let (tp, mut timer) = (TimeProfile::new("p"), Timer::new());
        at(20 * MINUTE);
        tp.start(Init).unwrap();
        timer.start().unwrap();
        interval(&tp, Compute, 20 * MINUTE + 5, 20 * MINUTE + 7);
        timer.stop().unwrap();
        at(10 * MINUTE);
        assert_eq!(Report::capture().counts()[Count::ClockJumps], 1);
        interval(&tp, Compute, 10 * MINUTE, 10 * MINUTE + 3);
        timer.start().unwrap();
        interval(&tp, Compute, 10 * MINUTE + 4, 10 * MINUTE + 8);
        timer.stop().unwrap();
        at(10 * MINUTE + 9);
        let report = Report::capture();
        assert_eq!(
            [Init, Compute].map(|kind| sums(report.profile("p", kind))),
            [(0, 16, 7), (3, 9, 9)]
        );
        assert_eq!((timer.last().as_nanos(), report.counts()[Count::ClockJumps]), (5, 1));
        assert!(report.to_string().contains("jumped back"), "{report}");
    });
}

#[test]
fn kinds_that_recurse_thousands_deep_count_once() {
    scripted(|| {
        let tp = TimeProfile::new("p");
        for round in 0..3 {
            at(10 * round);
            let mut guards: Vec<_> =
                (0..5000).map(|level| tp.scope([Compute, Gather][level % 2])).collect();
            at(10 * round + 4);
            while guards.pop().is_some() {}
        }
        assert_eq!([Compute, Gather].map(|kind| sums(tp.stats(kind))), [(3, 12, 0), (3, 12, 12)]);
    });
}

#[test]
fn a_profile_lists_the_kinds_that_have_run() {
    scripted(|| {
        let tp = TimeProfile::new("p");
        assert_eq!(tp.kinds().count(), 0);
        interval(&tp, crate::Kind::Io, 0, 5);
        interval(&tp, Compute, 5, 7);
        let listed: Vec<_> = tp.kinds().map(|(label, it)| (label, it.total().as_nanos())).collect();
        assert_eq!(listed, [("total", 7), ("compute", 2), ("io", 5)]);
    });
}
