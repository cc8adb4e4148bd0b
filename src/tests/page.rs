//! What the page says. `tests/page.rs` opens it in a browser.

use super::parallel_tables::known_job;
use super::{job_reports, merged, ranks, region, threaded_reports, varied_report};
use crate::sys::clock::scripted::at;
use crate::{Diff, Format, Report, Study};

fn page(report: &Report) -> String {
    let mut page = Vec::new();
    report.write_to(Format::Html, &mut page).unwrap();
    String::from_utf8(page).unwrap()
}

#[track_caller]
fn assert_in_order(page: &str, parts: &[&str]) {
    let body = page.split_once("<body>").unwrap().1;
    parts.iter().fold(body, |rest, part| match rest.split_once(part) {
        Some((_, rest)) => rest,
        None => panic!("no {part} in {rest}"),
    });
}

/// In quarters of a pixel, from the top left.
fn first_outline(page: &str) -> Vec<(u32, u32)> {
    let points = page.split_once("<polygon").unwrap().1.split_once("points=\"").unwrap().1;
    let points = points.split_once('"').unwrap().0.split_whitespace();
    let points = points.map(|point| point.split_once(',').unwrap());
    points.map(|(x, y)| (x.parse().unwrap(), y.parse().unwrap())).collect()
}

#[test]
fn a_page_opens_on_the_summary_and_where_the_wall_time_went() {
    let job = known_job();
    let findings = job.findings();
    let findings =
        findings.iter().map(|finding| maud::html! { li { (finding.text()) } }.into_string());
    let pictures = [
        "Where the wall time went",
        "<h4>Work</h4><p class=\"figure\">61.1% <small>550.00 ms",
        "<span>parallel</span>50.0%</li><li><span>serial</span>11.1%",
        "<h4>Waiting</h4><p class=\"figure\">22.2%",
        "<span>MPI_Allreduce</span>22.2%",
        "<h4>Idle threads</h4><p class=\"figure\">16.7%",
        "<span>stencil</span>16.7%",
        "--mean:55.6%",
        "--mean:100.0%",
        "The slowest: <b>rank 1</b> (900.00 ms).",
        "<h2>Call tree",
        "(serial or idle)",
    ];
    let findings: Vec<_> = findings.collect();
    let efficiency = ["Efficiency 56%: load balance 78% × communication 100% × threads 71%"];
    let parts = efficiency.into_iter().chain(findings.iter().map(String::as_str)).chain(pictures);
    assert_in_order(&page(&job), &parts.collect::<Vec<_>>());
}

#[test]
fn a_page_leads_with_the_workers_row_and_not_with_their_callers_wait() {
    assert_in_order(
        &page(&merged(&threaded_reports())),
        &[
            "<h4>Work or waiting</h4>",
            "<ul><li><span>patch</span>48.5%",
            "<h4>Idle threads</h4>",
            "<span>smooth</span>24.2%",
            "Turns of timestep",
            "Turn 70 took 306.33 ms. That is off the scale.",
            "480 calls, the longest 7.97 ms",
        ],
    );
}

#[test]
fn the_slow_ones_of_10_000_ranks_are_named_in_any_order_of_merging() {
    const MS: u64 = 1_000_000;
    let [usual, slow, slowest] = [100, 150, 200].map(|busy| {
        ranks(1, |_| {
            region("work", 0, busy * MS, || ());
            crate::wait!("barrier");
            at(200 * MS);
        })
        .remove(0)
    });
    let of_rank = |rank| {
        let report = match rank {
            4711 => &slowest,
            9999 => &slow,
            _ => &usual,
        };
        let mut report = Report { rank, ..report.clone() }.sealed();
        report.collected.insert("ranks".into(), 10_000.into());
        report
    };
    let mut reports: Vec<_> = (0..10_000).map(of_rank).collect();
    let job = merged(&reports);
    fastrand::Rng::with_seed(1).shuffle(&mut reports);
    let shuffled = merged(&reports.chunks(7).map(merged).collect::<Vec<_>>());
    assert_eq!(job.measurements.activity, shuffled.measurements.activity);
    assert_eq!(job.measurements.activity.as_ref().unwrap().ranks.0.len(), 40);
    let named = "The slowest: <b>rank 4711</b> (200.00 ms), <b>rank 9999</b> (150.00 ms).";
    assert_in_order(
        &page(&job),
        &["--mean:50.2%;--most:100.0%", "rank 9999</span>", named, "256 ranks"],
    );
}

#[test]
fn a_page_has_the_profiles_and_the_warning_of_a_partial_run() {
    assert_in_order(&page(&merged(&job_reports())), &["<h3>heat", "1.60 on rank 2"]);
    let partial = Report { is_partial: true, ..varied_report() };
    assert_in_order(&page(&partial), &["cube-64", "PARTIAL", "lower level"]);
}

#[test]
fn a_program_without_regions_has_its_kinds_in_the_picture() {
    let report = ranks(1, |_| {
        super::interval(&crate::TimeProfile::new("cg"), crate::Kind::Compute, 0, 3_000_000);
        at(4_000_000);
    });
    assert_in_order(
        &page(&report[0]),
        &["<span>compute</span>75.0%", "Outside these timers", "25.0%"],
    );
}

#[test]
fn many_steps_on_many_ranks_make_a_small_page() {
    let rank = ranks(1, |_| {
        crate::iterations("timestep", 0..100_000u64).for_each(|step| at((step + 1) * 1000));
    });
    let mut job = merged(&vec![rank[0].clone(); 1000]);
    job.collected.insert("ranks".into(), 1000.into());
    let page = page(&job);
    assert_in_order(
        &page,
        &["1,000 ranks", "turn 0\n</text>", "100,000\n</text>", "the mean of 512 turns"],
    );
    assert!(page.len() < 50_000, "{} bytes", page.len());
}

#[test]
fn timers_of_no_length_and_sizes_far_apart_are_drawn() {
    let mut study = Study::default();
    for (size, time) in [(1e-300, 0), (1.0, 7), (1e300, u64::MAX >> 8)] {
        let mut report = ranks(1, |_| {
            crate::iterations("idle", 0..9).for_each(drop);
            region("work", 0, time, || ());
        })
        .remove(0);
        assert_in_order(&page(&report), &["Turns of idle", "<polygon", "9 calls", "<polygon"]);
        report.metadata.insert("size".into(), size.into());
        study.add(size, report).unwrap();
    }
    assert_in_order(&study.by("size").unwrap().to_html(), &["Time, by size", "<circle"]);
}

#[test]
fn calls_of_a_few_nanoseconds_have_a_bar_that_can_be_seen() {
    for nanos in [0, 1, 5] {
        let calls = |_| (0..9).for_each(|at| region("tiny", 10 * at, 10 * at + nanos, || ()));
        let outline = first_outline(&page(&ranks(1, calls)[0]));
        assert!(outline[3].0 > outline[0].0 + 50, "{nanos} ns: {outline:?}");
    }
}

#[test]
fn a_comparison_opens_on_its_verdict() {
    let [old, new] = [100, 180].map(|ms| ranks(1, |_| region("solve", 0, ms * 1_000_000, || ())));
    let page = Diff::new(&old[0], &new[0]).fail_above(10.0).to_html();
    assert_in_order(&page, &["Failed: ", "--part:55.6\">old 100.00 ms", "new 180.00 ms", "+80.0%"]);
    let same = Diff::new(&old[0], &old[0]).to_html();
    assert_in_order(&same, &["verdict same\">Same: ", "Left out, as no cause"]);
}

#[test]
fn what_qualifies_a_verdict_stands_beside_it() {
    let [old, new] = [100, 180].map(|time| ranks(1, |_| region("solve", 0, time << 20, || ())));
    let old = Report { is_partial: true, ..old[0].clone() };
    let diff = Diff::new(&old, &new[0]).fail_above(10.0).to_html();
    assert_in_order(&diff, &["cannot be judged: the old run had not finished", "<h2>"]);

    let mut study = Study::default();
    for size in [2, 4] {
        let mut report = ranks(1, |_| region("solve", 0, 1000, || ())).remove(0);
        report.collected.insert("ranks".into(), size.into());
        report.metadata.insert("nodes".into(), size.into());
        study.add(size, report).unwrap();
    }
    assert_in_order(&study.by("nodes").unwrap().to_html(), &["not all ranks are here", "<h2>"]);
}

#[test]
fn a_distribution_has_a_p99_only_where_the_tables_have_one() {
    for (calls, has_p99) in [(99, false), (100, true)] {
        let calls = |_| (0..calls).for_each(|at| region("dot", 100 * at, 100 * at + 50, || ()));
        assert_eq!(page(&ranks(1, calls)[0]).contains("<span>p99 50 ns"), has_p99);
    }
}

#[test]
fn one_slow_call_among_many_can_be_seen() {
    let report = ranks(1, |_| {
        (0..100_000).for_each(|at| region("dot", 100 * at, 100 * at + 50, || ()));
        region("dot", 10_000_000, 20_000_000, || ());
    });
    let outline = first_outline(&page(&report[0]));
    let [.., (_, top), (_, foot)] = outline[..] else { panic!("{outline:?}") };
    assert!(foot >= top + 8, "{outline:?}");
}

#[test]
fn right_to_left_metadata_does_not_swap_its_key_and_value() {
    let mut report = Report::default();
    report.metadata.insert("רשת".into(), 64.into());
    assert_in_order(&page(&report), &[r#"<bdi>רשת</bdi> <b dir="auto">64</b>"#]);
}
