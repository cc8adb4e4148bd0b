//! NVTX, against the real Nsight Systems, which needs no GPU for it.

#![cfg(all(feature = "enable", target_os = "linux"))]

mod support;

use support::{annotated_work, child};
use timeprofile::tools;

#[test]
fn only_a_build_without_nvtx_says_so_under_nsight_and_only_once() {
    let mut program = child(|| {
        annotated_work();
        std::thread::spawn(annotated_work).join().unwrap();
        println!("enabled {}", tools::nvtx_enabled());
    });
    let alone = program.run();
    assert_eq!(
        (alone.stderr.as_str(), alone.lines_after("enabled ")[0] == "true"),
        ("", cfg!(feature = "nvtx"))
    );
    let hints = program
        .env("NVTX_INJECTION64_PATH", "libabsent.so")
        .run()
        .stderr
        .matches("feature `nvtx`")
        .count();
    assert_eq!(hints, usize::from(!cfg!(feature = "nvtx")));
    let switched_off = program.env("TIMEPROFILE_NVTX", "0").run();
    assert_eq!(
        (switched_off.stderr.as_str(), switched_off.lines_after("enabled ")),
        ("", vec!["false"])
    );
}

#[cfg(feature = "nvtx")]
mod recorded {
    use std::process::Command;

    use super::*;
    use crate::support::{Child, succeeded, tool};

    /// Records the program with the manual's command line that has `word`. Returns one line for each
    /// range in the order of their starts: thread, depth, name, colour, category and payload.
    fn record(program: &mut Child, word: &str) -> Vec<String> {
        let mut lines = include_str!("../docs/gpus-and-tools.md")
            .split('`')
            .filter_map(|code| code.strip_prefix("nsys ")?.strip_suffix(" ./app"));
        let (nsys, line) = (tool("NSYS"), lines.find(|line| line.contains(word)).unwrap());
        let for_the_test = "-s none --cpuctxsw=none -f true --export=sqlite -o r";
        program.under(&format!("{nsys} {line} {for_the_test}")).run();
        let query = "
            with ranges as (select *, rowid as id from NVTX_EVENTS where eventType in (59, 60))
            select (select count(distinct globalTid) from ranges where start <= (select min(start) from ranges where globalTid = r.globalTid)),
                   (select count(*) from ranges o where o.globalTid = r.globalTid and o.start < r.start and o.end >= r.end),
                   (select text from NVTX_EVENTS d where d.eventType = 75 and d.domainId = r.domainId) || '/' || (select value from StringIds where id = r.textId),
                   printf('%08X', r.color & 0xFFFFFFFF),
                   ifnull((select category || '=' || text from NVTX_EVENTS c where c.eventType = 33 and c.category = r.category), '-'),
                   ifnull(r.uint64Value, '-')
            from ranges r order by start";
        let ask = |query: &str| {
            let mut sqlite = Command::new("sqlite3");
            sqlite.args(["-separator", " "]).arg(program.path("r.sqlite")).arg(query);
            succeeded(sqlite.output().unwrap()).stdout
        };
        if !ask(".tables").contains("NVTX_EVENTS") {
            return Vec::new();
        }
        ask(query).lines().map(|line| line.replace(" timeprofile/", " ")).collect()
    }

    #[test]
    #[ignore = "needs Nsight Systems: see .ci/run"]
    fn nsight_sees_names_colours_categories_and_nesting_on_two_threads() {
        let mut program = child(|| {
            annotated_work();
            let tp = timeprofile::TimeProfile::new("second");
            let _total = tp.scope(timeprofile::Kind::Total);
            std::thread::spawn(move || {
                tp.scope(timeprofile::Kind::H2D).switch(timeprofile::Kind::Free)
            })
            .join()
            .unwrap();
        });
        let expected = [
            "1 0 solve FF33A02C - -",
            "1 1 cg.compute FF00FFFF 5=compute -",
            "1 2 cg.comms FFFF0000 6=comms -",
            "1 1 cg.comms FFFF0000 6=comms -",
            "1 0 loop FF33A02C - -",
            "1 1 iteration FFD9D9D9 - 0",
            "1 1 iteration FFD9D9D9 - 1",
            "1 0 second.total FFFFFF00 38=total -",
            "2 0 second.h2d FF00FF00 1=h2d -",
            "2 0 second.free FF00FF00 8=free -",
        ];
        assert_eq!(record(&mut program, "-t nvtx"), expected);
        assert_eq!(record(program.env("TIMEPROFILE_NVTX", " Off"), "-t nvtx"), [""; 0]);
    }

    #[test]
    #[ignore = "needs Nsight Systems: see .ci/run"]
    fn nsight_records_only_the_capture_range_when_asked() {
        let mut program = child(|| {
            drop(timeprofile::iterations("before", 0..0));
            tools::start_capture();
            drop(timeprofile::iterations("during", 0..0));
            tools::stop_capture();
            drop(timeprofile::iterations("after", 0..0));
            // Time for nsys to kill the program, as it does unless it is told to only stop.
            std::thread::sleep(std::time::Duration::from_secs(5));
            std::fs::write("survived", "").unwrap();
        });
        let ranges = record(&mut program, "-c nvtx");
        assert!(program.path("survived").exists());
        assert_eq!(
            ranges.iter().map(|range| range.split(' ').nth(2).unwrap()).collect::<Vec<_>>(),
            ["capture", "during"]
        );
    }
}
