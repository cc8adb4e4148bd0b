use std::fmt;
use std::panic::catch_unwind;

use super::{at, on_thread, region, scripted, sums};
use crate::report::MAX_PATHS;
use crate::report::{Count, MAX_DEPTH};
use crate::threads::{Settings, with_registry};
use crate::{Error, Report, begin, begin_with_id, end, function, iterations, region};

fn paths() -> Vec<String> {
    crate::output::names::paths(&Report::capture().measurements.regions)
}

#[test]
fn a_stored_guard_closes_its_region_and_those_inside_it() {
    scripted(|| {
        let outer = Box::new(crate::Region::new("outer"));
        at(10);
        let inner = crate::Region::new(&String::from("inner"));
        at(30);
        drop(outer);
        at(70);
        drop(inner);
        let report = Report::capture();
        assert_eq!(sums(report.region(&["outer"])), (1, 30, 10));
        assert_eq!(sums(report.region(&["outer", "inner"])), (1, 20, 20));
    });
}

#[test]
fn every_way_to_name_a_region_meets_in_one_path() {
    scripted(|| {
        let (number, name) = (1, String::from("level 1"));
        {
            region!("level 1");
        }
        {
            region!("level {}", number);
        }
        {
            region!("level {number}");
        }
        {
            region!(id: 3, name);
        }
        begin_with_id(4, &name);
        end("level 1").unwrap();
        assert_eq!(paths(), ["level 1"]);
        assert_eq!(Report::capture().region(&["level 1"]).unwrap().count(), 5);
    });
}

#[test]
fn a_function_is_named_by_its_path_also_from_a_closure() {
    fn timed<T>(_: T) {
        function!();
        let closure = || {
            function!();
        };
        [closure].iter().for_each(|closure| closure());
    }
    scripted(|| {
        timed(0u8);
        let name = "timeprofile::tests::regions::a_function_is_named_by_its_path_also_from_a_closure::timed";
        let name_of = |row: &crate::report::Row| row.name.split('<').next().unwrap().to_owned();
        assert_eq!(
            Report::capture().measurements.regions.rows().iter().map(name_of).collect::<Vec<_>>(),
            [name; 2]
        );
    });
}

#[test]
fn recursion_counts_once_in_the_flat_list() {
    fn descend(level: u64) {
        region("solve", level, 10 - level, || {
            if level < 4 {
                descend(level + 1)
            }
        });
    }
    scripted(|| {
        descend(0);
        let tree = Report::capture().measurements.regions;
        assert_eq!(sums(tree.get(&["solve", "solve"])), (1, 8, 2));
        let flat = crate::output::findings::flat::flatten(&tree, &tree.walk(), |_| true);
        let solve = flat.get(&["solve"]).unwrap();
        assert_eq!(
            (sums(solve), solve.mean().unwrap().as_nanos(), solve.min()),
            ((5, 10, 10), 6, Some(std::time::Duration::from_nanos(2)))
        );
    });
}

#[test]
fn after_an_early_return_or_a_panic_the_next_region_is_a_sibling() {
    scripted(|| {
        let returns_early = || {
            region!("returns");
            end("other")?;
            Ok::<(), Error>(())
        };
        let panics = || {
            region!("panics");
            begin("left open");
            std::panic::resume_unwind(Box::new(()))
        };
        assert!(returns_early().is_err() && catch_unwind(panics).is_err());
        region!("next");
        assert_eq!(paths(), ["returns", "panics", "panics > left open", "next"]);
    });
}

#[test]
fn a_wrong_end_names_both_regions_and_changes_nothing() {
    scripted(|| {
        assert!(matches!(end("io"), Err(Error::NoOpenRegion { .. })));
        begin("outer");
        region!("guarded");
        let before = Report::capture().measurements;
        let message = end("other").unwrap_err().to_string();
        assert!(
            message.starts_with(file!())
                && message.ends_with("\"other\": the innermost open region is \"guarded\""),
            "{message}"
        );
        assert!(matches!(end("guarded"), Err(Error::RegionNotBegun { .. })));
        assert_eq!(Report::capture().measurements, before);
    });
}

#[test]
fn a_missed_end_costs_one_row_and_is_reported() {
    scripted(|| {
        for step in 0..3 {
            begin("step");
            begin("inner");
            (step != 1).then(|| end("inner").unwrap());
            let slip = end("step").err();
            assert_eq!(matches!(slip, Some(Error::InnerRegionOpen { .. })), step == 1);
        }
        assert_eq!(paths(), ["step", "step > inner"]);
        assert_eq!(Report::capture().region(&["step"]).unwrap().count(), 3);
    });
}

#[test]
fn recursion_through_two_names_leaves_room_for_later_regions() {
    fn recurse(depth: u32) {
        for name in ["left", "right"].into_iter().filter(|_| depth > 0) {
            begin(name);
            recurse(depth - 1);
            end(name).unwrap();
        }
    }
    scripted(|| {
        recurse(17);
        region("later", 0, 5, || ());
        assert_eq!(sums(Report::capture().region(&["later"])), (1, 5, 5));
    });
}

#[test]
fn a_guard_closes_the_regions_inside_it_whose_guards_then_do_nothing() {
    scripted(|| {
        let outer = iterations("outer", 0..1);
        let mut inner = iterations("inner", 0..3);
        inner.next();
        at(4);
        drop(outer);
        let _again = (iterations("outer", 0..1), iterations("inner", 0..1));
        assert_eq!(inner.next(), Some(1));
        drop(inner);
        at(6);
        let report = Report::capture();
        assert_eq!(sums(report.region(&["outer", "inner", "iteration"])), (1, 4, 4));
        assert_eq!(sums(report.region(&["outer", "inner"])), (1, 6, 2));
        assert!(report.to_string().contains("2 regions had to be closed early"));
    });
}

#[test]
fn a_loop_has_a_child_for_its_turns_however_it_ends() {
    scripted(|| {
        let mut finished = iterations("finished", [2, 5, 9]);
        assert_eq!(finished.len(), 3);
        finished.by_ref().for_each(at);
        for step in iterations("broken", 10..) {
            at(step);
            if step == 11 {
                break;
            }
        }
        assert_eq!(iterations("empty", 0..0).count(), 0);
        let report = Report::capture();
        assert_eq!(sums(report.region(&["finished"])), (1, 9, 0));
        assert_eq!(sums(report.region(&["finished", "iteration"])), (3, 9, 9));
        assert_eq!(sums(report.region(&["broken", "iteration"])), (2, 2, 2));
        assert_eq!(
            (report.region(&["empty", "iteration"]), report.counts()[Count::RegionsClosedEarly]),
            (None, 0)
        );
    });
}

#[test]
fn open_regions_go_on_from_a_reset() {
    scripted(|| {
        region("warm-up", 0, 1, || ());
        for step in iterations("loop", 0..2) {
            begin("inner");
            if step == 0 {
                at(5);
                crate::reset();
            }
            at(8 + step);
            end("inner").unwrap();
        }
        assert_eq!(paths(), ["loop", "loop > iteration", "loop > iteration > inner"]);
        assert_eq!(sums(Report::capture().region(&["loop", "iteration", "inner"])), (1, 4, 4));
        let turns = Report::capture().region(&["loop", "iteration"]).unwrap();
        assert_eq!((turns.count(), turns.min(), turns.mean()), (1, turns.max(), turns.max()));
    });
}

#[test]
fn threads_merge_by_path() {
    scripted(|| {
        region!("main");
        for _ in 0..8 {
            on_thread(|| (0..1000).for_each(|turn| region("work", turn, turn + 1, || ())));
        }
        let report = Report::capture();
        assert_eq!(sums(report.region(&["work"])), (8000, 8000, 8000));
        assert!(report.to_string().contains(" · 2 threads · "), "{report}");
    });
}

#[test]
fn past_the_limit_of_levels_the_time_stays_with_the_parent() {
    scripted(|| {
        let mut guards: Vec<_> = (0..5 * MAX_DEPTH).map(|_| iterations("deep", 0..2)).collect();
        (0..5 * MAX_DEPTH).for_each(|_| begin("deep"));
        at(7);
        (0..5 * MAX_DEPTH).for_each(|_| end("deep").unwrap());
        assert_eq!(guards.last_mut().unwrap().by_ref().count(), 2);
        while guards.pop().is_some() {}
        region("after", 7, 8, || ());
        let report = Report::capture();
        assert_eq!(sums(report.region(&["deep"; MAX_DEPTH])), (1, 7, 7));
        assert_eq!(sums(report.region(&["after"])), (1, 1, 1));
        assert_eq!(report.counts()[Count::UntimedRegions], 9 * MAX_DEPTH as u64 + 2);
        assert_eq!(report.counts()[Count::RegionsClosedEarly], 0);
    });
}

#[test]
fn past_the_limit_of_paths_known_ones_are_still_timed() {
    scripted(|| {
        region("parent", 0, 9, || {
            for number in 0..MAX_PATHS + 4 {
                region!("{number}");
            }
            region("new", 1, 4, || region("0", 2, 3, || ()));
            region("0", 4, 6, || ());
        });
        let report = Report::capture();
        assert_eq!(
            [&["parent"][..], &["parent", "0"]].map(|path| sums(report.region(path))),
            [(1, 9, 7), (2, 2, 2)]
        );
        assert_eq!(
            (report.measurements.regions.rows().len(), report.counts()[Count::UntimedRegions]),
            (MAX_PATHS, 7)
        );
    });
}

#[test]
fn a_display_that_builds_a_name_may_open_regions_and_may_fail() {
    struct Timed;
    impl fmt::Display for Timed {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            region!("format {}", std::hint::black_box(1));
            Report::capture();
            f.write_str("half")?;
            Err(fmt::Error)
        }
    }
    scripted(|| {
        region!("first {Timed} second");
        assert_eq!(paths(), ["format 1", "first half"]);
    });
}

#[test]
fn a_skipped_crates_regions_are_left_out_from_then_on() {
    scripted(|| {
        let work = || {
            region!("literal");
            region!("built {}", std::hint::black_box(1));
        };
        work();
        let skip = |name: &str| {
            with_registry(|registry| {
                registry.configure(Settings {
                    skipped: vec![crate::account::Skipped::new(name).into()],
                    ..Settings::default()
                })
            })
        };
        skip("timeprofile");
        work();
        skip("time");
        work();
        assert_eq!(Report::capture().region(&["literal", "built 1"]).unwrap().count(), 2);
    });
}
