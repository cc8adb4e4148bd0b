use super::{MS, anonymous, job, launched, run, threaded, worker};
use crate::Verdict::{Faster, Same, Slower, TooNoisy};
use crate::tests::{assert_snapshot, at, interval, merged, ranks, region, side_by_side};
use crate::{Diff, Kind, Report, TimeProfile};

/// The paths of the rows that fail a bound of 10%.
fn failures(old: &Report, new: &Report) -> Vec<String> {
    let diff = Diff::new(old, new).fail_above(10.0);
    let rows = diff.rows().filter(|row| row.verdict() == Some(Slower));
    let paths: Vec<_> = rows.map(|row| row.path().join("/")).collect();
    assert_eq!(diff.has_failed(), !paths.is_empty());
    paths
}

/// Runs in which `solve` takes these milliseconds.
fn repeats(times: &[f64]) -> Report {
    let of_time =
        |(launch, &time)| run(launch, &[("set up", 400.0), ("solve", time), ("tiny", 1.0)]);
    merged(&(1..).zip(times).map(of_time).collect::<Vec<_>>())
}

#[test]
fn the_busiest_thread_is_judged() {
    assert_eq!(failures(&threaded(&[100, 100]), &threaded(&[190, 10])), ["task"]);
    assert!(failures(&threaded(&[200]), &threaded(&[120, 120])).is_empty());
}

#[test]
fn a_report_that_lacks_its_threads_is_compared_by_their_sum() {
    let old = anonymous(threaded(&[120, 80]));
    assert!(failures(&old, &threaded(&[120, 80])).is_empty());
    assert_eq!(failures(&old, &threaded(&[120, 120])), ["task"]);
}

#[test]
fn the_slowest_rank_is_judged() {
    let [old, new] = [[100; 4], [40, 280, 40, 40]].map(|times| merged(&job(1, &times, 1)));
    assert!(failures(&old, &new).contains(&"compute".to_owned()));
}

#[test]
fn the_slowest_forked_worker_is_judged() {
    let [old, new] = [20.0, 80.0].map(|time| {
        let parents = (1..=3).map(|launch| run(launch, &[("wait", 100.0)]));
        let kind_set = |parent| [worker(&parent, 1, 10.0), worker(&parent, 2, time), parent];
        merged(&parents.flat_map(kind_set).collect::<Vec<_>>())
    });
    assert_eq!(failures(&old, &new), ["work"]);
}

#[test]
fn a_side_that_lacks_ranks_is_pointed_out() {
    let ranks = job(1, &[40, 280], 1);
    let text = Diff::new(&merged(&ranks), &ranks[0]).to_string();
    assert!(text.contains("new report lacks some ranks") && !text.contains("old report"), "{text}");
}

#[test]
fn time_outside_every_timer_is_judged() {
    let old = run(1, &[("solve", 200.0)]);
    assert_eq!(failures(&old, &launched(old.clone(), 2, 800 * MS)), ["(wall time)"]);
}

#[test]
fn a_renamed_profile_is_judged() {
    let [old, new] = [("cg", 10), ("pcg", 100)].map(|(name, time)| {
        let report = ranks(1, |_| interval(&TimeProfile::new(name), Kind::Compute, 0, time * MS));
        launched(merged(&report), 1, 2000 * MS)
    });
    assert_eq!(failures(&old, &new), ["(all profiles)"]);
}

#[test]
fn a_change_must_pass_the_bound_and_the_scatter() {
    let old = repeats(&[99.0, 100.0, 101.0]);
    for (times, expected) in [
        ([124.0, 125.0, 126.0], Slower),
        ([74.0, 75.0, 76.0], Faster),
        ([104.0, 105.0, 106.0], Same),
        ([100.0, 101.0, 174.0], TooNoisy),
        ([70.0, 100.0, 130.0], TooNoisy),
    ] {
        let diff = Diff::new(&old, &repeats(&times)).fail_above(10.0);
        assert_eq!((diff.verdict(), diff.has_failed()), (expected, expected == Slower), "{diff}");
    }
    assert!(Diff::new(&old, &repeats(&[100.0, 150.0])).fail_above(10.0).has_failed());
}

#[test]
fn the_runs_that_it_asks_for_do_settle_it() {
    let [old, new] = [[90.0, 100.0, 110.0], [115.0, 125.0, 135.0]];
    let diff = Diff::new(&repeats(&old), &repeats(&new)).fail_above(10.0);
    assert_snapshot("diff-noisy.txt", &diff.to_string());
    let runs = diff.rows().find(|row| row.name() == "solve").unwrap().runs_to_settle().unwrap();
    let [old, new] = [old, new].map(|times| repeats(&times.repeat(runs.div_ceil(3))));
    assert_eq!(failures(&old, &new), ["solve"]);
}

#[test]
fn noise_in_forty_rows_seldom_fails_and_a_slowdown_among_them_does() {
    let names: Vec<_> = (0..40).map(|row| format!("row {row}")).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut side = |noise: f64, first: f64| {
        let of_launch = |launch| {
            let mut noisy = |time: f64| time * (1.0 + noise * random.f64().powi(2));
            let times = std::iter::once(first).chain([10.0; 39]);
            let rows = names.iter().zip(times).map(|(name, time)| (&**name, noisy(time)));
            run(launch, &rows.collect::<Vec<_>>())
        };
        merged(&(1..=5).map(of_launch).collect::<Vec<_>>())
    };
    let alarms = (0..20).filter(|_| !failures(&side(1.0, 100.0), &side(1.0, 100.0)).is_empty());
    assert!(alarms.count() <= 1);
    assert!((0..5).all(|_| failures(&side(0.1, 100.0), &side(0.1, 125.0)) == ["row 0"]));
}

#[test]
fn users_choose_the_rows_that_count() {
    let old = run(1, &[("solve", 1000.0), ("Output", 20.0), ("tiny", 1.0)]);
    let new = run(2, &[("solve", 1000.0), ("Output", 40.0), ("tiny", 5.0)]);
    let diff = || Diff::new(&old, &new).fail_above(10.0);
    assert!(diff().has_failed() && diff().only("solve").only("OUT").has_failed());
    assert!(diff().ignore("output").min_share(0.1).has_failed());
    for passing in [diff().ignore("output"), diff().only("solve"), diff().min_share(5.0)] {
        assert!(!passing.has_failed(), "{passing}");
    }
    let mistyped = diff().only("slove");
    assert!(mistyped.has_failed() && mistyped.to_string().contains("matches \"slove\""));
    let shows = |diff: Diff| ["Output", "solve", "tiny"].map(|row| diff.to_string().contains(row));
    assert_eq!([diff(), diff().show_all()].map(shows), [[true, false, false], [true; 3]]);
}

#[test]
fn the_wall_times_of_two_moments_of_one_run_are_not_compared() {
    let (old, mut new) = (run(1, &[("solve", 100.0)]), run(1, &[("solve", 100.0)]));
    new.collected.insert("wall_ns".into(), (900 * MS).into());
    assert!(failures(&old, &new).is_empty());
    assert_eq!(failures(&old, &launched(new, 2, 900 * MS)), ["(wall time)"]);
}

#[test]
fn a_caller_that_waits_for_a_slower_worker_is_marked() {
    let [old, new] = [100, 150].map(|slowest| {
        let reports = ranks(1, |_| {
            region("smooth", 0, slowest * MS, || {
                let here = crate::here();
                side_by_side(2, |thread| {
                    let _task = here.enter();
                    region("patch", 0, [100, slowest][thread as usize] * MS, || at(0));
                });
            })
        });
        merged(&reports)
    });
    let text = Diff::new(&old, &new).to_string();
    let marked: Vec<_> = text.lines().filter(|line| line.contains('‖')).collect();
    assert!(matches!(marked[..], [row, _note] if row.starts_with(" smooth  ")), "{text}");
    assert!(text.contains("smooth > patch"), "{text}");
}

#[test]
fn a_pass_says_that_a_renamed_row_was_not_judged() {
    let old = run(1, &[("solve", 1000.0), ("output", 20.0)]);
    for (name, time, is_noted) in [("write", 60.0, true), ("output", 20.0, false)] {
        let new = run(2, &[("solve", 1000.0), (name, time)]);
        let text = Diff::new(&old, &new).fail_above(10.0).to_string();
        assert!(text.contains("Passed"), "{text}");
        assert_eq!(text.contains("New and gone rows cannot fail"), is_noted, "{text}");
    }
}

#[test]
fn a_check_that_judges_nothing_does_not_pass() {
    let [old, new] = [2.0, 8.0].map(|time| run(1, &[("solve", 1000.0), ("tiny", time)]));
    let diff = || Diff::new(&old, &new);
    for blind in [diff().only("tiny"), diff().ignore(""), Diff::new(&Report::default(), &new)] {
        let blind = blind.fail_above(10.0);
        assert!(blind.has_failed() && blind.to_string().contains("nothing was judged"), "{blind}");
    }
    assert!(diff().fail_above(f64::NAN).has_failed());
}

#[test]
fn the_sum_of_a_table_is_no_less_than_its_longest_row() {
    let work = |thread: u32| {
        crate::tests::region("log", 0, MS, || ());
        crate::tests::region("solve", MS, [101, 11][thread as usize] * MS, || ());
        crate::tests::at(0);
    };
    let report = ranks(1, |_| crate::tests::side_by_side(2, work)).remove(0);
    let diff = Diff::new(&report, &report);
    let sum = diff.rows().find(|row| row.name() == "(all regions)").unwrap();
    assert_eq!(sum.old_time().unwrap().as_millis(), 100);
}
