//! ROCTx and CrayPat, through stand-ins, and ROCTx through AMD's own library too.

#![cfg(all(feature = "enable", feature = "roctx", feature = "craypat", target_os = "linux"))]

mod support;

use support::{Child, annotated_work, build_stand_in, child, in_a_fork, tool};
use timeprofile::tools;

const ROCTX_RANGES: &str = "push solve, push cg.compute, push cg.comms, pop, pop, push cg.comms, pop, pop, \
                            push loop, push iteration, pop, push iteration, pop, pop";

fn annotated() -> Child {
    child(|| {
        annotated_work();
        println!("enabled {} {}", tools::roctx_enabled(), tools::craypat_enabled());
    })
}

/// ROCTx is found by its name, and CrayPat in the process, as `pat_run` leaves it.
fn with_both(mut program: Child) -> Child {
    build_stand_in("ranges.c", &program.path("librocprofiler-sdk-roctx.so.1"), &["-DROCTX"]);
    build_stand_in("ranges.c", &program.path("libpat.so"), &[]);
    let (folder, pat) = (program.path(""), program.path("libpat.so"));
    program.env("LD_LIBRARY_PATH", folder).env("LD_PRELOAD", pat);
    program
}

#[test]
fn both_tools_get_true_nested_ranges_though_every_push_fails() {
    let printed = with_both(annotated()).run();
    assert_eq!(printed.lines_after("roctx ").join(", "), ROCTX_RANGES);
    assert_eq!(
        printed.lines_after("pat ").join(", "),
        "begin 3 solve, begin 100 cg.compute, begin 99 cg.comms, end 99, end 100, begin 99 cg.comms, end 99, end 3, \
         begin 98 loop, begin 97 iteration, end 97, begin 97 iteration, end 97, end 98"
    );
    assert_eq!((printed.lines_after("enabled "), printed.stderr.as_str()), (vec!["true true"], ""));
}

#[test]
fn each_tool_has_its_own_switch() {
    let mut program = with_both(annotated());
    for (roctx, craypat, enabled) in
        [(" OFF ", "1", "false true"), ("", "No", "true false"), ("0", "false", "false false")]
    {
        let printed =
            program.env("TIMEPROFILE_ROCTX", roctx).env("TIMEPROFILE_CRAYPAT", craypat).run();
        let heard =
            ["roctx ", "pat "].map(|tool| (!printed.lines_after(tool).is_empty()).to_string());
        assert_eq!(
            (printed.lines_after("enabled ")[0], heard.join(" ").as_str()),
            (enabled, enabled)
        );
    }
}

#[test]
fn absent_tools_are_silent_unless_one_was_named() {
    let mut program = annotated();
    program.env("TIMEPROFILE_ROCTX_LIBRARY", "libmissing.so");
    let printed = program.run();
    assert_eq!(printed.lines_after("enabled "), ["false false"]);
    assert_eq!(printed.stderr.matches("libmissing.so").count(), 1);
    assert_eq!(program.env("TIMEPROFILE_ROCTX_LIBRARY", "").run().stderr, "");
}

#[test]
fn craypat_ids_stay_distinct_and_within_its_limit() {
    let mut program = with_both(child(|| {
        for (id, name) in [
            (Some(2), "theirs"),
            (None, "ours"),
            (Some(4), "taken"),
            (Some(0), "zero"),
            (Some(9), "none left"),
            (None, "nor here"),
        ] {
            id.map_or_else(|| timeprofile::begin(name), |id| timeprofile::begin_with_id(id, name));
        }
        assert!(
            ["nor here", "none left", "zero"]
                .into_iter()
                .all(|name| timeprofile::end(name).is_ok())
        );
    }));
    let printed = program.env("PAT_RT_REGION_MAX", "4").run();
    let calls =
        "begin 2 theirs, begin 4 ours, begin 3 taken, begin 1 zero, end 1, end 3, end 4, end 2";
    assert_eq!(printed.lines_after("pat ").join(", "), calls);
    assert_eq!(printed.stderr.matches("PAT_RT_REGION_MAX").count(), 1);
}

#[test]
fn two_names_with_one_id_get_distinct_ones_from_craypat() {
    let program = with_both(child(|| {
        for name in ["first", "second", "first"] {
            timeprofile::begin_with_id(7, name);
            timeprofile::end(name).unwrap();
        }
    }));
    assert_eq!(program.run().lines_after("pat begin "), ["7 first", "100 second", "7 first"]);
}

#[test]
fn roctx_sees_balanced_ranges_when_they_span_a_pause() {
    use timeprofile::{begin, end};
    let program = with_both(child(|| {
        begin("before");
        tools::stop_capture();
        begin("paused");
        tools::start_capture();
        begin("during");
        end("during").unwrap();
        end("paused").unwrap();
        end("before").unwrap();

        begin("paused by another");
        std::thread::spawn(tools::stop_capture).join().unwrap();
        end("paused by another").unwrap();
        std::thread::spawn(tools::start_capture).join().unwrap();
        begin("last");
        tools::stop_capture();
        end("last").unwrap();
    }));
    assert_eq!(
        program.run().lines_after("roctx ").join(", "),
        "push before, pop, pause 0, resume 0, push during, pop, \
         push paused by another, pause 0, resume 0, pop, push last, pop, pause 0"
    );
}

#[test]
fn no_thread_calls_roctx_during_a_pause() {
    let program = with_both(child(|| {
        let toggle = || {
            for _ in 0..300 {
                tools::stop_capture();
                tools::start_capture();
            }
        };
        let controls = [std::thread::spawn(toggle), std::thread::spawn(toggle)];
        while !controls.iter().all(|control| control.is_finished()) {
            annotated_work();
        }
        annotated_work();
    }));
    let (mut is_paused, mut depth) = (false, 0);
    for call in program.run().lines_after("roctx ") {
        match call.split(' ').next().unwrap() {
            control @ ("pause" | "resume") => {
                assert_eq!(is_paused, control == "resume");
                is_paused = !is_paused;
            }
            edge => {
                depth += if edge == "push" { 1 } else { -1 };
                assert!(!is_paused && depth >= 0);
            }
        }
    }
    assert_eq!(depth, 0);
}

#[test]
fn a_forked_child_leaves_its_parents_tools_alone() {
    let program = with_both(child(|| {
        timeprofile::begin("parent");
        in_a_fork(|| {
            annotated_work();
            tools::stop_capture();
            timeprofile::end("parent").unwrap();
            assert!(!tools::roctx_enabled());
        });
        timeprofile::end("parent").unwrap();
    }));
    let printed = program.run();
    assert_eq!(printed.lines_after("roctx "), ["push parent", "pop"]);
    assert_eq!(printed.lines_after("pat "), ["begin 100 parent", "end 100"]);
}

#[test]
fn a_dropped_profile_and_a_finished_thread_pop_their_ranges() {
    let program = with_both(child(|| {
        timeprofile::TimeProfile::new("dropped").start(timeprofile::Kind::Io).unwrap();
        std::thread::spawn(|| timeprofile::begin("with\0nul")).join().unwrap();
    }));
    assert_eq!(
        program.run().lines_after("roctx "),
        ["push dropped.io", "pop", "push with\\0nul", "pop"]
    );
}

#[test]
fn capture_reaches_both_tools_once_for_each_change() {
    let calls =
        [tools::stop_capture, tools::start_capture, tools::start_capture, tools::stop_capture];
    let printed = with_both(child(|| calls.iter().for_each(|call| call()))).run();
    assert_eq!(printed.lines_after("roctx "), ["pause 0", "resume 0", "pause 0"]);
    assert_eq!(printed.lines_after("pat "), ["record 0", "record 1", "record 0"]);
}

#[test]
#[ignore = "needs AMD's libroctx64: see .ci/run"]
fn the_real_roctx_library_hands_a_profiler_the_same_ranges() {
    let (mut program, library) = (annotated(), tool("REAL_ROCTX"));
    let (tracer, folder) =
        (program.path("tracer.so"), std::path::Path::new(&library).parent().unwrap());
    build_stand_in("roctx_tracer.c", &tracer, &[&library]);
    let printed = program.env("LD_LIBRARY_PATH", folder).env("LD_PRELOAD", tracer).run();
    assert_eq!(printed.lines_after("roctx ").join(", "), ROCTX_RANGES);
    assert_eq!(
        program.env("LD_PRELOAD", "").run().lines_after("enabled "),
        ["true false"],
        "it is found by its name"
    );
}
