//! The options of a run, and its metadata.

use std::time::Duration;

use timeprofile::{Kind, Report, RunError, Value, init, region};

use crate::support::{child, isolated};
use crate::{tables, work};

#[test]
fn the_variable_replaces_the_options() {
    let mut program = child(|| drop((work(), init("table,json=ours.json").unwrap())));
    assert_eq!(tables(&program.env("TIMEPROFILE", " None ").run()), 0);
    assert_eq!(
        tables(&program.env("TIMEPROFILE", " J SON = My Run.json , Trace Limit=1,").run()),
        0
    );
    assert_eq!(program.files(), ["My Run.json"]);
    assert_eq!(tables(&program.env("TIMEPROFILE", "skip=other").run()), 1);
}

#[test]
fn what_is_wrong_fails_in_init() {
    let program = child(|| {
        for (options, cause) in [
            (
                "tabel",
                "unknown option `tabel`; the options are table, table=PATH, markdown=PATH, json=PATH",
            ),
            #[cfg(not(feature = "html"))]
            ("html=run.html", "`html` needs the cargo feature `html` of timeprofile"),
            ("json", "`json` needs a value: json=PATH"),
            ("json=a,csv=./a", "/a: two outputs would be written to it"),
            ("json=a,every=-1", "`every` takes a number from 0.001"),
            ("every=5", "none is named"),
            ("none,table", "`none` asks for no output"),
            ("json=fine.json,csv=missing/run.csv", "missing/run.csv: No such file"),
            ("json=run.{rnak}.json", "unknown placeholder in `run.{rnak}.json`"),
            ("json=run.{rank.json", "unknown placeholder"),
            ("json=/dev/fd/9", "/dev/fd/9: Bad file descriptor"),
            ("signals=maybe", "`signals` is `on` or `off`"),
            ("depth=1.5", "`depth` takes a number from 1 to 1024"),
            ("min_share=NaN", "`min_share` takes a number from 0 to 100"),
            ("width=10", "`width` takes a number from 40 to 1000"),
            ("json=.", "directory"),
            ("json=new/", "directory"),
        ] {
            let message = init(options).unwrap_err().to_string();
            assert!(message.contains(cause), "{options}: {message}");
        }
        let first = init("none").unwrap();
        assert!(matches!(init("none"), Err(RunError::AlreadyOpen)));
        first.finalize().unwrap();
        init("none").unwrap().finalize().unwrap();
    });
    assert_eq!((program.run().stderr, program.files()), Default::default());
}

#[test]
fn metadata_has_what_is_asked_for_and_nothing_private() {
    let mut program = child(|| {
        let _run = init("json=run.json").unwrap();
        timeprofile::set_metadata("cells", 1);
        timeprofile::set_metadata("cells", 64);
        timeprofile::set_metadata("host", "mine");
        work();
    });
    program
        .env("SLURM_JOB_ID", "4242")
        .env("USER", "private-user")
        .env("TOKEN", "private-token")
        .run();
    let (report, saved) =
        (program.report("run.json"), std::fs::read_to_string(program.path("run.json")).unwrap());
    let expected: [Value; 4] = [64.into(), "mine".into(), "4242".into(), 1.into()];
    assert_eq!(
        ["cells", "host", "job_id", "threads"].map(|key| report.metadata(key).unwrap().clone()),
        expected
    );
    for key in [
        "executable",
        "started",
        "wall_ns",
        "user_ns",
        "system_ns",
        "ranks",
        "version",
        "clock",
        "timer_cost_ns",
    ] {
        assert!(report.metadata(key).is_some(), "{key}");
    }
    assert!(
        !saved.contains("private") && !saved.contains("--exact") && !saved.contains('/'),
        "{saved}"
    );
}

#[test]
fn metadata_past_its_limits_is_left_out_and_the_report_can_be_saved() {
    let program = child(|| {
        let _run = init("json=run.json").unwrap();
        // What replaces a value takes its room.
        (0..3).for_each(|_| timeprofile::set_metadata("large", "x".repeat(10 << 20)));
        timeprofile::set_metadata("too large", "x".repeat(10 << 20));
        timeprofile::set_metadata("large", "small");
        (1..=100_000).for_each(|key| timeprofile::set_metadata(key.to_string(), true));
        timeprofile::set_metadata("1", false);
    });
    let (stderr, report) = (program.run().stderr, program.report("run.json"));
    assert!(stderr.lines().count() == 1 && stderr.contains("100000 keys and 16 MiB"), "{stderr}");
    assert_eq!(
        ["large", "too large", "1", "99999", "100000"].map(|key| report.metadata(key).cloned()),
        [Some("small".into()), None, Some(false.into()), Some(true.into()), None]
    );
}

#[test]
fn tests_in_parallel_each_find_their_own_figures_without_a_reset() {
    let test = |calls: u64| {
        let (name, before) = (format!("test {calls}"), Report::capture());
        (0..calls).for_each(|_| drop(timeprofile::Region::new(&name)));
        assert_eq!(Report::capture().since(&before).region(&[&name]).unwrap().count(), calls);
    };
    isolated(|| {
        std::thread::scope(|threads| {
            for calls in 1..=8 {
                threads.spawn(move || (0..20).for_each(|_| test(calls)));
            }
        })
    });
}

#[test]
fn sync_waits_for_the_device_at_the_edges_of_top_level_kinds() {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    static WAITS: AtomicU64 = AtomicU64::new(0);
    isolated(|| {
        timeprofile::set_device_sync(|| {
            let _timed_itself = timeprofile::scope(Kind::Comms);
            std::thread::sleep(Duration::from_millis(20));
            WAITS.fetch_add(1, SeqCst);
        });
        let tp = work();
        assert_eq!(WAITS.load(SeqCst), 0);
        let run = init("none,sync").unwrap();
        drop(tp.scope(Kind::LaunchKernel));
        assert_eq!(WAITS.load(SeqCst), 0);
        tp.start(Kind::H2D).unwrap();
        tp.switch(Kind::H2D, Kind::Compute).unwrap();
        tp.stop(Kind::Compute).unwrap();
        assert!(tp.last(Kind::H2D).min(tp.last(Kind::Compute)) >= Duration::from_millis(19));
        drop(tp.scope(Kind::D2H));
        assert_eq!(WAITS.load(SeqCst), 5);

        timeprofile::set_device_sync(|| panic!("the device is lost"));
        drop(tp.scope(Kind::D2H));
        assert_eq!(tp.stats(Kind::D2H).count(), 2);
        drop(run);
    });
}

#[test]
fn depth_share_and_width_narrow_the_tables_in_each_form() {
    let program = child(|| {
        let _run =
            init("table,table=a.txt,markdown=a.md,json=a.json,depth=2,min_share=1%,width=60");
        timeprofile::begin("brief");
        timeprofile::end("brief").unwrap();
        region!("outer {}", "long ".repeat(20));
        region!("middle");
        region!("inner");
        std::thread::sleep(Duration::from_millis(100));
    });
    let (printed, report): (_, Report) = (program.run().stderr, program.report("a.json"));
    let [text, markdown] =
        ["a.txt", "a.md"].map(|name| std::fs::read_to_string(program.path(name)));
    let narrowed = report.tables().depth(2).min_share(1.0).width(60).to_string();
    assert_eq!([&printed, &text.unwrap()], [&narrowed; 2]);
    assert!(narrowed != report.to_string() && report.region(&["brief"]).is_some());
    assert!(markdown.is_ok_and(|text| text.contains("middle") && !text.contains("brief")));
}

#[test]
fn the_option_all_adds_the_tables_that_are_left_out() {
    let mut program = child(|| drop((init("table").unwrap(), work())));
    assert!(!program.run().stderr.contains("Global timers"));
    assert!(program.env("TIMEPROFILE", "all").run().stderr.contains("Global timers"));
}

#[test]
fn a_skip_that_matches_nothing_is_remarked_on() {
    let program = child(|| {
        let _run = init("table,skip=run,skip=sprss").unwrap();
        timeprofile::region!("skipped");
    });
    let stderr = program.run().stderr;
    let remark = stderr.lines().find(|line| line.contains("sprss")).unwrap_or_default();
    assert!(
        remark.contains("skip") && !remark.contains("run,") && !stderr.contains("skipped "),
        "{stderr}"
    );
}
