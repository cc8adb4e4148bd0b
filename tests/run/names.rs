//! Runs of one launch never overwrite each other, and each report says whose it is.

use timeprofile::{Report, init};

use crate::support::{Child, child, ready, scenario};
use crate::{calls, fact, forked, saved, sleep_forever, tables, work};

#[test]
fn a_job_of_unknown_size_is_given_none() {
    let mut program = child(|| drop((work(), init("json=run.json").unwrap())));
    let reports = ["0", "1", "2"].map(|rank| {
        program.env("PALS_RANKID", rank).run();
        let report = program.report(&format!("run.{rank}.json"));
        assert!(report.to_string().contains(&format!("one rank only: rank {rank}.")), "{report}");
        assert_eq!(report.metadata("ranks"), None);
        report
    });
    let mut job = Report::default();
    reports.iter().for_each(|report| job.merge(report));
    assert!(job.to_string().contains(" · 3 ranks · "), "{job}");
}

#[test]
fn ranks_never_overwrite_each_other_and_only_the_first_prints() {
    let mut program =
        child(|| drop((work(), init("table,json=run.json,csv=r{rank}.csv").unwrap())));
    program.env("SLURM_NTASKS", "2");
    let printed = ["0", "1"].map(|rank| program.env("SLURM_PROCID", rank).run());
    assert_eq!(program.files(), ["r0.csv", "r1.csv", "run.0.json", "run.1.json"]);
    assert_eq!(printed.each_ref().map(tables), [1, 0]);
    assert!(printed[0].stderr.contains("one rank only: rank 0 of 2"));
}

/// The calls in `run.json`, and those in all other files in order.
fn calls_by_file(program: &Child) -> (u64, Vec<u64>) {
    let others = program.files().into_iter().filter(|name| name != "run.json");
    let mut others: Vec<_> = others.map(|name| calls(&program.report(&name))).collect();
    #[expect(clippy::disallowed_methods, reason = "only the library must build quickly")]
    others.sort();
    (calls(&program.report("run.json")), others)
}

fn run_with_calls(count: u64) {
    let _run = init("json=run.json").unwrap();
    (0..count).for_each(|_| drop(work()));
}

#[test]
fn the_first_to_start_keeps_the_name_and_a_rerun_replaces_it() {
    let mut program = child(|| match scenario().parse() {
        Ok(count) => run_with_calls(count),
        Err(_) => {
            let (_run, _alive) = (init("json=run.json").unwrap(), work());
            ready();
            sleep_forever()
        }
    });
    let first = program.scenario("first").start();
    for count in ["2", "3"] {
        assert!(program.scenario(count).run().stderr.contains("run.json is another run's"));
    }
    first.signal(libc::SIGTERM).finish();
    assert_eq!(calls_by_file(&program), (1, vec![2, 3]));
    program.scenario("4").run();
    assert_eq!(calls_by_file(&program), (4, vec![2, 3]));
}

#[test]
fn of_processes_that_start_together_one_keeps_the_name() {
    let program = child(|| {
        let (mut gate, opener) = std::io::pipe().unwrap();
        let mut opener = Some(opener);
        let worker = |count| {
            forked(|| {
                drop(opener.take());
                assert_eq!(std::io::Read::read(&mut gate, &mut [0]).unwrap(), 0);
                run_with_calls(count);
            })
        };
        // So that the workers know themselves to be forked.
        Report::capture();
        let workers: Vec<_> = (1..=12).map(worker).collect();
        drop(opener);
        assert!(workers.into_iter().all(|status| status() == 0));
    });
    for _ in 0..8 {
        let program = program.again();
        program.run();
        let (plain, mut all) = calls_by_file(&program);
        all.push(plain);
        #[expect(clippy::disallowed_methods, reason = "only the library must build quickly")]
        all.sort();
        assert_eq!(all, Vec::from_iter(1..=12));
    }
}

#[test]
fn runs_that_follow_each_other_in_one_launch_all_survive() {
    let mut program = child(|| {
        timeprofile::region!("main");
        std::thread::sleep(std::time::Duration::from_millis(20));
        for count in 1..=3 {
            match scenario().as_str() {
                "workers" => assert_eq!(forked(|| run_with_calls(count))(), 0),
                _ => run_with_calls(count),
            }
        }
    });
    for launch in ["workers", "one process"] {
        let program = program.scenario(launch).again();
        program.run();
        assert_eq!(calls_by_file(&program), (1, vec![2, 3]), "{launch}");
    }
}

#[test]
fn each_task_of_an_array_has_a_file() {
    let mut program = child(|| run_with_calls(1));
    for task in ["2", "1", "3"] {
        program.env("SLURM_ARRAY_TASK_MIN", "1").env("SLURM_ARRAY_TASK_ID", task).run();
    }
    assert_eq!(program.files(), ["run.json", "run.task2.json", "run.task3.json"]);
}

#[test]
fn jobs_and_tasks_of_other_batch_systems_have_a_file_each() {
    let program = child(|| drop((work(), init("json=run.json,csv={job}.csv").unwrap())));
    for (variables, expected) in [
        ("LSB_JOBID=7 LSB_JOBINDEX=0", ["7.csv", "run.json"]),
        ("LSB_JOBID=7 LSB_JOBINDEX=2", ["7_2.csv", "run.task2.json"]),
        ("JOB_ID=7 SGE_TASK_ID=undefined", ["7.csv", "run.json"]),
        ("JOB_ID=7 SGE_TASK_ID=2", ["7_2.csv", "run.task2.json"]),
        ("JOB_ID=7", ["none.csv", "run.json"]),
        ("PBS_JOBID=7[2] PBS_ARRAY_INDEX=2", ["7[2].csv", "run.task2.json"]),
        ("FLUX_ENCLOSING_ID=f2 SLURM_JOB_ID=7", ["f2.csv", "run.json"]),
    ] {
        let mut program = program.again();
        for (name, value) in variables.split(' ').filter_map(|pair| pair.split_once('=')) {
            program.env(name, value);
        }
        program.run();
        assert_eq!(program.files(), expected, "{variables}");
    }
}

#[test]
fn placeholders_are_filled_in() {
    let mut program = child(|| drop((work(), init("json={job}-{{{host}}}.json").unwrap())));
    program.env("PBS_JOBID", "a/7").run();
    let name = program.files().remove(0);
    assert_eq!(name, format!("a_7-{{{}}}.json", fact(&program.report(&name), "host")));
}

#[test]
fn ranks_share_a_launch_and_repeats_do_not() {
    let mut program = child(|| run_with_calls(1));
    program.env("WORLD_SIZE", "2");
    let mut source = |launch, rank| {
        program.env("TORCHELASTIC_RUN_ID", launch).env("RANK", rank).run();
        let saved = saved(program.path(&format!("run.{rank}.json")));
        assert!(!saved.to_string().contains("private"));
        saved["sources"][0].clone()
    };
    let sources = [source("private", "0"), source("private", "1"), source("private 2", "0")];
    let [first, second, repeat] = &sources;
    assert!(first["launch"] == second["launch"] && first["launch"] != repeat["launch"]);
    assert!(first["run"] != second["run"] && first["run"] != repeat["run"]);

    let mut merged = program.report("run.0.json");
    merged.merge(&program.report("run.1.json"));
    merged.save(program.path("merged.json")).unwrap();
    let parts = saved(program.path("merged.json"))["sources"].as_array().unwrap().clone();
    assert!(parts.len() == 2 && parts.contains(second) && parts.contains(repeat));
    assert_eq!(program.report("merged.json"), merged);
}
