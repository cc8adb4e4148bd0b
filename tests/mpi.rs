//! Real MPI jobs. `MPIRUN` is the launcher's command line, without `-n`: see `.ci/run`.

#![cfg(all(feature = "enable", feature = "mpi"))]

mod support;

use std::time::Duration;

use mpi::environment::Universe;
use mpi::topology::{Color, InterCommunicator, SimpleCommunicator};
use mpi::traits::{AsRaw, Communicator, CommunicatorCollectives, Destination, FromRaw, Source};
use support::{Child, Printed, child, scenario, tool, wait_until};
use timeprofile::mpi::init;
use timeprofile::{Kind, Report, RunError, TimeProfile};

fn job(scenario: impl FnOnce(Universe, SimpleCommunicator)) -> Child {
    child(|| {
        let universe = mpi::initialize().unwrap();
        let world = universe.world();
        // The wrong launcher would silently give worlds of one rank.
        assert_eq!(world.size().to_string(), std::env::var("RANKS").unwrap());
        scenario(universe, world);
    })
}

fn launch(job: &mut Child, ranks: u32) -> Printed {
    job.env("RANKS", ranks.to_string())
        .under(&format!("timeout 120 {} -n {ranks}", tool("MPIRUN")))
        .run()
}

/// Each rank makes one call more than the one before.
fn work(rank: i32) {
    let tp = TimeProfile::new("cg");
    (0..=rank).for_each(|_| drop(tp.scope(Kind::Compute)));
}

fn calls(report: &Report) -> u64 {
    report.profile("cg", Kind::Compute).unwrap().count()
}

#[test]
#[ignore = "needs MPI"]
fn rank_0_reports_what_merging_the_ranks_files_gives() {
    let mut job = job(|_universe, world| {
        let run = init(&world, "table,json=job.json,json=rank-{rank}.json").unwrap();
        work(world.rank());
        if world.rank() == world.size() - 1 {
            timeprofile::region!("last only");
        }
        let so_far = run.report();
        assert_eq!(
            so_far.map(|report| calls(&report) as i32),
            (world.rank() == 0).then(|| (1..=world.size()).sum())
        );
        run.finalize().unwrap();
    });
    for ranks in [1, 2, 5, 16] {
        let title = if ranks == 1 { "\n cg\n" } else { "\n─ cg ─" };
        assert_eq!(launch(&mut job, ranks).stderr.matches(title).count(), 1);
        let (report, mut merged) = (job.report("job.json"), Report::default());
        (0..ranks).for_each(|rank| merged.merge(&job.report(&format!("rank-{rank}.json"))));
        assert_eq!((&report, job.files().len()), (&merged, ranks as usize + 1));
        let spread = report.region(&["last only"]).unwrap().total_over_ranks().unwrap();
        assert_eq!(
            (calls(&report), spread.ranks, spread.slowest_rank),
            ((1..=u64::from(ranks)).sum(), 1, ranks - 1)
        );
    }
}

#[test]
#[ignore = "needs MPI"]
fn tails_steps_and_threads_reach_rank_0() {
    const LONG: Duration = Duration::from_secs(1);
    let mut job = job(|_universe, world| {
        let (run, rank) = (init(&world, "table,json=job.json").unwrap(), world.rank());
        for step in timeprofile::iterations("timestep", 0..20) {
            let (here, both) = (timeprofile::here(), std::sync::Barrier::new(2));
            let work = |is_slow: bool| {
                let _task = here.enter();
                timeprofile::region!("patch");
                both.wait();
                std::thread::sleep(if is_slow { LONG } else { LONG / 1000 });
            };
            std::thread::scope(|threads| {
                let workers = [false, (rank, step) == (2, 13)]
                    .map(|is_slow| threads.spawn(move || work(is_slow)));
                workers.into_iter().for_each(|worker| worker.join().unwrap());
            });
        }
        run.finalize().unwrap();
    });
    let (printed, report) = (launch(&mut job, 3).stderr, job.report("job.json"));
    let patch = report.region(&["timestep", "iteration", "patch"]).unwrap();
    assert!(patch.median().unwrap() < LONG / 2 && patch.p99().unwrap() < patch.max().unwrap());
    let threads = patch.total_over_threads().unwrap();
    assert_eq!((threads.threads, threads.busiest_rank, patch.turn_of_max()), (6, 2, Some(13)));
    let steps = report.steps(&["timestep"]).unwrap();
    assert!(steps.slowest_turn() == 13 && steps.bins().map(|bin| bin.turns()).eq([3; 20]));
    assert!(printed.contains(" on rank 2\n") && printed.contains("peak memory"), "{printed}");
}

#[test]
#[ignore = "needs MPI"]
fn ranks_may_hold_different_timers_or_none() {
    let mut job = job(|_universe, world| {
        let run = init(&world, "json=job.json").unwrap();
        for name in [&["A", "B"][..], &["C", "A"], &[]][world.rank() as usize] {
            timeprofile::region!(name);
        }
        run.finalize().unwrap();
    });
    launch(&mut job, 3);
    let ranks = ["A", "B", "C"].map(|name| {
        job.report("job.json").region(&[name]).unwrap().total_over_ranks().unwrap().ranks
    });
    assert_eq!((ranks, job.files()), ([2, 1, 1], vec!["job.json".to_owned()]));
}

#[test]
#[ignore = "needs MPI"]
fn our_messages_never_match_the_applications() {
    let mut job = job(|_universe, world| {
        let run = init(&world, "none").unwrap();
        // It is in flight, from the rank and with the tag of ours, while the reports are merged.
        (world.rank() == 1).then(|| world.process_at_rank(0).send(&42u8));
        run.finalize().unwrap();
        (world.rank() == 0).then(|| assert_eq!(world.any_process().receive_vec::<u8>().0, [42]));
    });
    assert!(!launch(&mut job, 2).stderr.contains("timeprofile"));
}

#[test]
#[ignore = "needs MPI"]
fn groups_of_one_job_each_write_their_own_report() {
    let mut job = job(|_universe, world| {
        let half = world.split_by_color(Color::with_value(world.rank() / 2)).unwrap();
        let run = init(&half, "json=job.json").unwrap();
        work(world.rank());
        run.finalize().unwrap();
    });
    launch(&mut job, 4);
    assert_eq!(job.files(), ["job.0.json", "job.2.json"]);
    assert_eq!(["job.0.json", "job.2.json"].map(|name| calls(&job.report(name))), [3, 7]);
}

#[test]
#[ignore = "needs MPI"]
fn when_a_rank_panics_every_rank_writes_its_own_file_and_the_job_ends() {
    let mut job = job(|_universe, world| {
        let outcome = std::panic::catch_unwind(|| {
            let run = init(&world, "json=run.json,mpi_wait=1").unwrap();
            work(world.rank());
            assert_ne!(world.rank(), 1, "on purpose");
            run.finalize().unwrap();
        });
        assert_eq!(outcome.is_err(), world.rank() == 1);
    });
    assert_eq!(launch(&mut job, 3).stderr.matches("not all ranks reached").count(), 2);
    assert_eq!(
        job.files().iter().map(|name| calls(&job.report(name))).collect::<Vec<_>>(),
        [1, 2, 3]
    );
}

#[test]
#[ignore = "needs MPI"]
fn with_only_a_table_a_rank_that_was_not_merged_prints_its_own() {
    let mut job = job(|_universe, world| {
        let run = init(&world, "table,mpi_wait=1").unwrap();
        work(world.rank());
        if world.rank() == 1 { drop(run) } else { run.finalize().unwrap() }
    });
    let printed = launch(&mut job, 3).stderr;
    assert!((0..3).all(|rank| printed.contains(&format!("rank {rank} of 3"))), "{printed}");
}

#[test]
#[ignore = "needs MPI"]
fn a_report_that_a_rank_misses_is_an_error_and_each_keeps_its_own() {
    let mut job = job(|_universe, world| {
        let (is_lost, is_gone) = (world.rank() == 1, scenario() == "drop");
        let run = init(&world, if is_gone { "json=run.json,mpi_wait=1" } else { "json=run.json" });
        let run = run.unwrap();
        work(world.rank());
        if is_lost {
            return if is_gone { drop(run) } else { run.finalize().unwrap() };
        }
        match run.try_report() {
            Err(RunError::RanksMissing(_)) => assert!(is_gone),
            other => assert!(!is_gone && matches!(other, Err(RunError::OutOfStep)), "{other:?}"),
        }
        assert_eq!(run.report(), None);
        run.finalize().unwrap();
    });
    for instead in ["drop", "finalize"] {
        let mut job = job.scenario(instead).again();
        launch(&mut job, 3);
        let kept: Vec<_> = job.files().iter().map(|name| calls(&job.report(name))).collect();
        assert_eq!(kept, [1, 2, 3]);
    }
}

#[test]
#[ignore = "needs MPI"]
fn an_intercommunicator_is_refused() {
    let mut job = job(|_universe, world| {
        let alone = world.split_by_color(Color::with_value(world.rank())).unwrap();
        // SAFETY: both communicators are alive, and the new one is given to its owner at once.
        let both = unsafe {
            let (other, mut both) = (1 - world.rank(), mpi::ffi::RSMPI_COMM_NULL);
            mpi::ffi::MPI_Intercomm_create(alone.as_raw(), 0, world.as_raw(), other, 0, &mut both);
            InterCommunicator::from_raw(both)
        };
        assert!(matches!(init(&both, "table"), Err(RunError::Intercommunicator)));
    });
    launch(&mut job, 2);
}

#[test]
#[ignore = "needs MPI"]
fn a_jobs_report_names_one_run_with_all_its_ranks() {
    let mut job = job(|_universe, world| {
        init(&world, "json=job.json").unwrap().finalize().unwrap();
    });
    let [first, repeat] = [(); 2].map(|()| {
        launch(&mut job, 3);
        let saved = std::fs::read(job.path("job.json")).unwrap();
        serde_json::from_slice::<serde_json::Value>(&saved).unwrap()["sources"].clone()
    });
    assert!(first[1].is_null() && first[0]["first_rank"] == 0 && first[0]["last_rank"] == 2);
    assert!(first[0]["run"] != repeat[0]["run"] && first[0]["launch"] != repeat[0]["launch"]);
}

#[test]
#[ignore = "needs MPI"]
fn after_mpi_is_finalized_each_rank_writes_its_own_file() {
    let mut job = job(|universe, world| {
        let (run, rank) = (init(&world, "json=run.json").unwrap(), world.rank());
        work(rank);
        drop(universe);
        // MPI would abort the job on any call from here on.
        assert_eq!(run.report(), None);
        if rank == 0 { run.finalize().unwrap() } else { drop(run) }
    });
    launch(&mut job, 2);
    assert_eq!(["run.0.json", "run.1.json"].map(|name| calls(&job.report(name))), [1, 2]);
}

#[test]
#[ignore = "needs MPI"]
fn one_ranks_unwritable_path_hangs_nobody() {
    let mut job = job(|_universe, world| {
        let is_unlucky = world.rank() == 2;
        let error =
            init(&world, if is_unlucky { "json=missing/run.json" } else { "json=run.json" })
                .unwrap_err();
        assert_eq!(
            (matches!(error, RunError::Write { .. }), matches!(error, RunError::OtherRank(2))),
            (is_unlucky, !is_unlucky)
        );

        let folder = format!("folder-{}", world.rank());
        std::fs::create_dir(&folder).unwrap();
        let run = init(&world, "json=job.json,trace=folder-{rank}/trace.json").unwrap();
        is_unlucky.then(|| std::fs::remove_dir(&folder).unwrap());
        work(world.rank());
        assert_eq!(run.finalize().is_err(), is_unlucky);
    });
    launch(&mut job, 3);
    assert_eq!(
        (job.files().join(" ").as_str(), calls(&job.report("job.json"))),
        ("folder-0 folder-1 job.json", 6)
    );
}

#[test]
#[ignore = "needs MPI"]
fn traces_and_snapshots_are_per_rank_and_the_traces_line_up() {
    let mut job = job(|_universe, world| {
        std::thread::sleep(Duration::from_millis(300) * world.rank() as u32);
        let run = init(&world, "json=run.json,trace=trace.json,every=0.01").unwrap();
        // Rank 1's slice lies inside rank 0's, with room to spare on both sides.
        let pause = || {
            std::thread::sleep(Duration::from_millis(100));
            world.barrier();
        };
        for (rank, is_begin) in [(0, true), (1, true), (1, false), (0, false)] {
            if rank == world.rank() {
                if is_begin {
                    timeprofile::begin("slice")
                } else {
                    timeprofile::end("slice").unwrap()
                }
            }
            pause();
        }
        wait_until(|| std::fs::exists(format!("run.{}.json", world.rank())).unwrap());
        run.finalize().unwrap();
    });
    launch(&mut job, 2);
    assert_eq!(job.files(), ["run.json", "trace.0.json", "trace.1.json"]);
    let [outer, inner] = ["trace.0.json", "trace.1.json"].map(|name| {
        let trace: serde_json::Value =
            serde_json::from_slice(&std::fs::read(job.path(name)).unwrap()).unwrap();
        let slice = trace["traceEvents"].as_array().unwrap().last().unwrap();
        ["pid", "ts", "dur"].map(|key| slice[key].as_f64().unwrap())
    });
    assert!(
        outer[0] != inner[0] && outer[1] < inner[1] && inner[1] + inner[2] < outer[1] + outer[2],
        "{outer:?} {inner:?}"
    );
}

#[test]
#[ignore = "needs MPI"]
fn snapshots_stay_until_the_jobs_report_is_written() {
    let mut job = job(|_universe, world| {
        let (run, rank) = (init(&world, "json=run.json").unwrap(), world.rank());
        work(rank);
        wait_until(|| std::fs::exists(format!("run.{rank}.json")).unwrap());
        world.barrier();
        match (scenario().as_str(), rank) {
            ("abort", 1) => world.abort(1),
            ("blocked", 0) => std::fs::create_dir("run.json").unwrap(),
            _ => {}
        }
        let _ = run.finalize();
    });
    let launcher = format!("timeout 120 {} -n 2", tool("MPIRUN"));
    for ending in ["finalize", "blocked", "abort"] {
        let job = job.env("RANKS", "2").under(&launcher).scenario(ending).again();
        assert_eq!(job.command().output().unwrap().status.success(), ending != "abort");
        let reports = job.files().into_iter().filter(|name| job.path(name).is_file());
        let kept: Vec<_> = reports.map(|name| calls(&job.report(&name))).collect();
        assert_eq!(kept, if ending == "finalize" { &[3][..] } else { &[1, 2] }, "{ending}");
    }
}

#[test]
#[ignore = "needs MPI"]
fn a_rank_that_gets_its_signal_late_is_not_killed_before_it_has_written() {
    let mut job = job(|_universe, world| {
        let _run = init(&world, "json=run.json").unwrap();
        work(world.rank());
        world.barrier();
        std::thread::sleep(Duration::from_millis(if world.rank() == 0 { 0 } else { 200 }));
        // SAFETY: no preconditions.
        unsafe { libc::raise(libc::SIGTERM) };
    });
    let launcher = format!("timeout 120 {} -n 2", tool("MPIRUN"));
    assert!(!job.env("RANKS", "2").under(&launcher).command().output().unwrap().status.success());
    assert_eq!(job.files(), ["run.0.json", "run.1.json"]);
}
