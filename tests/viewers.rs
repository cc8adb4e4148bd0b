//! The timeline and the exports, as the programs that they are for read them.

#![cfg(all(feature = "enable", feature = "json", unix))]

mod support;

use serde_json::{Value, json};
use support::{Child, annotated_work, child, viewer};
use timeprofile::{Format, Kind, Report, TimeProfile};

fn saved_trace(program: &Child) -> Value {
    serde_json::from_slice(&std::fs::read(program.path("trace.json")).unwrap()).unwrap()
}

fn slices(trace: &Value) -> Vec<&Value> {
    trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect()
}

const ROUNDS: usize = 2000;

fn traced() -> Child {
    child(|| {
        let _run = timeprofile::init("").unwrap();
        let worker = std::thread::Builder::new().name("the \"worker\"".to_owned());
        worker.spawn(|| (0..ROUNDS).for_each(|_| annotated_work())).unwrap().join().unwrap();
        timeprofile::begin("never \"ended\"\n");
        std::mem::forget(TimeProfile::new("cg").scope(Kind::Io));
    })
}

#[test]
fn a_full_trace_stays_well_formed_and_both_files_say_what_is_missing() {
    let mut program = traced();
    program.env("TIMEPROFILE", "trace=trace.json,trace_limit=0.1,json=run.json").run();
    let trace = saved_trace(&program);
    let kept = slices(&trace).len();
    let missing = trace["otherData"]["missing_slices"].as_u64().unwrap() as usize;
    assert!(
        kept > 2000 && kept * 12 < 104_858 && kept + missing == 7 * ROUNDS + 2,
        "{kept} kept, {missing} missing"
    );
    let remark = format!("{},{:03} slices did not fit the trace", missing / 1000, missing % 1000);
    let remark = format!("{remark}, all shorter than");
    assert!(program.report("run.json").to_string().contains(&remark));
    let saved: Value =
        serde_json::from_slice(&std::fs::read(program.path("run.json")).unwrap()).unwrap();
    assert_eq!(saved["counts"]["untraced_below_ns"], trace["otherData"]["missing_below_ns"]);
}

#[test]
fn a_full_trace_keeps_a_late_spike() {
    let program = child(|| {
        let _run = timeprofile::init("trace=trace.json,trace_limit=0.1").unwrap();
        for step in timeprofile::iterations("timestep", 0..50_000) {
            if step == 40_000 {
                std::thread::sleep(std::time::Duration::from_millis(50));
            }
        }
    });
    program.run();
    let trace = saved_trace(&program);
    let slices = slices(&trace);
    assert!(slices.len() < 9000 && slices.iter().any(|slice| slice["name"] == "timestep"));
    assert!(slices.iter().any(|slice| slice["args"]["iteration"] == 40_000));
    assert!((1..50_000_000).contains(&trace["otherData"]["missing_below_ns"].as_u64().unwrap()));
}

#[test]
fn a_reset_empties_the_trace_and_open_ranges_go_on() {
    let program = child(|| {
        let _run = timeprofile::init("trace=trace.json,trace_limit=0.1").unwrap();
        timeprofile::begin("open");
        (0..ROUNDS).for_each(|_| annotated_work());
        std::thread::spawn(timeprofile::reset).join().unwrap();
        timeprofile::iterations("real", 0..100).for_each(drop);
        timeprofile::end("open").unwrap();
        timeprofile::begin("last");
    });
    program.run();
    let trace = saved_trace(&program);
    let slices = slices(&trace);
    let names: Vec<_> = slices.iter().map(|slice| slice["name"].as_str().unwrap()).collect();
    assert_eq!(names, [&["open", "real"][..], &["iteration"; 100], &["last"]].concat());
    let nanos = |at: usize, field| (slices[at][field].as_f64().unwrap() * 1e3).round();
    assert!(nanos(0, "ts") + nanos(0, "dur") <= nanos(102, "ts"), "the open range has ended");
    assert_eq!(trace["otherData"]["missing_slices"], 0);
}

#[test]
fn names_past_the_limit_of_the_process_share_one_label() {
    let program = child(|| {
        let _run = timeprofile::init("trace=trace.json").unwrap();
        let named = |number: usize| {
            timeprofile::region!("{number:0200}");
        };
        for round in 0..20 {
            (0..5000).for_each(|number| named(5000 * round + number));
            timeprofile::reset();
        }
        [0, 100_000].into_iter().for_each(named);
    });
    program.run();
    let trace = saved_trace(&program);
    let names: Vec<_> = slices(&trace).iter().map(|slice| &slice["name"]).collect();
    assert_eq!(names, [&"0".repeat(200), "(too many names)"]);
}

#[test]
#[ignore = "needs Perfetto's trace processor: see .ci/run"]
fn perfetto_reads_every_slice() {
    let mut program = traced();
    program.env("TIMEPROFILE", "trace=trace.json").env("PMI_RANK", "2").env("PMI_SIZE", "3").run();
    let queries = [
        "select name from stats where value > 0 and severity in ('error', 'data_loss')",
        "select name, depth, count(*) from slice group by name, depth order by name, depth",
        "select extract_arg(arg_set_id, 'args.iteration') as turn, count(*) from slice where name = 'iteration' group by turn",
        "select distinct thread.name, process.name like '% rank 2' from slice join thread_track on track_id = thread_track.id join thread using (utid) join process using (upid) where slice.name = 'solve'",
    ];
    let slices = json!([
        ["cg.comms", 1, ROUNDS],
        ["cg.comms", 2, ROUNDS],
        ["cg.compute", 1, ROUNDS],
        ["cg.io", 1, 1],
        ["iteration", 1, 2 * ROUNDS],
        ["loop", 0, ROUNDS],
        ["never \"ended\"\n", 0, 1],
        ["solve", 0, ROUNDS]
    ]);
    let expected = json!([[], slices, [[0, ROUNDS], [1, ROUNDS]], [["the \"worker\"", 1]]]);
    assert_eq!(viewer("perfetto_query.py", &program.path("trace.2.json"), &queries), expected);
}

#[test]
#[ignore = "needs Perfetto's trace processor: see .ci/run"]
fn perfetto_tells_thousands_of_threads_apart() {
    let program = child(|| {
        let _run = timeprofile::init("trace=trace.json").unwrap();
        (0..5000).for_each(|_| std::thread::spawn(|| timeprofile::begin("work")).join().unwrap());
    });
    program.run();
    let query = "select count(*), count(distinct track_id) from slice";
    assert_eq!(
        viewer("perfetto_query.py", &program.path("trace.json"), &[query]),
        json!([[[5000, 5000]]])
    );
}

/// What each of the two makes of this saved report, once it is exported.
fn read_by_hatchet_and_thicket(saved: &str) -> [Value; 2] {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("run.json");
    Report::read_from(saved.as_bytes()).unwrap().export(Format::Hatchet, &file).unwrap();
    let mut read = viewer("hatchet_dump.py", &file, &[]);
    ["hatchet", "thicket"].map(|reader| read[reader].take())
}

#[test]
#[ignore = "needs Hatchet and Thicket: see .ci/run"]
fn hatchet_and_thicket_read_the_tree_times_counts_and_metadata() {
    let of_rank_3 = include_str!("data/version-1.json").replace(r#""rank":0"#, r#""rank":3"#);
    for read in read_by_hatchet_and_thicket(&of_rank_3) {
        let (rows, metadata) = (&read["rows"], &read["metadata"]);
        assert_eq!(rows.as_object().unwrap().len(), 11);
        assert_eq!(rows["solve/level 1"], json!([0.608, 0.8, 4.0]));
        assert_eq!(rows["solve/level 1/solve"], json!([0.192, 0.192, 4.0]));
        assert_eq!(rows["cg.total/compute"], json!([1.003999634, 1.126, 4.0]));
        assert_eq!(
            ["mesh", "tolerance", "executable", "rank"].map(|key| metadata[key].clone()),
            [json!("cube-64"), json!(1e-8), json!("demo"), json!(3)]
        );
    }
}

#[test]
#[ignore = "needs Hatchet and Thicket: see .ci/run"]
fn hatchet_and_thicket_get_the_mean_rank_of_a_job() {
    for read in read_by_hatchet_and_thicket(include_str!("data/version-1-job.json")) {
        assert_eq!(read["rows"]["step"], json!([0.4, 0.9, 1.0]));
        assert_eq!(read["tails"]["step"], json!([0.9, null, null]), "version 1 has none");
        assert_eq!(read["metadata"]["processes"], json!(4));
    }
}

#[test]
#[ignore = "needs Hatchet and Thicket: see .ci/run"]
fn hatchet_and_thicket_get_tails_and_threads() {
    for read in read_by_hatchet_and_thicket(include_str!("data/version-2-threads.json")) {
        assert_eq!(read["tails"]["timestep/iteration/smooth/patch"], json!([0.958, 0.008, 1.499]));
    }
}

#[test]
#[ignore = "needs Hatchet and Thicket: see .ci/run"]
fn hatchet_and_thicket_read_a_run_that_timed_nothing() {
    let mut saved = Vec::new();
    Report::default().write_to(Format::Json, &mut saved).unwrap();
    for read in read_by_hatchet_and_thicket(str::from_utf8(&saved).unwrap()) {
        assert_eq!(read["rows"], json!({"(nothing was timed)": [0.0, 0.0, 0.0]}));
    }
}
