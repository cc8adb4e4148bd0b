//! What the page says. `tests/page.rs` opens it in a browser.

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
fn a_page_opens_on_the_findings_of_the_tables() {
    assert_in_order(
        &page(&merged(&threaded_reports())),
        &[
            "Where the time goes",
            "patch<br><b>49.2%</b> <small>958.00 ms",
            "Rank 1 spends 149.50 ms more in write than the mean rank (7.7% of TOTAL).",
            "Thread 2 of rank 0 spends 239.00 ms more in patch",
            "In timestep, turn 70 took 306.33 ms, 41 times the usual 7.47 ms.",
            "+70% from the first tenth to the last",
            "<h2>Call tree",
            "Turns of timestep",
            "That is off the scale.",
            "480 calls, the longest 7.97 ms",
            "Self time of a rank",
            "<td>120.00 ms</td><td>269.50 ms</td><td>419.00 ms</td><td>1.55</td>",
            "Self time of a thread",
            "--min:33.4%;--mean:66.7%;--max:100.0%",
        ],
    );
}

#[test]
fn a_page_has_the_profiles_their_imbalance_and_the_warning_of_a_partial_run() {
    let job = page(&merged(&job_reports()));
    assert_in_order(
        &job,
        &["heat, by self time", "<h3>heat", "rank 2 spends 300.00 ms more in compute"],
    );
    let partial = Report { is_partial: true, ..varied_report() };
    assert_in_order(&page(&partial), &["cube-64", "PARTIAL", "lower level", "<h3>Global timers"]);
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
    assert_in_order(&same, &["verdict same\">Same: ", "Left out as the same"]);
}

#[test]
fn what_qualifies_a_verdict_stands_beside_it() {
    let [old, new] = [100, 180].map(|time| ranks(1, |_| region("solve", 0, time << 20, || ())));
    let old = Report { is_partial: true, ..old[0].clone() };
    let diff = Diff::new(&old, &new[0]).fail_above(10.0).to_html();
    assert_in_order(&diff, &["Failed: ", "fewer than 3 runs", "old report is PARTIAL", "<h2>"]);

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
fn a_region_has_one_colour_in_the_shares_and_the_steps() {
    let report = ranks(1, |_| {
        region("setup", 0, 9000, || ());
        for turn in crate::iterations("timestep", 0..4) {
            let start = 9000 + 1000 * turn;
            region("solve", start, start + 1000, || region("dot", start, start + 700, || ()));
        }
    });
    let solve = r#"ink-02"></i><span>solve"#;
    assert_in_order(&page(&report[0]), &["Where the time goes", solve, "Turns of timestep", solve]);
}

#[test]
fn right_to_left_metadata_does_not_swap_its_key_and_value() {
    let mut report = Report::default();
    report.metadata.insert("רשת".into(), 64.into());
    assert_in_order(&page(&report), &[r#"<bdi>רשת</bdi> <b dir="auto">64</b>"#]);
}
