use super::{anonymous, checked, job, run, with_fact, worker};
use crate::MergeError::{CountedTwice, DifferentRanks, DifferentSizes};
use crate::report::repeats::MAX_REPEATS;
use crate::tests::{merged, region, scripted};
use crate::{Diff, Report};

const VERSIONS: [fn(Report) -> Report; 2] = [anonymous, std::convert::identity];

#[test]
fn a_process_is_never_counted_twice() {
    for version in VERSIONS {
        let parts: Vec<_> = job(1, &[10, 20, 30], 1).into_iter().map(version).collect();
        let (whole, twice) = (version(merged(&parts)), |a: u32, b: u32| {
            Err(CountedTwice(a.to_string(), b.to_string()))
        });
        assert_eq!(checked([0, 1, 2, 1].map(|at| parts[at].clone())), twice(1, 3));
        assert_eq!(checked([whole.clone(), parts[2].clone()]), twice(0, 1));
        assert_eq!(checked([parts[1].clone(), whole.clone()]), twice(0, 1));
        assert_eq!(checked([whole.clone(), whole]), twice(0, 1));
        assert_eq!(checked(parts.clone()), Ok(merged(&parts)));
    }
}

#[test]
fn the_steps_of_one_process_merge_and_its_snapshots_do_not() {
    scripted(|| {
        let [a, b, c] = [0, 10, 20].map(|start| {
            region("step", start, start + 10, || ());
            Report::capture()
        });
        let steps = checked([b.since(&a), c.since(&b)]).unwrap();
        assert_eq!(steps.region(&["step"]).unwrap().count(), 2);
        assert!(matches!(checked([b, c.clone()]), Err(CountedTwice(..))));
        crate::reset();
        assert_eq!(checked([c, Report::capture()]).unwrap().processes(), 2);
    });
}

#[test]
fn jobs_of_different_sizes_are_sent_to_scaling() {
    for version in VERSIONS {
        let stale = job(1, &[10; 4], 1).split_off(2);
        let error =
            checked([job(2, &[20; 2], 1), stale].concat().into_iter().map(version)).unwrap_err();
        assert_eq!(error, DifferentSizes { names: ["0".into(), "2".into()], ranks: [2, 4] });
        assert!(error.to_string().contains("timeprofile scaling"));
    }
}

#[test]
fn ranks_that_an_earlier_job_of_the_same_size_left_are_refused() {
    let mut mixed = [&job(2, &[20; 4], 1)[..2], &job(1, &[10; 4], 1)[2..]].concat();
    let refused = Err(DifferentRanks("0".into(), "2".into()));
    assert_eq!(checked(mixed.clone()), refused);
    for (report, hour) in mixed.iter_mut().zip([12, 12, 11, 11]) {
        report.collected.insert("started".into(), format!("2026-01-01T{hour}:00:00Z").into());
    }
    assert_eq!(checked(mixed.into_iter().map(anonymous)), refused);
    assert!(checked([1, 2].map(|launch| job(launch, &[10; 4], 1).remove(3))).is_ok());
}

#[test]
fn runs_of_other_programs_or_threads_are_no_repeats() {
    let one = |launch| run(launch, &[("solve", 10.0)]);
    let stating = |mut report: Report, threads: &str| {
        report.metadata.insert("threads".into(), threads.into());
        report
    };
    for (pair, difference) in [
        ([one(1), with_fact(one(2), "threads", 4)], "1 and 4 threads"),
        ([stating(one(1), "2"), stating(one(2), "8")], "2 and 8 threads"),
        ([one(1), with_fact(one(2), "executable", "mesher")], "the programs demo and mesher"),
    ] {
        for version in VERSIONS {
            let error = checked(pair.clone().map(version)).unwrap_err().to_string();
            assert!(error.starts_with(&format!("0 and 1 are runs of {difference},")), "{error}");
        }
    }
    assert!(checked([one(1), with_fact(one(2), "threads", 4)].map(|it| stating(it, "4"))).is_ok());
    // The ranks of one job may differ in both.
    let coupled = |launch| {
        let mut ranks = job(launch, &[10, 10], 1);
        ranks[1] = with_fact(with_fact(ranks[1].clone(), "executable", "ice"), "threads", 4);
        ranks
    };
    assert!(checked([coupled(1), vec![merged(&coupled(2))]].concat()).is_ok());
}

#[test]
fn more_processes_than_can_be_counted_are_refused() {
    let huge = Report { processes: u64::MAX, ..run(1, &[("solve", 10.0)]) };
    let refused = Err(crate::MergeError::TooManyProcesses("1".into()));
    assert_eq!(checked([run(2, &[("solve", 10.0)]), huge]), refused);
}

#[test]
fn a_jobs_ranks_are_one_run_in_any_order_and_keep_nothing() {
    assert!(merged(&job(1, &[10, 20, 30], 1)).each_run.is_empty());
    let mut parts = [job(1, &[10, 40], 1), job(2, &[60, 10], 1), job(3, &[10, 80], 1)].concat();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        random.shuffle(&mut parts);
        let repeats = checked([merged(&parts[..3]), merged(&parts[3..])]).unwrap();
        let diff = Diff::new(&repeats, &repeats);
        let compute = diff.rows().find(|row| row.name() == "compute").unwrap();
        assert_eq!((repeats.each_run.len(), compute.old_time().unwrap().as_millis()), (3, 60));
    }
}

#[test]
fn forked_workers_belong_to_their_parents_run_in_any_order() {
    let kind_set = |launch, workers: &[f64]| {
        let mut parts = job(launch, &[90, 90], 1);
        let parent = parts[1].clone();
        parts.extend((1..).zip(workers).map(|(number, &time)| worker(&parent, number, time)));
        parts
    };
    let kind_sets =
        [kind_set(1, &[10.0, 20.0]), kind_set(2, &[40.0]), kind_set(3, &[5.0, 60.0, 5.0])];
    let mut random = fastrand::Rng::with_seed(1);
    for (runs, slowest) in [(1, 20), (3, 40)].repeat(10) {
        let mut parts = kind_sets[..runs].concat();
        random.shuffle(&mut parts);
        let sum = checked(parts).unwrap();
        let diff = Diff::new(&sum, &sum);
        let work = diff.rows().find(|row| row.name() == "work").unwrap();
        assert_eq!((sum.repeats(), work.old_time().unwrap().as_millis()), (runs as u64, slowest));
        #[cfg(feature = "json")]
        {
            let mut saved = Vec::new();
            sum.write_to(crate::Format::Json, &mut saved).unwrap();
            assert_eq!(Report::read_from(&saved[..]).unwrap(), sum);
        }
    }
    let stale = [&kind_sets[0][..], &kind_sets[1][2..]].concat();
    assert_eq!(checked(stale), Err(DifferentRanks("0".into(), "4".into())));
}

#[test]
fn a_forked_worker_makes_no_imbalance_between_even_ranks() {
    let mut parts = job(1, &[90, 90], 1);
    parts.push(worker(&parts[1], 1, 1.0));
    let tables = merged(&parts).to_string();
    assert!(!tables.contains("imbalance"), "{tables}");
}

#[test]
fn only_so_many_runs_keep_their_own_times() {
    let one = run(0, &[("a", 10.0)]);
    let repeats = checked((1..=150).map(|launch| super::launched(one.clone(), launch, 0))).unwrap();
    assert_eq!((repeats.each_run.len(), repeats.processes()), (MAX_REPEATS, 150));
    assert!(Diff::new(&one, &repeats).to_string().contains("150 runs, which count as 100"));
}

#[cfg(feature = "json")]
#[test]
fn repeats_are_saved_with_their_own_times() {
    let (repeats, mut saved) =
        (merged(&[job(1, &[10, 40], 1), job(2, &[60, 10], 1)].concat()), Vec::new());
    repeats.write_to(crate::Format::Json, &mut saved).unwrap();
    assert_eq!(Report::read_from(&saved[..]).unwrap(), repeats);
    let text = String::from_utf8(saved).unwrap();
    // The key is part of the format: FNV-1a of "regions", 0xff, "compute", 0xff.
    assert!(
        text.contains("\"9d494a2cb71bd3b5\":[40000000,40000000,40000000,50000000,50000000]"),
        "{text}"
    );
    let damaged = text.replace("\"ranks\":[[0,1]]", "\"ranks\":[[1,0]]");
    assert!(Report::read_from(damaged.as_bytes()).unwrap_err().to_string().contains("`ranks`"));
}

#[cfg(feature = "json")]
#[test]
fn a_file_with_too_few_processes_for_its_contents_is_refused() {
    let runs = [1, 2, 3].map(|launch| run(launch, &[("solve", 10.0)]));
    for mut report in [runs[0].clone(), merged(&runs)] {
        let mut saved = Vec::new();
        report.processes -= 1;
        report.write_to(crate::Format::Json, &mut saved).unwrap();
        assert!(Report::read_from(&saved[..]).unwrap_err().to_string().contains("`processes`"));
    }
}

#[cfg(feature = "json")]
#[test]
fn the_same_repeats_are_always_saved_as_the_same_file() {
    let names: Vec<_> = (0..30).map(|n| format!("row {n}")).collect();
    let rows: Vec<_> = names.iter().map(|name| (&**name, 1.0)).collect();
    let runs = [run(1, &rows), run(2, &rows)];
    let saved = || {
        let mut file = Vec::new();
        merged(&runs).write_to(crate::Format::Json, &mut file).unwrap();
        String::from_utf8(file).unwrap()
    };
    assert!(saved().contains("times_ns"));
    assert_eq!(saved(), saved());
}
