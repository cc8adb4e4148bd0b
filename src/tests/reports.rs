use std::time::Duration;

use super::{at, capture_as, interval, job_reports, merged, ranks, region, scripted, sums};
use crate::Kind::{Compute, Io, Total};
use crate::{Diff, Report, TimeProfile, Value};

#[test]
fn since_gives_one_step() {
    scripted(|| {
        let tp = TimeProfile::new("p");
        interval(&tp, Io, 0, 1);
        region("setup", 1, 2, || ());
        crate::begin("run");
        interval(&tp, Compute, 2, 100);
        let _total = tp.scope(Total);
        let earlier = Report::capture();
        region("step", 100, 120, || {
            interval(&tp, Compute, 101, 103);
            interval(&tp, Compute, 104, 110);
        });
        let step = Report::capture().since(&earlier);
        let compute = step.profile("p", Compute).unwrap();
        assert_eq!(
            (sums(compute), compute.min(), compute.stddev()),
            ((2, 8, 8), None, Some(Duration::from_nanos(2)))
        );
        assert_eq!(
            (sums(step.profile("p", Total)), sums(step.region(&["run"]))),
            ((0, 20, 12), (0, 20, 0))
        );
        assert_eq!((step.profile("p", Io), step.region(&["setup"])), (None, None));
    });
}

#[test]
fn since_reports_from_a_reset_in_between() {
    for reset in [|_: &TimeProfile| crate::reset(), |tp: &TimeProfile| tp.reset().unwrap()] {
        scripted(|| {
            let tp = TimeProfile::new("p");
            interval(&tp, Compute, 0, 5);
            let earlier = Report::capture();
            reset(&tp);
            interval(&tp, Compute, 10, 20);
            interval(&tp, Compute, 20, 30);
            let compute = Report::capture().since(&earlier).profile("p", Compute).unwrap();
            assert_eq!((sums(compute), compute.min()), ((2, 20, 20), None));
        });
    }
}

#[test]
fn since_is_not_misled_by_the_reset_of_one_profile_among_several_of_its_name() {
    scripted(|| {
        let [kept, emptied] = ["cg"; 2].map(TimeProfile::new);
        interval(&kept, Compute, 0, 200);
        super::on_thread(|| interval(&emptied, Compute, 200, 250));
        let earlier = Report::capture();
        interval(&emptied, Compute, 300, 303);
        emptied.reset().unwrap();
        interval(&emptied, Compute, 400, 410);
        let later = Report::capture();
        let step = later.since(&earlier);
        assert_eq!(sums(later.profile("cg", Compute)), (2, 210, 210));
        assert_eq!([step.profile("cg", Compute), step.global(Compute)].map(sums), [(2, 13, 13); 2]);
        #[cfg(feature = "json")]
        {
            let mut saved = Vec::new();
            later.write_to(crate::Format::Json, &mut saved).unwrap();
            assert_eq!(Report::read_from(&saved[..]).unwrap(), later);
        }
    });
}

#[test]
fn ranks_may_hold_different_timers_or_none() {
    let held = [&["A", "B"][..], &["C", "A"], &[]];
    let reports =
        ranks(3, |rank| held[rank as usize].iter().for_each(|name| region(name, 0, 0, || ())));
    let job = merged(&reports);
    assert_eq!(
        ["A", "B", "C"].map(|name| job.region(&[name]).unwrap().total_over_ranks().unwrap().ranks),
        [2, 1, 1]
    );
}

#[test]
fn self_time_is_worked_out_on_each_rank_before_merging() {
    let reports = ranks(2, |rank| {
        region("parent", 0, 10, || {
            if rank == 0 {
                region("child", 1, 9, || ())
            }
        })
    });
    let spread = merged(&reports).region(&["parent"]).unwrap().self_time_over_ranks().unwrap();
    assert_eq!((spread.min.as_nanos(), spread.max.as_nanos(), spread.slowest_rank), (2, 10, 1));
}

#[test]
fn the_order_of_merging_does_not_matter() {
    let reports = job_reports();
    let pairs = [
        merged(&[reports[3].clone(), reports[1].clone()]),
        merged(&[reports[2].clone(), reports[0].clone()]),
    ];
    assert_eq!(merged(&pairs), merged(&reports));
    let spread = merged(&reports).profile("heat", Compute).unwrap().total_over_ranks().unwrap();
    assert_eq!([spread.min, spread.mean, spread.max].map(|time| time.as_millis()), [390, 500, 800]);
    assert_eq!((spread.slowest_rank, spread.imbalance()), (2, 1.6));
}

#[test]
fn a_jobs_rate_is_all_work_over_the_mean_ranks_wall_time_however_often_it_was_repeated() {
    let rate = |report: Report| {
        let stats = report.profile("heat", Compute).unwrap();
        stats.flops() as f64 / report.time_for_rates(&stats).unwrap()
    };
    assert_eq!(rate(merged(&job_reports())), 20.0);
    assert_eq!(rate(merged(&[job_reports(), job_reports()].concat())), 20.0);
    assert_eq!(rate(job_reports().remove(0)), 5.0);
}

#[test]
fn metadata_that_differs_is_not_passed_off_as_everyones() {
    let mut reports = job_reports();
    for (rank, report) in reports.iter_mut().enumerate() {
        report.metadata.extend([("mesh".into(), "cube".into()), ("cells".into(), rank.into())]);
    }
    let job = merged(&reports);
    assert_eq!(
        ["mesh", "cells", "threads"].map(|key| job.metadata(key).unwrap().to_string()),
        ["cube", "(varies)", "4"]
    );
}

#[test]
fn a_rank_speaks_for_its_job_but_a_run_not_for_its_repeats() {
    for (mut reports, expected) in [(job_reports(), "ilu"), (vec![run_of(&[]); 3], "(varies)")] {
        reports[1].metadata.insert("preconditioner".into(), "ilu".into());
        assert_eq!(merged(&reports).metadata("preconditioner"), Some(&expected.into()));
    }
}

#[test]
fn repeats_are_shown_with_the_threads_and_cpu_time_of_one() {
    let mut run = run_of(&[("a", 1.0)]);
    run.collected.extend([("threads".into(), 4.into()), ("user_ns".into(), 2e9.into())]);
    let repeats = merged(&vec![run.clone(); 3]);
    assert!(repeats.to_string().contains("3 runs × 4 threads · user 2.000 s"), "{repeats}");
    assert!(!Diff::new(&run, &repeats).to_string().contains("threads"));
}

#[test]
fn a_partial_or_empty_report_passes_no_bound() {
    let whole = run_of(&[("a", 100.0)]);
    for new in [Report { is_partial: true, ..run_of(&[("a", 20.0)]) }, run_of(&[])] {
        let diff = Diff::new(&whole, &new);
        assert!(!diff.has_failed());
        let diff = diff.fail_above(10.0);
        assert!(diff.has_failed() && diff.to_string().contains("cannot be judged"), "{diff}");
    }
}

#[test]
fn values_keep_what_a_double_cannot_hold() {
    let values: [Value; 5] =
        [u64::MAX.into(), f64::NAN.into(), 0.1f32.into(), (-3).into(), 1e-8.into()];
    assert_eq!(
        values.map(|value| value.to_string()),
        ["18446744073709551615", "NaN", "0.1", "-3", "1e-8"]
    );
}

/// Regions that follow each other, with their milliseconds.
pub(super) fn run_of(regions: &[(&str, f64)]) -> Report {
    let mut report = Report::default();
    scripted(|| {
        let mut now = 0;
        for (name, milliseconds) in regions {
            region(name, now, now + (milliseconds * 1e6) as u64, || ());
            now += (milliseconds * 1e6) as u64;
        }
        at(now);
        report = capture_as(0, 1);
    });
    report
}

#[test]
fn a_diff_fails_only_on_a_slowdown_that_matters() {
    let fails = |old: &[(&str, f64)], new: &[(&str, f64)]| {
        Diff::new(&run_of(old), &run_of(new)).fail_above(10.0).has_failed()
    };
    assert!(fails(&[("big", 1000.0), ("part", 100.0)], &[("big", 1000.0), ("part", 111.0)]));
    assert!(fails(&[("old name", 100.0)], &[("new name", 200.0)]));
    assert!(!fails(&[("big", 100.0)], &[("big", 110.0)]));
    assert!(!fails(&[("big", 100.0)], &[("big", 10.0)]));
    assert!(!fails(&[("big", 1000.0), ("tiny", 1.0)], &[("big", 1000.0), ("tiny", 9.0)]));
    assert!(!fails(&[("brief", 0.1)], &[("brief", 0.9)]));
    assert!(!fails(&[("big", 1000.0)], &[("big", 1000.0), ("new", 50.0)]));
    assert!(!Diff::new(&run_of(&[("big", 1.0)]), &run_of(&[("big", 99.0)])).has_failed());
}

#[test]
fn a_diff_compares_the_means_of_repeats() {
    let repeats = merged(&[run_of(&[("a", 90.0)]), run_of(&[("a", 110.0)])]);
    let single = run_of(&[("a", 100.0)]);
    assert!(!Diff::new(&single, &repeats).fail_above(0.0).has_failed());
    assert!(!Diff::new(&repeats, &single).fail_above(0.0).has_failed());
}

#[test]
fn every_row_is_listed_once_and_found_again_by_its_path() {
    use crate::Section;
    let report = super::varied_report();
    let paths: Vec<_> =
        report.rows().map(|row| format!("{} {}", row.section(), row.path().join("/"))).collect();
    assert_eq!(
        [0, 1, 7, 15].map(|at| paths[at].as_str()),
        ["profiles cg/total", "profiles cg/init", "global total", "regions solve/level 1/solve"]
    );
    assert_eq!(paths.len(), 16);
    for (row, path) in report.rows().map(|row| (row, row.path())) {
        let found = match row.section() {
            Section::Profiles => report.profile(path[0], path[1]),
            Section::Global => report.global(path[0]),
            Section::Regions => report.region(&path),
        };
        assert_eq!((found, path.last()), (Some(row.stats()), Some(&row.name())));
    }
}
