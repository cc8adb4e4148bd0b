use super::{
    MS, anonymous, job, job_with, launched, run, team, threaded, waiting, with_fact, worker,
};
use crate::Verdict::{Faster, Same, Slower, TooNoisy, Unjudged};
use crate::tests::{assert_snapshot, interval, merged, ranks, region, side_by_side};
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
    assert!(Diff::new(&old, &threaded(&[1])).to_string().contains("from 0.2.0 or earlier"));
    let [serial, parallel] = [(1, &[200][..]), (2, &[120, 120])]
        .map(|(launch, tasks)| launched(threaded(tasks), launch, tasks[0] * MS));
    assert!(failures(&anonymous(serial), &parallel).is_empty());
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

/// The paths in the table of a text, in order.
fn shown(diff: &Diff) -> Vec<String> {
    diff.rows().filter(|row| row.is_shown()).map(|row| row.path().join("/")).collect()
}

#[test]
fn a_slower_worker_shows_in_its_row_and_in_the_idle_time_of_its_team() {
    let diff = Diff::new(&team(1, &[100, 100]), &team(2, &[100, 160]));
    assert_eq!(shown(&diff), ["smooth", "smooth/patch", "(wall time)"]);
    assert_eq!(diff.to_string().matches("+30.00 ms").count(), 2, "{diff}");
}

#[test]
fn a_still_slower_run_does_not_hide_a_slowdown() {
    for last in [315.0, 1200.0, 1e6] {
        let new = repeats(&[300.0, 320.0, 310.0, 305.0, last]);
        assert!(failures(&repeats(&[100.0; 5]), &new).contains(&"solve".to_owned()));
    }
}

/// The whole gate, with its small rows, its wall time and its excuse for unmarked waiting.
#[test]
fn slower_new_runs_and_faster_old_ones_never_undo_a_slower_row() {
    let (mut random, mut checked) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..60 {
        let (runs, is_job) = (random.usize(1..8), random.bool());
        let typical = [(); 4].map(|()| 10f64.powf(3.0 * random.f64()));
        let mut sides = [1.0, 1.6].map(|most| {
            let typical =
                typical.map(|time| time * most * (1.0 - 0.6 * random.f64() * (most - 1.0)));
            let run = |_| typical.map(|time| time * (1.0 + 0.2 * random.f64()));
            (0..runs).map(run).collect::<Vec<_>>()
        });
        let mut slower = Vec::new();
        for _ in 0..5 {
            let [old, new] = sides.each_ref().map(|side| {
                let of_run = |(launch, times): (u64, &[f64; 4])| {
                    let rows: Vec<_> = ["a", "b", "c", "d"].into_iter().zip(*times).collect();
                    with_fact(run(launch, &rows), "ranks", 1 + u8::from(is_job))
                };
                merged(&(1..).zip(side).map(of_run).collect::<Vec<_>>())
            });
            let now = failures(&old, &new);
            assert!(slower.iter().all(|row| now.contains(row)), "{slower:?} to {now:?}: {sides:?}");
            (checked, slower) = (checked + slower.len(), now);
            let (side, factor) = (random.usize(..2), 1000f64.powf(random.f64()));
            sides[side][random.usize(..runs)][random.usize(..4)] *= [1.0 / factor, factor][side];
        }
    }
    assert!(checked > 300, "{checked}");
}

#[test]
fn ranks_that_became_faster_pass_though_they_wait_longer() {
    for (is_marked, word) in [(true, " waiting"), (false, " may be waiting")] {
        let [old, new] =
            [[700, 1000], [100, 800]].map(|times| merged(&job_with(is_marked, 1, &times, 1)));
        let diff = Diff::new(&old, &new).fail_above(10.0);
        assert_eq!(shown(&diff), ["compute", "wait", "(wall time)"], "{diff}");
        assert!(!diff.has_failed() && diff.to_string().contains(word), "{diff}");
        assert_eq!(diff.only("wait").has_failed(), !is_marked);
    }
}

#[test]
fn waiting_fails_only_through_the_wall_time() {
    let old = job(1, &[1000, 1000], 10);
    for old in [merged(&old), anonymous(merged(&old))] {
        assert!(failures(&old, &merged(&job(2, &[1000, 1000], 50))).is_empty());
    }
    let [old, new] = [10, 500].map(|halo| {
        let step = |_| {
            region("step", 0, (100 + halo) * MS, || waiting("halo", 100 * MS, (100 + halo) * MS))
        };
        launched(merged(&ranks(2, step)), halo, (100 + halo) * MS)
    });
    assert_eq!(failures(&old, &new), ["(wall time)"]);
    let [old, new] = [10, 50].map(|halo| merged(&job_with(false, 1, &[1000, 1000], halo)));
    assert_eq!(failures(&old, &new), ["halo"]);
}

#[test]
fn a_kind_does_not_fail_for_the_waiting_inside_it() {
    let [old, new] = [10, 50].map(|halo| {
        merged(&ranks(1, |_| {
            let profile = TimeProfile::new("cg");
            let _compute = profile.scope(Kind::Compute);
            interval(&profile, Kind::Comms, 100 * MS, (100 + halo) * MS);
        }))
    });
    assert!(failures(&old, &new).is_empty());
}

#[test]
fn work_that_one_rank_of_many_does_is_judged() {
    let [old, new] = [50, 80].map(|output| {
        merged(&ranks(20, |rank| match rank {
            0 => region("output", 0, output * MS, || ()),
            _ => waiting("barrier", 0, output * MS),
        }))
    });
    assert!(failures(&old, &new).contains(&"output".to_owned()));
}

#[test]
fn solves_that_moved_to_a_pool_are_judged_by_their_wall_time() {
    let [old, new] = [(1, 100), (4, 130)].map(|(threads, time)| {
        let solves = |thread: u32| {
            for turn in (u64::from(thread)..4).step_by(threads) {
                region("cg", turn * time * MS, (turn + 1) * time * MS, || ());
            }
        };
        merged(&ranks(1, |_| side_by_side(threads as u32, solves)))
    });
    for old in [anonymous(old.clone()), old] {
        let diff = Diff::new(&old, &new).fail_above(10.0).only("cg");
        assert!(diff.has_failed() && diff.to_string().contains("each call +30.0%"), "{diff}");
    }
}

#[test]
fn a_killed_run_another_program_and_unlike_repeats_get_no_verdict() {
    let old = run(1, &[("solve", 100.0)]);
    let mixed = merged(&[1, 2].map(|n| with_fact(run(n, &[("solve", 9.0)]), "threads", n)));
    for (new, reason) in [
        (Report { is_partial: true, ..run(2, &[("solve", 50.0)]) }, "the new run had not finished"),
        (
            with_fact(run(2, &[("mesh", 5.0)]), "executable", "mesher"),
            "demo and mesher are different programs",
        ),
        (mixed, "the new report mixes runs of 1 and 2 threads"),
    ] {
        let diff = Diff::new(&old, &new);
        assert!(diff.to_string().starts_with(&format!(" No verdict: {reason}.")), "{diff}");
        assert!(diff.verdict() == Unjudged && diff.rows().all(|row| row.verdict().is_none()));
        assert!(!diff.has_failed() && diff.fail_above(10.0).has_failed());
        assert_eq!(Diff::new(&new, &old).verdict(), Unjudged);
    }
    let renamed = with_fact(run(2, &[("solve", 50.0)]), "executable", "demo-new");
    assert_eq!(Diff::new(&old, &renamed).verdict(), Faster);
}

/// 200 rows, with a leaf 14 levels down that is called so often for so many milliseconds.
fn deep(launch: u64, leaf: &str, calls: u64, each: u64) -> Report {
    let end = (186 + calls * each) * MS;
    let mut reports = ranks(1, |_| {
        (0..13).for_each(|level| crate::begin(&format!("level {level}")));
        (0..186).for_each(|n| region(&format!("other {n}"), n * MS, (n + 1) * MS, || ()));
        (0..calls)
            .for_each(|n| region(leaf, (186 + n * each) * MS, (186 + (n + 1) * each) * MS, || ()));
        (0..13).rev().for_each(|level| crate::end(&format!("level {level}")).unwrap());
    });
    launched(reports.remove(0), launch, end)
}

#[test]
fn the_same_calls_on_fewer_threads_are_not_called_slower() {
    let in_a_row =
        |_| (0..4).for_each(|call| region("task", call * 50 * MS, (call + 1) * 50 * MS, || ()));
    let text = Diff::new(&threaded(&[50; 4]), &ranks(1, in_a_row)[0]).to_string();
    assert!(text.contains(" less parallel") && !text.contains("each"), "{text}");
}

#[test]
fn a_change_in_a_parent_is_told_as_that_of_its_own_time() {
    let with = |own: u64| {
        let solve = |_| region("solve", 0, (90 + own) * MS, || region("smooth", 0, 90 * MS, || ()));
        launched(ranks(1, solve).remove(0), own, (90 + own) * MS)
    };
    let text = Diff::new(&with(10), &with(40)).to_string();
    assert!(text.contains("each call +300.0% in self"), "{text}");
}

#[test]
fn the_cause_comes_first_without_the_rows_that_pass_it_on() {
    let five = |calls, each| merged(&Vec::from_iter((1..=5).map(|n| deep(n, "leaf", calls, each))));
    let old = five(10, 10);
    let diff = Diff::new(&old, &five(10, 20)).fail_above(10.0);
    assert_snapshot("diff-leaf.txt", &diff.to_string());
    assert!(diff.to_string().lines().count() <= 10 && diff.rows().next().unwrap().name() == "leaf");
    for text in (40..120).map(|width| diff.clone().width(width).to_string()) {
        assert!(text.contains(" 200.00 ms") || !text.contains("each call"), "{text}");
        assert!(text.contains(" 100.00 ms") || !text.contains("each call"), "{text}");
    }
    let narrow = diff.width(50).to_string();
    assert!(narrow.contains("+100.00 ms") && narrow.lines().all(|line| line.chars().count() <= 50));
    for (new, why) in
        [(five(20, 10), "10 → 20 calls\n"), (five(20, 15), "10 → 20 calls, each +50.0%")]
    {
        assert!(Diff::new(&old, &new).to_string().contains(why), "{}", Diff::new(&old, &new));
    }
    let diff = Diff::new(&deep(1, "leaf", 0, 0), &deep(2, "added", 1, 100)).fail_above(10.0);
    assert!(
        diff.has_failed() && matches!(&shown(&diff)[..], [row, _wall] if row.ends_with("added"))
    );
}

#[test]
fn long_generic_names_can_be_told_apart() {
    let name = |of: &str, function: &str| {
        format!("ocean::dynamics::solver::Multigrid<ocean::grid::Field<{of}>, Jacobi>::{function}")
    };
    let [old, new] = [10, 20].map(|time| {
        merged(&ranks(1, |_| {
            for (turn, of) in [(0, "f32"), (1, "f64")] {
                let (from, to) = (turn * time * MS, (turn + 1) * time * MS);
                region(&name(of, "cycle"), from, to, || {
                    region(&name(of, "smooth"), from, to, || ())
                });
            }
        }))
    });
    for width in [80, 120] {
        let text = Diff::new(&old, &new).width(width).to_string();
        let rows: Vec<_> = text.lines().filter(|line| line.contains("smooth")).collect();
        assert!(matches!(rows[..], [a, b] if a.contains("f32") && b.contains("f64")), "{text}");
    }
}

#[test]
fn a_change_of_the_peak_memory_is_shown() {
    let with =
        |mebibytes: u64| with_fact(run(1, &[("solve", 9.0)]), "peak_memory_bytes", mebibytes << 20);
    let text = |new| Diff::new(&with(100), &with(new)).to_string();
    assert!(
        text(400).contains("peak memory: 100.0 MiB → 400.0 MiB") && !text(101).contains("peak")
    );
}

#[cfg(feature = "json")]
#[test]
fn repeats_that_version_2_merged_compare_with_new_runs() {
    let mut saved = Vec::new();
    anonymous(run(1, &[("compute", 120.0)])).write_to(crate::Format::Json, &mut saved).unwrap();
    let repeat = |ms| {
        format!(
            r#"{{"processes":1,"ranks":[[0,0]],"wall_ns":{ms}000000,"knows_threads":true,"sums_ns":[[0,0],[0,0]],
            "slowest_ns":{{"9d494a2cb71bd3b5":[1,1,{ms}000000,{ms}000000]}}}}"#
        )
    };
    let repeats = format!("\"processes\":3,\"repeats\":[{}]", [39, 40, 41].map(repeat).join(","));
    let text = String::from_utf8(saved).unwrap().replace("\"processes\":1", &repeats);
    let old = Report::read_from(text.as_bytes()).unwrap();
    for (times, expected) in
        [([40.0; 3], Same), ([50.0; 3], Slower), ([40.0, 40.0, 70.0], TooNoisy)]
    {
        let new: Vec<_> = (1..).zip(times).map(|(n, time)| run(n, &[("compute", time)])).collect();
        let diff = Diff::new(&old, &merged(&new));
        let row = diff.rows().find(|row| row.name() == "compute").unwrap();
        assert_eq!((row.verdict(), row.old_time().unwrap().as_millis()), (Some(expected), 40));
    }
}

#[cfg(feature = "html")]
#[test]
fn the_page_says_what_was_compared() {
    let old = with_fact(run(1, &[("solve", 9.0)]), "started", "2026-01-01T12:00:00Z");
    let page = Diff::new(&old, &old).named("main/", "<b>.json").to_html();
    assert!(page.contains("<h1>main/ against &lt;b&gt;.json</h1>"));
    assert!(page.contains("Old: demo · 2026-01-01T12:00:00Z"));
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
        assert!(
            blind.has_failed() && blind.to_string().contains("cannot be judged: each row"),
            "{blind}"
        );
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
    assert_eq!(sum.old_time().unwrap().as_millis(), 101);
}
