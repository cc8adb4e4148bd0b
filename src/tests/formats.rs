use fastrand::Rng;
use serde_json::{Value, json};

use super::reports::run_of;
use super::{
    at, capture_as, interval, job_reports, merged, scripted, sums, threaded_reports, varied_report,
};
use crate::report::{MAX_DEPTH, RunId, Sources};
use crate::run::options::{Every, Options};
use crate::{Diff, Format, Kind, ReadError, Report, TimeProfile};

pub(super) fn text(report: &Report, format: Format) -> String {
    let mut bytes = Vec::new();
    report.write_to(format, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// Real runs: of a team whose timers were reset inside a step, and of a killed job in which one rank
/// left only a snapshot. Never rewrite them.
const VERSION_3: [&str; 2] = [
    include_str!("../../tests/data/version-3.json"),
    include_str!("../../tests/data/version-3-job.json"),
];

fn read(bytes: impl AsRef<[u8]>) -> Result<Report, ReadError> {
    Report::read_from(bytes.as_ref())
}

fn edited(edit: impl FnOnce(&mut Value)) -> String {
    let mut saved = serde_json::from_str(&text(&varied_report(), Format::Json)).unwrap();
    edit(&mut saved);
    saved.to_string()
}

fn extreme_report() -> Report {
    let mut report = Report::default();
    scripted(|| {
        let tp = TimeProfile::new("\"\\\n\0é🚀");
        (0..MAX_DEPTH).for_each(|level| crate::begin(&format!("{level}\t")));
        interval(&tp, Kind::Compute, 1, 1 << 62);
        (0..2).for_each(|_| tp.add_flops(Kind::Io, u64::MAX));
        let earlier = TimeProfile::new("reset");
        earlier.reset().unwrap();
        at(u64::MAX);
        report = capture_as(7, 8);
    });
    report.metadata.extend([
        ("seed".into(), u64::MAX.into()),
        ("third".into(), (1.0 / 3.0).into()),
        ("big".into(), 1e300.into()),
    ]);
    report
}

#[test]
fn every_report_reads_back_equal() {
    let (varied, extreme) = (varied_report(), extreme_report());
    let reports = [
        varied.since(&run_of(&[("setup", 1.0)])),
        merged(&job_reports()),
        merged(&[extreme.clone(), extreme.clone()]),
        varied,
        extreme,
        Report::default(),
    ];
    for report in reports {
        assert_eq!(read(text(&report, Format::Json)).unwrap(), report);
    }
}

#[test]
fn a_saved_report_is_written_again_byte_for_byte() {
    for file in [
        include_str!("../../tests/data/version-2.json"),
        include_str!("../../tests/data/version-2-threads.json"),
        include_str!("../../tests/data/version-2-job.json"),
    ]
    .into_iter()
    .chain(VERSION_3)
    {
        // The findings are derived, and come just before the efficiency or else the rows.
        let without_findings = |text: &str| {
            let rest = text.find("\"efficiency\":").or(text.find("\"profiles\":")).unwrap();
            [&text[..text.find("\"findings\":").unwrap_or(rest)], &text[rest..]].concat()
        };
        assert_eq!(
            without_findings(&text(&read(file).unwrap(), Format::Json)),
            without_findings(&file.replace("\"version\":2", "\"version\":3"))
        );
        // What ranks send each other is shorter, and loses nothing.
        let (report, mut message) = (read(file).unwrap(), Vec::new());
        report.write_message(&mut message).unwrap();
        let received = Report::read_from(&message[..]).unwrap();
        assert_eq!(text(&received, Format::Json), text(&report, Format::Json));
    }
}

/// These files were written by the first release. Never rewrite them.
#[test]
fn reports_of_version_1_open_whole() {
    let run = read(include_str!("../../tests/data/version-1.json")).unwrap();
    assert_eq!(sums(run.profile("cg", "compute")), (4, 1_126_000_000, 1_003_999_634));
    assert_eq!(run, as_in_version_1(varied_report()));
    assert_eq!(
        read(include_str!("../../tests/data/version-1-job.json")).unwrap(),
        as_in_version_1(merged(&job_reports()))
    );
}

/// These files are as the second release writes them. Never rewrite them.
#[test]
fn reports_of_version_2_open_whole() {
    let files = [
        include_str!("../../tests/data/version-2.json"),
        include_str!("../../tests/data/version-2-threads.json"),
        include_str!("../../tests/data/version-2-job.json"),
    ];
    let [run, threads, job] = files.map(|file| read(file).unwrap());
    let ranks = named_ranks();
    let made = [varied_report(), ranks[1].clone(), merged(&ranks)].map(as_in_version_2);
    assert_eq!([&run, &threads, &job], made.each_ref());
    let patch = job.region(&["timestep", "iteration", "smooth", "patch"]).unwrap();
    let spread = patch.total_over_threads().unwrap();
    assert_eq!((spread.threads, spread.busiest_thread, spread.max.as_millis()), (4, 2, 717));
    assert_eq!(patch.median().map(|median| median.as_millis()), Some(2));
    assert_eq!(job.steps(&["timestep"]).unwrap().slowest_turn(), 70);
}

fn named_ranks() -> Vec<Report> {
    let mut ranks = threaded_reports();
    for report in &mut ranks {
        report.sources = Sources::of_one(
            RunId { is_forked: false, run: 0xabc, launch: Some(0xdef) },
            report.rank,
        );
        report.collected.insert("ended".into(), "finalize".into());
    }
    ranks
}

#[test]
fn a_run_of_version_1_takes_series_threads_and_tails_out_of_every_format() {
    let new = threaded_reports().remove(0);
    let mut old = as_in_version_1(new.clone());
    old.collected.remove("peak_memory_bytes");
    for pair in [[old.clone(), new.clone()], [new, old]] {
        let sum = merged(&pair);
        assert!(sum.steps(&["timestep"]).is_none());
        let (table, saved) = (sum.to_string(), text(&sum, Format::Json));
        for word in ["p99", "Turns of", "mean thread", "peak", "histogram", "over_threads"] {
            assert!(!table.contains(word) && !saved.contains(word), "{word} in {table}{saved}");
        }
        let csv = text(&sum, Format::Csv);
        let header = csv.lines().next().unwrap_or_default().split(',');
        for (at, _) in
            header.enumerate().filter(|(_, name)| name.contains("thread") || *name == "wall_ns")
        {
            assert!(csv.lines().skip(1).all(|line| line.split(',').nth(at) == Some("")), "{csv}");
        }
        let hatchet: Value = serde_json::from_str(&text(&sum, Format::Hatchet)).unwrap();
        assert!((7..11).all(|column| hatchet["data"][3][column].is_null()), "{hatchet}");
    }
}

/// The report less what version 3 added.
pub(super) fn as_in_version_2(mut report: Report) -> Report {
    report.measurements.activity = None;
    for tree in report.measurements.trees_mut() {
        for at in 0..tree.rows().len() {
            let crate::report::Row { stats, detail, .. } = tree.row_at(at);
            (stats.waiting, stats.wall, stats.self_wall, stats.work) = Default::default();
            (stats.slowest_ranks_work, stats.team, stats.idle, stats.overlaps) = Default::default();
            (stats.threads_here, stats.ranks.work, detail.who_is_here) = Default::default();
            let Some(steps) = &mut detail.steps else { continue };
            steps.inner.retain(|region| region.path.len() == 1);
            steps
                .inner
                .iter_mut()
                .for_each(|it| (it.calls, it.work, it.of_slowest) = Default::default());
            for bin in &mut steps.bins {
                (bin.work, bin.most_work, bin.slowest_rank) = (0, 0, 0);
            }
        }
    }
    report
}

fn as_in_version_1(report: Report) -> Report {
    let mut report = as_in_version_2(report);
    for tree in report.measurements.trees_mut() {
        for at in 0..tree.rows().len() {
            let row = tree.row_at(at);
            (row.detail, row.stats.percentiles, row.stats.over_threads) = Default::default();
        }
    }
    report
}

#[test]
fn what_version_1_lacks_is_absent_from_a_merge_in_either_order() {
    let old = read(include_str!("../../tests/data/version-1.json")).unwrap();
    for pair in [[old.clone(), varied_report()], [varied_report(), old]] {
        let compute = merged(&[merged(&pair), varied_report()]).profile("cg", "compute").unwrap();
        assert_eq!(
            (compute.count(), compute.median(), compute.total_over_threads()),
            (12, None, None)
        );
    }
}

#[test]
fn a_report_that_was_saved_again_reads_the_same() {
    let (report, saved) = (varied_report(), text(&varied_report(), Format::Json));
    let sorted_and_indented =
        serde_json::to_string_pretty(&serde_json::from_str::<Value>(&saved).unwrap()).unwrap();
    let utf16: Vec<u8> =
        format!("\u{FEFF}{saved}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let with_floats = saved.replace(":4,", ":4.0,").replace(":12000000000", ":1.2e+10");
    let with_a_note = edited(|saved| saved["comment"] = json!({"by": ["me"]}));
    for variant in [
        sorted_and_indented,
        format!("\u{FEFF}{}\r\n\r\n", saved.replace('\n', "\r\n")),
        with_floats,
        with_a_note,
        saved.replace(":25}", r#":"25"}"#).replace(":4,", r#":"4","#),
    ] {
        assert_ne!(variant, saved);
        assert_eq!(read(variant).unwrap(), report);
    }
    assert_eq!(read(&utf16).unwrap(), report);
    let big_endian: Vec<u8> = utf16.chunks(2).flat_map(|unit| [unit[1], unit[0]]).collect();
    assert_eq!(read(big_endian).unwrap(), report);
    assert!(matches!(read(&utf16[..101]), Err(ReadError::Truncated)));
}

#[test]
fn a_bad_file_is_told_for_what_it_is() {
    let saved = text(&run_of(&[("né", 1.0)]), Format::Json);
    for length in 0..saved.trim_end().len() {
        assert!(matches!(read(&saved.as_bytes()[..length]), Err(ReadError::Truncated)), "{length}");
    }
    for foreign in [
        "{}",
        "[1, 2]",
        "name,count\n",
        "{\"format\": 3}",
        "\u{1}\u{2}",
        &text(&varied_report(), Format::Hatchet),
    ] {
        assert!(matches!(read(foreign), Err(ReadError::Foreign)), "{foreign}");
    }
    assert!(matches!(
        read(edited(|saved| saved["version"] = json!(99))),
        Err(ReadError::Newer(99))
    ));
    assert!(matches!(
        read(r#"{"regions": 5, "format": "timeprofile", "version": 9}"#),
        Err(ReadError::Newer(9))
    ));
    let latin1: Vec<u8> = saved.chars().map(|letter| letter as u8).collect();
    assert!(read(latin1).unwrap_err().to_string().contains("not UTF-8"));
    for (old, new, cause) in [
        ("\"self_ns\"", "\"own_ns\"", "the row \"né\" has no `self_ns` at line"),
        ("\"self_ns\"", "\"total_ns\"", "the row \"né\" has `total_ns` twice"),
        ("\"partial\"", "\"rank\"", "it has `rank` twice"),
        ("\"global\"", "\"regions\"", "it has `regions` twice"),
        ("\"global\"", "\"local\"", "it has no `global`"),
    ] {
        let error = read(saved.replace(old, new)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }

    for (pointer, value, cause) in [
        ("/regions/2/parent", json!(2), "does not come after its parent"),
        ("/regions/2/parent", json!(1u64 << 50), "does not come after its parent"),
        ("/regions/1/id", json!(0), "has the `id` of another"),
        ("/regions/1/name", json!("setup"), "is there twice"),
        ("/regions/1/total_ns", json!(5), "the parts of \"solve\" take more time than its total"),
        ("/profiles/1/profile", json!("other"), "a total with the same `profile`"),
        ("/run/ranks", json!("many"), "`run.ranks` is not a number"),
        ("/profiles/1/count", json!(-1), "a whole number that is not negative"),
        ("/profiles/1/count", json!(1e300), "a whole number that is not negative"),
        ("/profiles/1/count", json!("99999999999999999999"), "is too large"),
    ] {
        let error = read(edited(|saved| *saved.pointer_mut(pointer).unwrap() = value)).unwrap_err();
        assert!(
            matches!(&error, ReadError::Damaged(message) if message.contains(cause)),
            "{pointer}: {error}"
        );
    }
}

#[test]
fn a_tree_past_the_limit_of_levels_is_refused() {
    let row = |id: usize| json!({"id": id, "parent": id.checked_sub(1), "name": "", "count": 1, "total_ns": 1, "self_ns": 0});
    let error =
        read(edited(|saved| saved["regions"] = (0..=MAX_DEPTH).map(row).collect())).unwrap_err();
    assert!(error.to_string().contains("nested deeper"), "{error}");
}

fn mutate(value: &mut Value, random: &mut Rng) {
    let wild = [
        json!(0),
        json!(1),
        json!(u64::MAX),
        json!(u32::MAX),
        json!(u128::MAX.to_string()),
        json!(-1),
        json!((1u64 << 63).to_string()),
        json!(1e308),
        json!(null),
        json!("\u{1b}["),
        json!(true),
    ];
    match value {
        Value::Array(items) if !items.is_empty() && random.u8(..20) > 0 => {
            mutate(random.choice(items).unwrap(), random)
        }
        Value::Object(fields) if !fields.is_empty() && random.u8(..20) > 0 => {
            mutate(random.choice(fields.values_mut()).unwrap(), random)
        }
        Value::Array(items) => random.shuffle(items),
        _ => *value = random.choice(wild).unwrap(),
    }
}

#[test]
fn no_mutation_of_a_file_makes_anything_panic() {
    let threaded = threaded_reports();
    let originals =
        [varied_report(), merged(&job_reports()), merged(&threaded), threaded[1].clone()];
    let files: Vec<Value> = originals
        .iter()
        .map(|report| serde_json::from_str(&text(report, Format::Json)).unwrap())
        .collect();
    let (mut random, mut accepted) = (Rng::with_seed(1), 0);
    for turn in 0..1500 {
        let mut saved = files[turn % 4].clone();
        // A series and the rows around it are few of the fields, and have the most arithmetic.
        if turn % 4 >= 2 {
            let part = random.choice(["/regions/1/steps", "/regions/3", "/regions/4"]).unwrap();
            mutate(saved.pointer_mut(part).unwrap(), &mut random);
        }
        (0..random.u8(u8::from(turn % 4 < 2)..4)).for_each(|_| mutate(&mut saved, &mut random));
        let Ok(report) = read(saved.to_string()) else { continue };
        accepted += 1;
        let sum = merged(&[report.clone(), report.clone(), originals[turn % 4].clone()]);
        for format in <Format as strum::VariantNames>::VARIANTS {
            text(if turn % 3 == 0 { &sum } else { &report }, format.parse().unwrap());
        }
        assert!(
            Diff::new(&report, &sum.since(&report)).fail_above(1.0).to_string().contains("ed: ")
        );
    }
    assert!(
        (100..1400).contains(&accepted),
        "{accepted} files were accepted, so one side went untested"
    );
}

/// Changes a byte, drops or repeats a stretch, or puts another number in place of one.
fn damage(bytes: &mut Vec<u8>, random: &mut Rng) {
    let at = random.usize(..bytes.len());
    let stretch = at..bytes.len().min(at + random.usize(1..200));
    match random.u8(..12) {
        0 => bytes[at] = random.u8(..),
        1 => drop(bytes.drain(stretch)),
        2 => drop(bytes.splice(at..at, bytes[stretch].to_vec())),
        _ => {
            let begins =
                |&at: &usize| b":[,".contains(&bytes[at - 1]) && bytes[at].is_ascii_digit();
            let Some(start) = (at + 1..bytes.len()).find(begins) else { return };
            let length = bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            let bits = random.choice([0, 1, 2, 8, 32, 63, 64, 64, 127, 128]).unwrap();
            let number =
                u128::MAX.checked_shr(128 - bits).unwrap_or(0).saturating_add(random.u128(..2));
            // Only text holds a large number exactly.
            let text = if bits > 32 { format!("\"{number}\"") } else { number.to_string() };
            bytes.splice(start..start + length, text.bytes());
        }
    }
}

/// Writes every output of `report`, also in a merge with `original` and in a comparison with it.
fn use_in_every_way(report: &Report, original: &Report) {
    let sum = merged(&[report.clone(), report.clone(), original.clone()]);
    for made in [report, &sum, &report.since(original)] {
        for format in <Format as strum::VariantNames>::VARIANTS {
            text(made, format.parse().unwrap());
        }
        assert!(!made.tables().show_all().to_string().is_empty());
        let diff = Diff::new(original, made).fail_above(1.0);
        assert!(diff.to_string().contains("ed: "), "{diff}");
        #[cfg(feature = "html")]
        assert!(diff.to_html().contains("ed: "));
    }
    let mut merger = crate::Merger::default();
    let _ = [original, report].map(|it| merger.add("file", it.clone()));
    let _ = merger.finish();
    assert_eq!(read(text(report, Format::Json)).unwrap().processes, report.processes);
}

#[test]
fn no_damage_to_the_bytes_of_a_file_makes_anything_panic() {
    let [run, job] = VERSION_3.map(|file| read(file).unwrap());
    let originals = [merged(&[run.clone(), varied_report()]), run, job, merged(&named_ranks())];
    let (mut random, mut outcomes) = (Rng::with_seed(3), [0; 2]);
    for original in originals.iter().cycle().take(12) {
        let mut bytes = text(original, Format::Json).into_bytes();
        // Outputs take far longer than reading, so all the damage that the reader accepts adds up.
        for _ in 0..random.u8(..) {
            let mut damaged = bytes.clone();
            damage(&mut damaged, &mut random);
            let is_accepted = read(&damaged).is_ok();
            outcomes[usize::from(is_accepted)] += 1;
            bytes = if is_accepted { damaged } else { bytes };
        }
        use_in_every_way(&read(&bytes).unwrap(), original);
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}

#[test]
fn any_text_of_options_gives_options_or_a_short_reason() {
    let words = [
        "table",
        "json",
        "trace",
        "every",
        "skip",
        "none",
        "sync",
        "trace_limit",
        "=",
        "=",
        ",",
        " ",
        "1e308",
        "-1",
        "NaN",
        "0.5",
        "é\0",
        "{rank}",
    ];
    let mut random = Rng::with_seed(2);
    for _ in 0..20_000 {
        let text: String = (0..random.u8(..9)).map(|_| random.choice(words).unwrap()).collect();
        match Options::resolve(&text, &Err) {
            Ok(Options { every: Every::Period(period), files, .. }) => {
                assert!(!period.is_zero() && !files.is_empty(), "{text}")
            }
            Ok(_) => {}
            Err(reason) => {
                assert!((40..430).contains(&reason.to_string().len()), "{text}: {reason}")
            }
        }
    }
}

#[test]
fn a_histograms_numbers_may_come_as_text() {
    let text = include_str!("../../tests/data/version-2.json");
    let with = |list: &str| Report::read_from(text.replace("[-484,1]", list).as_bytes());
    assert_eq!(with(r#"["-484","1"]"#).unwrap(), Report::read_from(text.as_bytes()).unwrap());
    assert!(with(r#"["many",1]"#).unwrap_err().to_string().contains("histogram"));
}
