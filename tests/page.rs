//! The pages, in a real Chromium and a real Firefox.

#![cfg(all(feature = "enable", feature = "json", feature = "html", unix))]

mod support;

use serde_json::{Value, json};
use support::{child, tool, viewer};
use timeprofile::{Diff, Format, Kind, Report, Study, TimeProfile};

/// The variables that name the browsers.
const BROWSERS: [&str; 2] = [CHROMIUM, "FIREFOX"];
/// Only this one shows requests, print, dark mode and a page without script.
const CHROMIUM: &str = "CHROMIUM";

fn probe(browser: &str, page: &str, actions: &[&str]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("page.html");
    std::fs::write(&file, page).unwrap();
    viewer("page_probe.py", &file, &[&[tool(browser).as_str()], actions].concat())
}

/// The page must ask for nothing, and log nothing.
#[track_caller]
fn open(browser: &str, page: &str, actions: &[&str]) -> Value {
    let seen = probe(browser, page, actions);
    assert_eq!((&seen["requests"], &seen["errors"]), (&json!([]), &json!([])), "{browser}");
    seen
}

/// What each browser saw.
fn open_in_each(page: &str, actions: &[&str]) -> [Value; 2] {
    BROWSERS.map(|browser| open(browser, page, actions))
}

/// Checks one side of each of the boxes of a sort, of which there must be some.
#[track_caller]
fn assert_all(boxes: &Value, side: &str, holds: impl Fn(f64) -> bool) {
    let boxes = boxes.as_array().unwrap();
    assert!(!boxes.is_empty());
    boxes.iter().for_each(|it| assert!(holds(it[side].as_f64().unwrap()), "{side} of {it}"));
}

fn page_of(report: &Report) -> String {
    let mut page = Vec::new();
    report.write_to(Format::Html, &mut page).unwrap();
    String::from_utf8(page).unwrap()
}

fn saved(text: &str) -> Report {
    Report::read_from(text.as_bytes()).unwrap()
}

/// The names in the tree, at first and after each action.
fn names(seen: &Value) -> Vec<Vec<&str>> {
    let trees = seen["trees"].as_array().unwrap().iter().map(|tree| tree.as_array().unwrap());
    trees.map(|tree| tree.iter().map(|row| row[0].as_str().unwrap()).collect()).collect()
}

/// Of regions that each have a parent, a name and a total.
fn report_of(regions: impl Iterator<Item = (Option<usize>, String, u64)>) -> Report {
    let row = |(id, (parent, name, time))| {
        let (name, parent) = (Value::String(name), json!(parent));
        format!(
            r#"{{"id":{id},"parent":{parent},"name":{name},"count":2,"total_ns":{time},"self_ns":0,"min_ns":1,"max_ns":{time},"threads":1}}"#
        )
    };
    let rows = regions.enumerate().map(row).collect::<Vec<_>>().join(",");
    let (heading, _) = include_str!("data/version-1.json").split_once(r#""profiles""#).unwrap();
    saved(&format!(r#"{heading}"profiles":[],"global":[],"regions":[{rows}]}}"#))
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn the_probe_notices_a_request_and_an_error() {
    let page = "<img src=missing.png><script>throw Error('noticed')</script>";
    let seen = BROWSERS.map(|browser| probe(browser, page, &[]));
    assert!(seen[0]["requests"].to_string().contains("missing.png"), "{seen:?}");
    assert!(seen.iter().all(|seen| seen["errors"].to_string().contains("noticed")), "{seen:?}");
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn the_tree_folds_and_is_searched_and_reads_the_same_without_script() {
    let page = page_of(&saved(include_str!("data/version-1.json")));
    let actions =
        ["click:level 1", "click:solve", "search:LEVEL", "search:?", "search:", "click:solve"];
    let without_script = open(CHROMIUM, &page, &["no-script:"]);
    for seen in open_in_each(&page, &actions) {
        assert_eq!(
            names(&seen),
            [
                &["setup", "solve", "level 1", "solve", "TOTAL"][..],
                &["setup", "solve", "level 1", "TOTAL"],
                &["setup", "solve", "TOTAL"],
                &["solve", "level 1", "solve"],
                &[],
                &["setup", "solve", "level 1", "solve", "TOTAL"],
                &["setup", "solve", "TOTAL"],
            ]
        );
        assert_eq!(seen["trees"][0][2].as_array().unwrap()[..3], ["level 1", "608.00 ms", "43.6%"]);
        assert_eq!(without_script["trees"][0], seen["trees"][0]);
    }
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn a_search_finds_whole_names_and_paths_and_agrees_with_its_box_after_back() {
    let (write, long) = ("ocean::io::write", "ocean::dynamics::".repeat(5) + "step<f64>");
    let rows = [(None, &*long, 9000), (Some(0), write, 1000), (None, "ocean::ice::write", 1000)];
    let page = page_of(&report_of(rows.map(|(up, name, ns)| (up, name.into(), ns)).into_iter()));
    let actions = ["search:ocean::io::write ", "search:step > write", "search:step<f64>", "back:"];
    for seen in open_in_each(&page, &actions) {
        let trees = names(&seen);
        assert_eq!(trees[1..4], [[&long, write]; 3]);
        assert_eq!(trees[4], if seen["search"] == "" { &trees[0] } else { &trees[3] }[..]);
    }
}

/// `all` holds 50 rows that are folded away, of which the first has so many children.
fn page_with_a_small_parent_of(children: usize) -> String {
    let small = (1..=50).map(|at| (Some(0), format!("small {at}."), 100_000));
    let leaves = (0..children).map(|at| (Some(1), format!("leaf {at}"), 10));
    page_of(&report_of([(None, "all".into(), 1 << 40)].into_iter().chain(small).chain(leaves)))
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn a_match_with_many_children_unfolds_and_stays() {
    let page = page_with_a_small_parent_of(2500);
    for seen in open_in_each(&page, &["search:small 1.", "search:", "click:small 1."]) {
        let trees = names(&seen);
        assert_eq!(trees[0], ["all", "(2,550 more)", "TOTAL"]);
        assert_eq!(trees[1][..3], ["all", "small 1.", "leaf 0"]);
        assert_eq!(trees[1][101..], ["leaf 99", "(2,400 more)"]);
        assert_eq!(trees[2][2..104], trees[1][1..]);
        assert_eq!(trees[3], ["all", "(2,550 more)", "small 1.", "TOTAL"]);
    }
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn the_keyboard_opens_and_closes_more_rows_and_keeps_its_place() {
    let actions = ["focus:all", "press:Tab", "press:Enter", "press:Space"];
    for seen in open_in_each(&page_with_a_small_parent_of(0), &actions) {
        assert_eq!(seen["focus"], json!([null, "all", "(50 more)", "(fewer)", "(50 more)"]));
        assert_eq!(names(&seen).iter().map(Vec::len).collect::<Vec<_>>(), [3, 3, 3, 53, 3]);
    }
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn a_long_tree_keeps_its_header_in_sight_and_ends_with_what_is_missing() {
    for seen in open_in_each(&page_with_a_small_parent_of(2500), &["search:leaf", "scroll:9000"]) {
        assert_all(&seen["header"], "top", |top| top.abs() < 1.0);
        assert_eq!(
            names(&seen)[2][2000..],
            ["502 more lines are not drawn. Fold some rows, or search."]
        );
    }
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn a_deep_tree_is_readable_on_a_phone_and_on_paper() {
    let level = |at: usize| (at.checked_sub(1), "solve_pressure".into(), 90_000_000 - at as u64);
    let page = page_of(&report_of((0..15).map(level)));
    for seen in open_in_each(&page, &["width:390"]) {
        assert!(seen["width"].as_u64().unwrap() <= 390, "it scrolls sideways");
        assert_all(&seen["cells"], "right", |right| right < 390.0);
        assert_all(&seen["names"], "height", |height| height < 25.0);
    }
    let printed = open(CHROMIUM, &page, &["width:700", "print:"]);
    assert_all(&printed["names"], "height", |height| height < 25.0);
    assert_all(&printed["cells"], "right", |right| right < 700.0);
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn plots_follow_dark_mode_but_not_in_print() {
    let page = page_of(&saved(include_str!("data/version-2-threads.json")));
    let paints = open(CHROMIUM, &page, &[])["paints"].take();
    let [light, dark] = [0, 1].map(|scheme| paints[scheme].as_array().unwrap());
    assert!(light.len() > 10 && light.iter().zip(dark).all(|(light, dark)| light != dark));
    assert_eq!(open(CHROMIUM, &page, &["print:"])["paints"], json!([light, light]));
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn hostile_names_stay_text_in_every_page() {
    const NAMES: [&str; 4] = [
        "</pre></script><img src=x>",
        "\"' onclick=\"throw 1\" &amp;",
        "</title></svg><!--<u>",
        "a\tb\n0\ts\u{202E}",
    ];
    let mut program = child(|| {
        let _run = timeprofile::init("json=run.json,html=run.html").unwrap();
        timeprofile::set_metadata(NAMES[0], support::scenario());
        timeprofile::set_metadata(NAMES[1], NAMES[2].to_owned() + &support::scenario());
        let profile = TimeProfile::new(NAMES[2]);
        for _ in timeprofile::iterations(NAMES[0], 0..10) {
            for name in NAMES {
                timeprofile::region!("{name}");
                let _compute = profile.scope(Kind::Compute);
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
        }
    });
    let [old, new] = ["1", "2"].map(|size| {
        program.scenario(size).run();
        program.report("run.json")
    });
    let report = std::fs::read_to_string(program.path("run.html")).unwrap();
    let diff = Diff::new(&old, &new).show_all().to_html();
    let mut study = Study::default();
    [old, new].into_iter().for_each(|report| study.add("run", report).unwrap());
    let study = study.by(NAMES[0]).unwrap().min_share(0.0).to_html();
    let titled = include_str!("data/version-1.json").replace("demo", NAMES[2]);

    let shown = [NAMES[0], NAMES[1], NAMES[2], r"a\tb\n0\ts\u{202e}"];
    for (page, actions, expected) in [
        (report, &["search:<img"][..], &shown[..]),
        (diff, &[], &shown),
        (study, &[], &shown),
        (page_of(&saved(&titled)), &[], &shown[2..3]),
    ] {
        for seen in open_in_each(&page, actions) {
            let text = seen["text"].as_str().unwrap();
            expected.iter().for_each(|name| assert!(text.contains(name), "{name} in {text}"));
            let markup = format!("{}{}", seen["tags"], seen["attributes"]);
            let injected = [r#""img""#, r#""u""#, r#""src""#, r#""onclick""#];
            assert!(!injected.iter().any(|name| markup.contains(name)), "{markup}");
        }
    }
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn a_page_of_100_000_paths_is_under_10_mb_and_reaches_each() {
    let name = |at| format!("{at:05} {}", "a <long> name & so on, ".repeat(3));
    let leaves = (1..100_000).map(|at| (Some(0), name(at), 1000 + at));
    let page =
        page_of(&report_of([(None, "all".into(), 100_000_000_000)].into_iter().chain(leaves)));
    assert!(page.len() < 10_000_000, "{} bytes", page.len());

    for seen in open_in_each(&page, &["click:(99,999 more)", "search:00042", "search:0"]) {
        let trees = names(&seen);
        assert_eq!(trees[0], ["all", "(99,999 more)", "TOTAL"]);
        assert!(trees[1][2].starts_with("99999") && trees[1][101].starts_with("99900"));
        assert_eq!(trees[1][102..], ["(99,899 more)", "TOTAL"]);
        assert_eq!(seen["trees"][2][1].as_array().unwrap()[1], "1.04 µs");
        assert_eq!((trees[2].len(), trees[3].len()), (2, 2001));
    }
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn the_picture_of_10_000_ranks_fits_a_phone() {
    let program = child(|| {
        let _run = timeprofile::init("json=run.json").unwrap();
        timeprofile::wait!("barrier");
        std::thread::sleep(std::time::Duration::from_millis(5));
    });
    program.run();
    let text = std::fs::read_to_string(program.path("run.json")).unwrap();
    let (mut file, mut job) = (serde_json::from_str::<Value>(&text).unwrap(), Report::default());
    file["run"]["ranks"] = json!(10_000);
    for rank in 0..10_000 {
        file["rank"] = json!(rank);
        job.merge(&saved(&file.to_string()));
    }
    for seen in open_in_each(&page_of(&job), &["width:390"]) {
        assert_eq!(seen["ranks"].as_array().unwrap().len(), 40);
        assert_all(&seen["ranks"], "width", |width| width > 5.0);
        assert_all(&seen["ranks"], "right", |right| right < 390.0);
    }
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn a_tree_of_1000_levels_and_an_empty_report_open() {
    let levels =
        (0..1000usize).map(|at| (at.checked_sub(1), format!("down {at}"), 9000 - at as u64));
    assert_eq!(
        names(&open(CHROMIUM, &page_of(&report_of(levels)), &[]))[0][999],
        "[1000] down 999"
    );
    let empty = open(CHROMIUM, &page_of(&Report::default()), &[]);
    assert!(empty["text"].as_str().unwrap().contains("Nothing was timed."));
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn a_narrow_window_keeps_labels_legible_and_changes_in_sight() {
    let report = page_of(&saved(include_str!("data/version-2-threads.json")));
    for seen in open_in_each(&report, &["width:390"]) {
        assert_all(&seen["labels"], "height", |height| height >= 9.0);
        assert_all(&seen["plots"], "right", |right| right < 390.0);
    }

    let [old, new] = [1, 2].map(|s| report_of([(None, "solve".into(), s << 30)].into_iter()));
    let diff = open(CHROMIUM, &Diff::new(&old, &new).to_html(), &["width:400"]);
    assert_all(&diff["badges"], "right", |right| right < 388.0);
    assert_all(&diff["pairs"], "width", |width| width > 300.0);
}

#[test]
#[ignore = "needs the browsers: see .ci/run"]
fn labels_of_long_runs_and_large_sizes_are_round_whole_and_apart() {
    let mut study = Study::default();
    for doublings in 0..10 {
        let mut file: Value = serde_json::from_str(include_str!("data/version-1.json")).unwrap();
        file["metadata"]["cores"] = json!(1_048_576 << doublings);
        file["run"]["wall_ns"] = json!(3_000_000_000_000_000u64 >> doublings);
        study.add(doublings, saved(&file.to_string())).unwrap();
    }
    let seen = open(CHROMIUM, &study.by("cores").unwrap().to_html(), &[]);
    assert!(seen["text"].as_str().unwrap().contains("1,000,000 s"), "{}", seen["text"]);
    let [labels, plots] = ["labels", "plots"].map(|name| {
        let sides = |it: &Value| ["left", "right", "top"].map(|side| it[side].as_f64().unwrap());
        seen[name].as_array().unwrap().iter().map(sides).collect::<Vec<_>>()
    });
    for (at, &[left, right, top]) in labels.iter().enumerate() {
        assert!(plots.iter().any(|plot| plot[0] <= left && right <= plot[1]), "{at} is clipped");
        let touches = |other: &[f64; 3]| other[2] == top && other[0] < right && left < other[1];
        assert!(!labels[..at].iter().any(touches), "{at} touches another");
    }
}
