//! Which rows and tables a report shows, and what it remarks on.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use super::reports::run_of;
use super::tables::{cell, region_names};
use super::{at, capture_as, interval, merged, ranks, region, scripted, side_by_side};
use crate::report::{Count, collected};
use crate::{Kind, Report, TimeProfile};

const MS: u64 = 1_000_000;

fn one_process(wall: u64, work: impl Fn() + Sync) -> Report {
    let mut report = ranks(1, |_| work()).remove(0);
    report.collected.insert(collected::WALL.into(), wall.into());
    report
}

/// Fifty regions of 10 ns each.
fn trifles(start: u64) {
    (0..50)
        .for_each(|n| region(&format!("trifle {n}"), start + 10 * n, start + 10 * n + 10, || ()));
}

fn last_line(report: &Report) -> String {
    report.to_string().lines().last().unwrap().trim().to_owned()
}

#[test]
fn a_long_tree_folds_its_negligible_rows_and_can_show_them_all() {
    let report = one_process(100 * MS, || {
        region("solve", 0, 100 * MS, || {
            trifles(0);
            region("smooth", MS, 90 * MS, || region("lone", MS, MS + 10, || ()));
            region("norm", 90 * MS, 91 * MS, || ());
        })
    });
    let text = report.to_string();
    assert_eq!(region_names(&text), ["solve", "smooth", "norm", "(51 more)"]);
    assert!(text.contains(" 510 ns ") && text.contains("--min-share 0"), "{text}");
    let all = report.tables().min_share(0.0).to_string();
    assert!(region_names(&all).len() == 54 && !all.contains("folded"), "{all}");
    let found = report.tables().filter("trifle 4").to_string();
    assert_eq!(region_names(&found).len(), 1 + 11 + 1, "{found}");
}

#[test]
fn a_long_tree_shows_recursion_once_and_nested_loops_whole() {
    let mut report = one_process(100 * MS, || {
        for _ in crate::iterations("timestep", 0..1) {
            crate::iterations("sweep", 0..1).for_each(|_| region("even", 0, 50 * MS, || ()));
        }
        ["odd", "even"].into_iter().cycle().take(3000).for_each(crate::begin);
        at(100 * MS);
    });
    for is_partial in [false, true] {
        report.is_partial = is_partial;
        let text = report.to_string();
        let names = ["timestep", "iteration", "sweep", "iteration", "even", "odd", "even"];
        assert_eq!(region_names(&text), [&names[..], &["(1,022 more)"]].concat(), "{text}");
    }
    assert!(report.tables().min_share(0.0).to_string().lines().count() > 1024);
}

#[test]
fn a_function_and_its_parallel_region_of_one_name_are_no_recursion() {
    let report = one_process(1000 * MS, || {
        region("solve", 0, 900 * MS, || region("solve", 100 * MS, 900 * MS, || ()));
        trifles(900 * MS);
    });
    let text = report.to_string();
    assert_eq!(region_names(&text)[..2], ["solve", "solve"], "{text}");
    assert!(text.contains("are folded"), "{text}");
}

#[test]
fn small_rows_that_add_up_fill_a_screen() {
    let names: Vec<_> = (0..300).map(|n| n.to_string()).collect();
    let rows: Vec<_> = names.iter().zip(1..).map(|(name, n)| (&**name, f64::from(n))).collect();
    let text = run_of(&rows).to_string();
    assert_eq!(
        region_names(&text).split_last().unwrap(),
        (&"(260 more)", &rows[260..].iter().map(|row| row.0).collect::<Vec<_>>()[..])
    );
}

#[test]
fn a_serial_part_beside_many_workers_is_not_folded() {
    let report = one_process(1100 * MS, || {
        trifles(0);
        region("read mesh", MS, 100 * MS, || ());
        region("solve", 100 * MS, 1100 * MS, || {
            let caller = crate::here();
            side_by_side(16, |_| {
                at(100 * MS);
                let _task = caller.enter();
                region("work", 100 * MS, 1100 * MS, || ());
            });
        });
    });
    assert_eq!(region_names(&report.to_string()), ["read mesh", "solve", "work", "(50 more)"]);
}

#[test]
fn a_row_that_matters_on_one_rank_stays_and_names_it() {
    let job = merged(&ranks(16, |rank| {
        region("step", 0, 300 * MS, || {
            trifles(0);
            region("compute", MS, 200 * MS, || ());
            region(if rank == 9 { "write" } else { "wait" }, 200 * MS, 300 * MS, || ());
        })
    }));
    for text in [job.to_string(), job.tables().min_share(5.0).to_string()] {
        assert_eq!(cell(&text, "write", "max/mean"), "16.00 on rank 9");
    }
}

#[test]
fn a_partial_report_always_shows_where_each_thread_was() {
    scripted(|| {
        trifles(0);
        region("solve", MS, 500 * MS, || ());
        ["output", "flush"].into_iter().for_each(crate::begin);
        at(500 * MS + 10);
        let mut report = capture_as(0, 1);
        report.is_partial = true;
        let tables = || report.tables();
        for tables in
            [tables(), tables().min_share(50.0), tables().depth(1), tables().filter("solve")]
        {
            assert!(region_names(&tables.to_string()).contains(&"flush"), "{tables}");
        }
    });
}

#[test]
fn only_an_unusual_end_is_mentioned() {
    let mut report = run_of(&[("solve", 1.0)]);
    report.collected.insert(collected::ENDED.into(), "finalize".into());
    assert!(!report.to_string().contains("finalize"));
    report.collected.insert(collected::ENDED.into(), "SIGTERM".into());
    report.is_partial = true;
    assert!(report.to_string().contains("PARTIAL: the run had not finished (SIGTERM)."));
}

#[test]
fn untimed_wall_time_is_told_as_it_was_measured() {
    let solve = || region("solve", 0, 200 * MS, || ());
    let profile = || interval(&TimeProfile::new("cg"), Kind::Compute, 200 * MS, 300 * MS);
    let until = |end, work: &(dyn Fn() + Sync)| one_process(end, || [work(), at(end)][0]);
    let cases: [(&(dyn Fn() + Sync), &str); 4] = [
        (&solve, "600.00 ms (75.0%)"),
        (&profile, "700.00 ms (87.5%)"),
        (&|| [solve(), profile()][0], "500.00 ms (62.5%)"),
        (&|| side_by_side(8, |_| solve()), "600.00 ms (75.0%)"),
    ];
    for (work, amount) in cases {
        let expected = format!("{amount} of the wall time was outside every timer.");
        assert_eq!(last_line(&until(800 * MS, work)), expected);
    }
    assert!(last_line(&until(201 * MS, &solve)).starts_with('─'));
    let was_reset = until(800 * MS, &|| [crate::reset(), solve()][0]);
    assert!(last_line(&was_reset).ends_with("outside every timer, or was reset."));

    // These intervals are too short for it to be known whether the two threads' overlapped.
    let brief = |_| (0..1000).for_each(|n| region("dot", n * MS / 2, n * MS / 2 + MS / 10, || ()));
    let line = last_line(&until(800 * MS, &|| side_by_side(2, brief)));
    assert!(line.starts_with("At least 600.00 ms (75.0%)"), "{line}");
}

#[test]
fn a_jobs_untimed_time_is_that_of_its_mean_rank() {
    let job = merged(&ranks(2, |rank| {
        region("solve", 0, [100, 600][rank as usize] * MS, || ());
        at(800 * MS);
    }));
    assert_eq!(last_line(&job), "450.00 ms (56.2%) of the wall time was outside every timer.");
}

#[test]
fn what_could_not_be_an_error_is_remarked_on() {
    let mut report = run_of(&[("solve", 1.0)]);
    report.measurements.counts[Count::ClockJumps] = 2;
    report.measurements.counts[Count::InterruptedThreads] = 1;
    report.collected.insert(collected::UNMATCHED_SKIPS.into(), "sprss".into());
    for remark in
        ["jumped back 2 times", "1 thread had been stopped", "matched no region for: sprss"]
    {
        assert!(report.to_string().contains(remark), "{report}");
    }
}

#[test]
fn peak_memory_is_that_of_the_largest_process_or_absent() {
    let mut reports = super::threaded_reports();
    let repeats = merged(&[merged(&reports), merged(&reports)]);
    assert!(repeats.to_string().contains("peak memory 5.0 MiB in one process"), "{repeats}");
    reports[1].collected.remove(collected::PEAK_MEMORY);
    for order in [[0, 1, 0], [1, 0, 0]] {
        let sum = merged(&order.map(|at| reports[at].clone()));
        assert_eq!(sum.metadata(collected::PEAK_MEMORY), None);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn peak_memory_counts_what_has_been_freed() {
    drop(std::hint::black_box(vec![1u8; 64 << 20]));
    scripted(|| {
        let peak = Report::capture().collected_number(collected::PEAK_MEMORY).unwrap();
        assert!((60e6..60e9).contains(&peak), "{peak}");
    });
}

#[test]
fn modules_go_before_the_tail_does() {
    let report = one_process(1000 * MS, || {
        region("solve", 0, 1000 * MS, || {
            let name = "reacting_flow::chemistry::network::jacobian";
            (0..100).for_each(|call| region(name, call * MS, (call + 1) * MS, || ()));
        })
    });
    let text = report.to_string();
    assert_eq!(region_names(&text), ["solve", "network::jacobian"]);
    assert_eq!(text.matches(" p99 ").count(), 1, "{text}");
}

#[test]
fn a_row_away_from_its_tree_keeps_only_the_ancestors_that_tell_it_apart() {
    let report = one_process(100 * MS, || {
        side_by_side(2, |thread| {
            let length = u64::from(1 + 9 * thread) * MS;
            for (level, from) in [("level 0", 0), ("level 1", 50 * MS)] {
                let path = [level, "patch", "chemistry", "burn", "amr::chem::network::jacobian"];
                at(from);
                path.iter().for_each(|name| crate::begin(name));
                at(from + length);
                path.iter().rev().for_each(|name| crate::end(name).unwrap());
            }
        })
    });
    let tree = &report.measurements.regions;
    for (level, row) in [(0, 4), (1, 9)] {
        let label = crate::output::findings::label(tree, row);
        assert_eq!(label, format!("level {level} > … > network::jacobian"));
    }
}

#[test]
fn a_future_that_mostly_waits_is_not_called_short() {
    let mut report = one_process(10 * MS, || {
        let mut polls = 0;
        let waiting = std::future::poll_fn(|_| {
            polls += 1;
            if polls == 1 { Poll::Pending } else { Poll::Ready(()) }
        });
        let mut fetch = pin!(crate::future("fetch", waiting));
        for now in [0, 10 * MS] {
            at(now);
            let _ = fetch.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        }
    });
    report.collected.insert(collected::TIMER_COST.into(), 25.into());
    assert_eq!(report.region(&["fetch"]).unwrap().count(), 1);
    assert!(!report.to_string().contains('~'), "{report}");
}

#[test]
fn the_list_keeps_the_turns_of_different_loops_apart() {
    let report = one_process(100 * MS, || {
        at(0);
        crate::iterations("relax", 1..=3).for_each(|turn| at(turn * 10 * MS));
        crate::iterations("write", 1..=2).for_each(|turn| at(30 * MS + turn * 35 * MS));
    });
    assert!(!report.to_string().contains("by name"), "{report}");
    let text = report.tables().show_all().to_string();
    for line in ["write > iteration   70.00 ms", "relax > iteration   30.00 ms"] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn the_list_by_name_appears_for_a_name_that_recurs_or_a_tree_that_is_not_whole() {
    let report = |second: &'static str| {
        one_process(100 * MS, || {
            region("predict", 0, 40 * MS, || region("halo", 0, 10 * MS, || ()));
            region("correct", 40 * MS, 100 * MS, || region(second, 40 * MS, 60 * MS, || ()));
        })
    };
    let listed = |tables: crate::Tables<'_>| {
        let text = tables.to_string();
        text.split_once("by name").map(|(_, list)| region_names(list).join(", "))
    };
    assert_eq!(listed(report("flux").tables()), None);
    assert_eq!(listed(report("halo").tables()).unwrap(), "halo, (2 more)");
    assert_eq!(listed(report("flux").tables().depth(1)).unwrap(), "correct, predict, flux, halo");
}

#[test]
fn a_flat_solver_is_folded_and_lists_no_negligible_name() {
    let report = one_process(100 * MS, || {
        for n in 0..15 {
            let (from, to) = if n < 2 { (n * 45 * MS, 45 * MS) } else { (90 * MS + n * 100, 100) };
            region(&format!("kernel {n}"), from, from + to, || {
                region("barrier", from, from + 10, || ())
            });
        }
    });
    let text = report.to_string();
    assert_eq!(region_names(&text), ["kernel 0", "kernel 1", "(28 more)"]);
    for text in [text, report.tables().min_share(0.0).to_string()] {
        assert!(!text.contains("by name"), "{text}");
    }
}

#[test]
fn the_list_by_name_has_the_mean_of_finished_calls_while_an_outer_one_is_open() {
    let report = one_process(50 * MS, || {
        region("solve", 0, 10 * MS, || ());
        crate::begin("solve");
        (1..5).for_each(|call| region("solve", call * 10 * MS, (call + 1) * 10 * MS, || ()));
    });
    let text = report.to_string();
    let (_, list) = text.split_once("by name").unwrap();
    assert_eq!(["calls", "mean"].map(|column| cell(list, "solve", column)), ["5", "10.00 ms"]);
}

#[test]
fn global_timers_appear_if_profiles_nest_or_everything_is_asked_for() {
    let report = |is_nested: bool| {
        one_process(100 * MS, || {
            let outer = TimeProfile::new("outer");
            interval(&outer, Kind::Init, 0, 50 * MS);
            let _around = is_nested.then(|| outer.scope(Kind::Compute));
            interval(&TimeProfile::new("inner"), Kind::Io, 50 * MS, 100 * MS);
        })
    };
    let texts = [
        report(false).to_string(),
        report(true).to_string(),
        report(false).tables().show_all().to_string(),
    ];
    assert_eq!(texts.map(|text| text.contains("Global timers")), [false, true, true]);
}
