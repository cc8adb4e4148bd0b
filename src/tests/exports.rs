//! The formats that only other programs read.

use serde_json::{Value, json};
use strum::{IntoEnumIterator, VariantNames};

use super::formats::text;
use super::reports::run_of;
use super::{assert_snapshot, interval, ranks, varied_report};
use crate::report::collected;
use crate::{Format, Kind, Report, TimeProfile};

#[test]
fn every_format_tells_how_a_partial_run_ended() {
    let mut report = varied_report();
    report.collected.insert(collected::ENDED.into(), "SIGTERM".into());
    report.is_partial = true;
    for format in Format::VARIANTS {
        assert!(text(&report, format.parse().unwrap()).contains("SIGTERM"), "{format}");
    }
    assert!(text(&report, Format::Csv).lines().skip(1).all(|line| line.contains(",true,SIGTERM,")));
}

#[test]
fn hatchet_keeps_metadata_beside_a_field_of_its_name() {
    let mut report = run_of(&[("solve", 1.0)]);
    let keys = ["rank", "partial", "processes", "executable", "nodes"];
    report.metadata.extend(keys.map(|key| (key.into(), format!("my {key}").into())));
    let file: Value = serde_json::from_str(&text(&report, Format::Hatchet)).unwrap();
    let own = [
        json!(0),
        json!(false),
        json!(1),
        json!("demo"),
        json!([{"label": "solve", "column": "path"}]),
    ];
    for (key, own) in keys.into_iter().zip(own) {
        assert_eq!(file[key], own);
        assert_eq!(file[format!("metadata.{key}")], format!("my {key}"));
    }
}

#[test]
fn qudas_log_has_every_kind_under_its_name_and_in_its_order() {
    let report = ranks(1, |_| {
        let tp = TimeProfile::local("all");
        let kinds = Kind::iter().filter(|&kind| kind != Kind::Total);
        kinds.zip(0..).for_each(|(kind, n)| interval(&tp, kind, n, n + 1));
    });
    let log = text(&report[0], Format::Quda);
    let labels: Vec<_> =
        log.lines().filter(|line| line.contains("calls")).map(|line| line[..25].trim()).collect();
    assert_eq!(
        labels[..7],
        ["download", "upload", "init", "preamble", "compute", "training", "comms"]
    );
    assert!(labels.len() == Kind::iter().count() - 1 && !log.contains('_'), "{log}");
}

#[test]
fn qudas_log_has_no_row_without_calls_and_no_sums_without_rows() {
    let report = ranks(1, |_| {
        let tp = TimeProfile::local("bare");
        tp.add_flops(Kind::Compute, 5);
        interval(&tp, Kind::Total, 0, 2_000_000_000);
    });
    assert_eq!(text(&report[0], Format::Quda).trim(), "bare Total time =     2.000 secs");
}

#[test]
fn qudas_log_has_the_time_of_an_interval_that_a_reset_cut() {
    let report = ranks(1, |_| {
        let tp = TimeProfile::local("cut");
        let _compute = tp.scope(Kind::Compute);
        crate::reset();
        super::at(2_000_000_000);
    });
    let log = text(&report[0], Format::Quda);
    assert!(
        log.contains("compute     =     2.000 secs (100.000%),\t with        0 calls"),
        "{log}"
    );
}

#[test]
fn exports_match_their_snapshots() {
    assert_snapshot("report.csv", &text(&varied_report(), Format::Csv));
    assert_snapshot("quda.txt", &text(&varied_report(), Format::Quda));
}

#[test]
fn no_name_becomes_a_formula_in_csv() {
    let names = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "a;=1", "plain-name, \"quoted\""];
    let csv = text(&run_of(&names.map(|name| (name, 1.0))), Format::Csv);
    let records = csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap);
    let found: Vec<_> = records.map(|record| record[4].to_owned()).collect();
    assert_eq!(found, ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "' =1", "\t'=1", "a;'=1", names[7]]);
}

#[cfg(feature = "flamegraph")]
#[test]
fn a_flame_graph_keeps_each_name_as_one_frame_of_text() {
    let names = ["level 1", "a;b", "<script>&\"", "# comment", "kernel_[k]", "line\nbreak"];
    let svg =
        text(&run_of(&names.map(|name| (name, 1.0))), Format::Flamegraph).replace('\u{2060}', "");
    for title in [
        "level 1",
        "a\u{37E}b",
        "&lt;script&gt;&amp;&quot;",
        "# comment",
        "kernel_[k]",
        "line\\nbreak",
    ] {
        assert!(svg.contains(&format!("<title>{title} (1,000,000 ns, 16.67%)</title>")), "{title}");
    }
    assert!(text(&Report::default(), Format::Flamegraph).contains("</svg>"));
}

#[test]
fn the_csv_of_an_empty_report_has_its_header() {
    let mut text = Vec::new();
    Report::default().write_to(Format::Csv, &mut text).unwrap();
    let header = include_str!("snapshots/report.csv").split_inclusive('\n').next();
    assert_eq!(str::from_utf8(&text).ok(), header);
}

#[test]
fn hatchet_does_not_take_a_waiting_caller_for_an_imbalance() {
    let report = ranks(1, |_| {
        super::region("smooth", 0, 1000, || {
            let place = crate::here();
            super::side_by_side(2, |_| {
                let _task = place.enter();
                super::region("patch", 0, 100, || ());
            });
        })
    });
    let file: Value = serde_json::from_str(&text(&report[0], Format::Hatchet)).unwrap();
    assert_eq!(file["columns"][10], "thread imbalance");
    assert_eq!([0, 1].map(|row| file["data"][row][10].as_f64()), [None, Some(1.0)]);
}
