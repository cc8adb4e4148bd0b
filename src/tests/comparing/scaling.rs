use super::{MS, anonymous, job, job_with, launched, run, team, threaded, waiting, with_fact};
use crate::Bottleneck::{Communication, IdleThreads, LoadBalance, Unknown, Work};
use crate::tests::{assert_snapshot, merged, ranks, region, side_by_side};
use crate::{Bottleneck, MergeError, Report, Scaling, ScalingError, Study};

fn study(reports: impl IntoIterator<Item = Report>) -> Study {
    let mut study = Study::default();
    reports.into_iter().enumerate().for_each(|(at, report)| study.add(at, report).unwrap());
    study
}

/// Milliseconds, speed-up and efficiency.
fn measurements(scaling: &Scaling, name: &str) -> Vec<(u128, f64, f64)> {
    let points = scaling.rows().find(|row| row.name() == name).unwrap().points();
    points
        .map(|at| (at.time.unwrap().as_millis(), at.speed_up.unwrap(), at.efficiency.unwrap()))
        .collect()
}

/// Its name, the milliseconds lost, and to what.
fn limit(scaling: &Scaling) -> Option<(&str, u128, Bottleneck)> {
    scaling.limit().map(|limit| (limit.row.name(), limit.lost.as_millis(), limit.bottleneck))
}

#[test]
fn ranks_repeats_and_whole_jobs_make_a_study_in_any_order() {
    let whole = vec![merged(&job(4, &[200, 400, 100, 100], 10))];
    let mut reports =
        [job(1, &[800], 0), job(2, &[390, 390], 5), job(3, &[410, 410], 5), whole].concat();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..10 {
        random.shuffle(&mut reports);
        let scaling = study(reports.clone()).finish().unwrap();
        assert_eq!(
            measurements(&scaling, "compute"),
            [(800, 1.0, 1.0), (400, 2.0, 1.0), (400, 2.0, 0.5)]
        );
        assert_eq!(measurements(&scaling, "(all regions)")[2].0, 410);
        assert_snapshot("scaling.txt", &scaling.to_string());
    }
}

#[test]
fn a_weak_study_expects_constant_time() {
    let scaling =
        study([job(1, &[100; 2], 25), job(2, &[100; 8], 100)].concat()).finish().unwrap().weak();
    assert_eq!(measurements(&scaling, "compute")[1], (100, 4.0, 1.0));
    assert_eq!(measurements(&scaling, "halo")[1], (100, 1.0, 0.25));
    assert_eq!(limit(&scaling), Some(("halo", 75, Communication)));
}

#[test]
fn the_cause_is_named_and_not_the_wait_for_it() {
    for (computing, halo, expected) in [
        ([100; 4], 1, None),
        ([100; 4], 50, Some(("halo", 50, Communication))),
        ([200; 4], 1, Some(("compute", 100, Work))),
        ([40, 280, 40, 40], 1, Some(("compute", 180, LoadBalance))),
        ([130, 130, 130, 10], 1, Some(("compute", 30, LoadBalance))),
    ] {
        let scaling =
            study([job(1, &[400], 0), job(2, &computing, halo)].concat()).finish().unwrap();
        assert_eq!(limit(&scaling), expected, "{scaling}");
    }
}

#[test]
fn runs_of_one_rank_are_grouped_by_their_threads() {
    let scaling = study([threaded(&[200]), threaded(&[190, 10])]).finish().unwrap();
    assert_eq!((scaling.key(), limit(&scaling)), ("threads", Some(("task", 90, IdleThreads))));
}

#[test]
fn a_caller_is_not_blamed_for_waiting_for_its_workers() {
    let [one, two] = [&[200][..], &[190, 10]].map(|tasks| {
        let mut report = team(tasks.len() as u64, tasks);
        report.metadata.insert("pool".into(), tasks.len().to_string().into());
        report
    });
    for key in ["threads", "pool"] {
        let scaling = study([one.clone(), two.clone()]).by(key).unwrap();
        assert_eq!(
            (scaling.sizes(), limit(&scaling)),
            (&[1.0, 2.0][..], Some(("smooth", 90, IdleThreads)))
        );
    }
}

#[test]
fn threads_without_a_cpu_are_not_called_idle() {
    let with = |queued: u64| {
        let mut two = team(2, &[380, 20]);
        let queue = &mut two.measurements.activity.as_mut().unwrap().run_queue;
        (queue.nanos, queue.of_all_threads) = (queued * MS, queued * MS);
        study([team(1, &[400]), two]).finish().unwrap()
    };
    assert_eq!(limit(&with(190)), Some(("(wall time)", 180, Bottleneck::Descheduled)));
    assert_eq!(limit(&with(57)), Some(("smooth", 180, IdleThreads)));
    assert!(with(57).to_string().contains("At 2, a thread was ready but had no CPU for 15%"));
}

#[test]
fn time_outside_every_timer_can_be_the_limit() {
    let reports = [(1, 400), (4, 100)].map(|(cores, time)| {
        let mut report = launched(run(cores, &[("solve", time as f64)]), cores, (time + 200) * MS);
        report.metadata.insert("cores".into(), cores.into());
        report
    });
    assert_eq!(limit(&study(reports).by("cores").unwrap()), Some(("(wall time)", 150, Work)));
}

#[test]
fn one_rank_may_set_the_key_for_its_job() {
    let reports = [1, 2].map(|nodes| {
        let mut ranks = job(nodes, &[100 / nodes; 2], 0);
        ranks[1].metadata.insert("nodes".into(), nodes.into());
        ranks
    });
    assert_eq!(study(reports.concat()).by("nodes").unwrap().sizes(), [1.0, 2.0]);
}

#[test]
fn what_makes_no_study_is_refused() {
    let (one, two) = (job(1, &[400], 0), job(2, &[200; 2], 0));
    let error = |reports: &[&[Report]], key| study(reports.concat()).by(key).unwrap_err();
    assert_eq!(error(&[&two], "ranks"), ScalingError::OneSize("ranks".into()));
    assert_eq!(
        error(&[&one, &two], "mesh"),
        ScalingError::NoSize { name: "0".into(), key: "mesh".into() }
    );
    assert_eq!(
        error(&[&one, &two, &one], "ranks"),
        MergeError::CountedTwice("0".into(), "3".into()).into()
    );
    let killed = Report { is_partial: true, ..one[0].clone() };
    assert_eq!(Study::default().add("killed", killed), Err(ScalingError::Partial("killed".into())));
    let lacking = study([&one, &two[..1]].concat()).finish().unwrap();
    assert!(lacking.to_string().contains("At 2, not all ranks are here"));
}

#[test]
fn sizes_too_far_apart_for_a_ratio_give_no_speed_up() {
    let sized = |(launch, size): (u64, f64)| {
        let mut report = run(launch, &[("solve", 10.0)]);
        report.metadata.insert("n".into(), size.into());
        report
    };
    let scaling = study([(1, 1e-300), (2, 1e300)].map(sized)).by("n").unwrap().weak();
    assert!(scaling.rows().all(|row| row.point(1).speed_up.is_none()), "{scaling}");
}

#[test]
fn a_barrier_is_not_blamed_when_serial_work_costs_as_much() {
    // Outside every timer, 70 ms do not scale. The barrier itself takes 1 ms.
    let reports = [&[400][..], &[100, 100, 100, 180]].map(|computing| {
        let end = (computing.iter().max().unwrap() + 1) * MS;
        let reports = ranks(computing.len() as u32, |rank| {
            let done = computing[rank as usize] * MS;
            region("compute", 0, done, || ());
            waiting("barrier", done, end);
        });
        let launch = computing.len() as u64;
        reports
            .into_iter()
            .map(|report| launched(report, launch, end + 70 * MS))
            .collect::<Vec<_>>()
    });
    assert_eq!(
        limit(&study(reports.concat()).finish().unwrap()),
        Some(("compute", 80, LoadBalance))
    );
}

#[test]
fn work_is_not_taken_for_a_wait_when_one_rank_has_less_of_it() {
    let scaling = study([job(1, &[400], 0), job(2, &[220, 220, 220, 110], 1)].concat());
    assert_eq!(limit(&scaling.finish().unwrap()), Some(("compute", 120, Work)));
}

#[test]
fn each_size_has_its_efficiencies_even_if_the_slow_rank_differs_between_repeats() {
    let reports = [job(1, &[400], 0), job(2, &[100, 300], 100), job(3, &[300, 100], 100)];
    let scaling = study(reports.concat()).finish().unwrap();
    let last = scaling.efficiencies().last().unwrap();
    assert_eq!((last.load_balance, last.communication), (Some(2.0 / 3.0), Some(0.75)));
}

#[test]
fn a_job_that_measured_no_waiting_gets_no_cause() {
    let reports = [job_with(false, 1, &[400], 0), job_with(false, 2, &[40, 280, 40, 40], 1)];
    let scaling = study(reports.concat()).finish().unwrap();
    let limit = scaling.limit().unwrap();
    assert!(limit.bottleneck == Unknown && limit.waiting.is_none(), "{scaling}");
}

#[test]
fn threads_that_do_not_enter_are_counted_with_their_caller() {
    let reports = [1, 2, 4, 8].map(|threads| {
        let end = 800 / u64::from(threads) * MS;
        let kernel = || region("kernel", 0, end, || ());
        let step = |_| {
            region("step", 0, end, || {
                kernel();
                side_by_side(threads - 1, |_| kernel());
            });
        };
        launched(ranks(1, step).remove(0), threads.into(), end)
    });
    let scaling = study(reports).finish().unwrap();
    assert_eq!(scaling.sizes(), [1.0, 2.0, 4.0, 8.0]);
    let verdict = "It scales well: at threads = 8, the efficiency is 100.0%.";
    assert!(scaling.to_string().contains(verdict), "{scaling}");
    #[cfg(feature = "html")]
    assert!(scaling.to_html().contains(verdict));
}

#[test]
fn old_reports_of_threads_show_their_speed_up() {
    let scaling = study([threaded(&[200]), threaded(&[100, 100])].map(anonymous)).finish().unwrap();
    assert_eq!(measurements(&scaling, "task")[1], (100, 2.0, 1.0));
}

#[test]
fn runs_of_one_size_must_be_alike() {
    let other = with_fact(run(3, &[("compute", 9.0)]), "threads", 4);
    let error = study([job(1, &[400], 0), job(2, &[200; 2], 0), vec![other]].concat()).finish();
    assert!(matches!(error, Err(ScalingError::Merge(MergeError::Unlike { .. }))));
}

#[cfg(feature = "html")]
#[test]
fn a_row_that_starts_near_zero_does_not_stretch_the_plots() {
    let reports = [(1, 800.0, 0.001), (2, 400.0, 50.0), (4, 200.0, 100.0)]
        .map(|(n, solve, halo)| with_fact(run(n, &[("solve", solve), ("halo", halo)]), "ranks", n));
    let page = study(reports).finish().unwrap().to_html();
    let plots = &page[page.find("<svg").unwrap()..page.rfind("</svg>").unwrap()];
    assert!(plots.contains("100 ms") && !plots.contains("µs") && !plots.contains("0.1×"));
}
