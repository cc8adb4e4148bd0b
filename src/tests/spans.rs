//! The layer for `tracing`.

use fastrand::Rng;
use tracing::{Dispatch, Span, debug_span, dispatcher, info_span};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;

use super::{at, on_thread, region, scripted, sums};
use crate::tracing::layer;
use crate::{Kind, Report, TimeProfile};

fn traced(test: impl FnOnce() + Send) {
    scripted(|| {
        let dispatch = Dispatch::new(tracing_subscriber::registry().with(layer()));
        dispatcher::with_default(&dispatch, test);
    });
}

/// The registry closes parents through the thread's own dispatcher.
fn on_traced_thread(work: impl FnOnce() + Send) {
    let dispatch = dispatcher::get_default(Dispatch::clone);
    on_thread(|| dispatcher::with_default(&dispatch, work));
}

fn stay(span: &Span, from: u64, to: u64) {
    at(from);
    span.in_scope(|| at(to));
}

fn row(path: &[&str]) -> (u64, u128, u128) {
    sums(Report::capture().region(path))
}

#[test]
fn spans_and_regions_nest_in_each_other() {
    traced(|| {
        for start in [0, 100, 200] {
            region("step", start, start + 50, || {
                info_span!("solve").in_scope(|| {
                    region("smooth", start + 10, start + 40, || {
                        stay(&info_span!("patch"), start + 15, start + 20);
                    });
                });
            });
        }
        assert_eq!(row(&["step"]), (3, 150, 30));
        assert_eq!(row(&["step", "solve"]), (3, 120, 30));
        assert_eq!(row(&["step", "solve", "smooth", "patch"]), (3, 15, 15));
    });
}

#[test]
fn a_span_is_one_call_under_its_parent_wherever_it_is_entered() {
    traced(|| {
        let read = info_span!("request").in_scope(|| info_span!("read"));
        stay(&read, 10, 20);
        on_traced_thread(|| region("busy", 30, 60, || stay(&read, 40, 45)));
        at(500);
        on_traced_thread(|| drop(read));
        assert_eq!((row(&["request", "read"]), row(&["busy"])), ((1, 15, 15), (1, 25, 25)));
        let elapsed = Report::capture().region(&["request", "read"]).unwrap().elapsed();
        assert_eq!(elapsed.as_nanos(), 35);
    });
}

#[test]
fn a_named_parent_or_none_overrides_what_is_open() {
    traced(|| {
        let parent = info_span!("parent");
        region("elsewhere", 0, 100, || {
            stay(&info_span!(parent: &parent, "child"), 10, 20);
            stay(&info_span!(parent: None, "root"), 30, 35);
        });
        drop(parent);
        assert_eq!([row(&["parent"]), row(&["parent", "child"])], [(0, 10, 0), (1, 10, 10)]);
        assert_eq!([row(&["root"]), row(&["elsewhere"])], [(1, 5, 5), (1, 85, 85)]);
    });
}

#[test]
fn a_span_that_is_filtered_out_passes_its_children_up() {
    scripted(|| {
        let all = tracing_subscriber::layer::Identity::new();
        let layers = layer().with_filter(LevelFilter::INFO).and_then(all);
        tracing::subscriber::with_default(tracing_subscriber::registry().with(layers), || {
            let hidden = info_span!("top").in_scope(|| debug_span!("hidden"));
            stay(&info_span!(parent: &hidden, "leaf"), 0, 7);
        });
        assert_eq!(row(&["top", "leaf"]), (1, 7, 7));
    });
}

#[test]
fn spans_that_exit_in_any_order_give_each_tick_to_the_latest_and_leave_nothing_open() {
    for seed in 0..50 {
        traced(|| {
            let mut rng = Rng::with_seed(seed);
            let spans = [info_span!("0"), info_span!("1"), info_span!("2")];
            let (mut open, mut expected) = (Vec::new(), [0; 3]);
            for now in 1..=40 {
                if open.is_empty() || rng.bool() {
                    let span = rng.usize(..3);
                    // Of several guards of one span, an exit ends the latest.
                    open.push((span, spans[span].enter()));
                } else {
                    let span = open[rng.usize(..open.len())].0;
                    drop(open.remove(open.iter().rposition(|it| it.0 == span).unwrap()));
                }
                open.last().into_iter().for_each(|&(span, _)| expected[span] += 1);
                at(now);
            }
            drop(open);
            drop(spans);
            region("after", 100, 101, || ());
            assert_eq!(row(&["after"]), (1, 1, 1));
            for (span, time) in expected.into_iter().enumerate().filter(|it| it.1 > 0) {
                assert_eq!(row(&[&span.to_string()]), (1, time, time), "seed {seed}");
            }
        });
    }
}

#[test]
fn more_spans_than_slots_are_all_timed() {
    traced(|| {
        let spans: Vec<_> = (0..5000).map(|_| info_span!("many")).collect();
        (0..).zip(&spans).for_each(|(start, span)| stay(span, 3 * start, 3 * start + 2));
        drop(spans);
        assert_eq!(row(&["many"]), (5000, 10_000, 10_000));
    });
}

#[test]
fn a_span_outlives_a_reset() {
    traced(|| {
        let (old, living) =
            info_span!("top").in_scope(|| (info_span!("old"), info_span!("living")));
        stay(&old, 0, 5);
        stay(&living, 5, 10);
        at(20);
        crate::reset();
        stay(&living, 30, 34);
        drop((old, living));
        let report = Report::capture();
        assert_eq!((row(&["top", "living"]), report.region(&["top", "old"])), ((0, 4, 4), None));
        assert_eq!(report.region(&["top", "living"]).unwrap().elapsed().as_nanos(), 14);
    });
}

#[test]
fn a_span_leaves_the_current_profile_alone() {
    traced(|| {
        let (tp, span) = (TimeProfile::new("cg"), info_span!("early"));
        let _total = tp.scope(Kind::Total);
        span.in_scope(|| drop(crate::scope(Kind::Comms)));
        assert_eq!(tp.stats(Kind::Comms).count(), 1);
    });
}

#[test]
fn a_function_of_the_crate_profiling_has_its_own_name() {
    traced(|| {
        stay(&info_span!("function_scope", tag = 3, "{}", "game::draw"), 0, 4);
        assert_eq!(row(&["game::draw"]), (1, 4, 4));
    });
}

#[test]
fn spans_past_the_limit_of_depth_are_counted_and_may_be_left_oldest_first() {
    use crate::report::{Count, MAX_DEPTH};
    traced(|| {
        let spans: Vec<_> = (0..2 * MAX_DEPTH).map(|_| info_span!("task")).collect();
        let entered: Vec<_> = spans.iter().map(Span::enter).collect();
        at(7);
        entered.into_iter().for_each(drop);
        drop(spans);
        assert_eq!(row(&["task"]), (MAX_DEPTH as u64, 7, 7));
        assert_eq!(Report::capture().counts()[Count::UntimedRegions], MAX_DEPTH as u64);
    });
}
