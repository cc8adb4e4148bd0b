//! The tables of runs with several threads or ranks.

use std::pin::pin;
use std::task::{Context, Waker};

use super::tables::{cell, region_names};
use super::{
    assert_snapshot, at, capture_as, interval, merged, ranks, region, scripted, side_by_side,
};
use crate::report::collected;
use crate::{Kind, Report, TimeProfile};

const MS: u64 = 1_000_000;

/// A region from `start`, in which a worker for each of `tasks` spends so long in `parallel`.
fn team(name: &str, start: u64, tasks: &[u64]) {
    region(name, start, start + tasks.iter().max().unwrap(), || {
        let caller = crate::here();
        side_by_side(tasks.len() as u32, |worker| {
            at(start);
            let _task = caller.enter();
            region("parallel", start, start + tasks[worker as usize], || ());
        });
    });
}

fn wait(name: &str, from: u64, to: u64) {
    at(from);
    crate::wait!("{name}");
    at(to);
}

fn job(count: u32, wall: u64, work: impl Fn(u32) + Sync) -> Report {
    let mut job = merged(&ranks(count, work));
    job.collected.insert(collected::WALL.into(), wall.into());
    job
}

/// Two ranks of two threads make ten steps, in which the second has twice the parallel work.
pub(super) fn known_job() -> Report {
    job(2, 900 * MS, |rank| {
        let task = (20 * MS) << rank;
        for start in (0..10).map(|step| step * 90 * MS) {
            region("step", start, start + 90 * MS, || {
                region("serial", start, start + 10 * MS, || ());
                team("stencil", start + 10 * MS, &[task, 2 * task]);
                wait("MPI_Allreduce", start + 10 * MS + 2 * task, start + 90 * MS);
            });
        }
    })
}

#[test]
fn a_job_with_known_answers() {
    assert_snapshot("known.txt", &known_job().to_string());
}

#[test]
fn a_hybrid_solver_with_two_profiles_and_16_regions_takes_50_lines() {
    let mut report = job(4, 1000 * MS, |rank| {
        let (flow, pressure) = (TimeProfile::new("flow"), TimeProfile::new("pressure"));
        let task = if rank == 3 { 20 * MS } else { 10 * MS };
        region("setup", 0, 100 * MS, || {
            region("read", 0, 60 * MS, || interval(&flow, Kind::Io, 0, 60 * MS));
            region("partition", 60 * MS, 100 * MS, || {
                interval(&flow, Kind::Init, 60 * MS, 100 * MS)
            });
        });
        for start in crate::iterations("timestep", (0..10).map(|step| (100 + 90 * step) * MS)) {
            let phases = [
                (&flow, ["momentum", "advect", "halo"], start),
                (&pressure, ["project", "smooth", "allreduce"], start + 42 * MS),
            ];
            for (profile, [phase, kernel, exchange], start) in phases {
                region(phase, start, start + 42 * MS, || {
                    let compute = profile.scope(Kind::Compute);
                    region(kernel, start, start + 2 * task, || {
                        let caller = crate::here();
                        side_by_side(2, |worker| {
                            at(start);
                            let _task = caller.enter();
                            region(
                                &format!("{kernel}_cells"),
                                start,
                                start + (task << worker),
                                || (),
                            );
                        });
                    });
                    drop(compute);
                    profile.add_flops(Kind::Compute, 5 * task);
                    let (from, to) = (start + 2 * task, start + 42 * MS);
                    region(exchange, from, to, || interval(profile, Kind::Comms, from, to));
                    profile.add_bytes(Kind::Comms, 1 << 20);
                });
            }
            let (from, to) = (start + 84 * MS, start + 90 * MS);
            region("output", from, to, || {
                region("gather", from, from + MS, || ());
                region("write", from + MS, to, || interval(&flow, Kind::Io, from + MS, to));
            });
        }
    });
    report.collected.extend([
        (collected::USER.into(), 5e9.into()),
        (collected::SYSTEM.into(), 1e8.into()),
        (collected::PEAK_MEMORY.into(), 5e8.into()),
        (collected::STARTED.into(), "2027-01-02T08:28:48Z".into()),
        ("host".into(), "node0417".into()),
    ]);
    let text = report.to_string();
    assert_snapshot("hybrid.txt", &text);
    assert_eq!(report.measurements.regions.rows().len(), 16);
    assert!(text.lines().count() <= 50, "{text}");
    let headers =
        text.lines().filter(|line| line.starts_with(" region ") || line.starts_with(" kind "));
    assert_eq!(headers.clone().count(), 3);
    for header in headers {
        assert!(
            header.contains(" calls ") && header.split_whitespace().count() <= 1 + 7,
            "{header}"
        );
    }
    assert_eq!(report.tables().width(40).to_string().matches(" calls\n").count(), 3);
}

#[test]
fn max_over_mean_is_of_work_in_every_table_and_never_of_waiting() {
    let report = job(4, 700 * MS, |rank| {
        let (profile, work) = (TimeProfile::new("cg"), if rank == 2 { 600 * MS } else { 100 * MS });
        region("solve", 0, 700 * MS, || {
            let _compute = profile.scope(Kind::Compute);
            interval(&profile, Kind::Comms, work, 700 * MS);
        });
    });
    let text = report.to_string();
    let cells = ["compute", "solve", "comms"].map(|row| cell(&text, row, "max/mean"));
    assert_eq!(cells, ["2.67 on rank 2", "2.67 on rank 2", ""]);
    assert_eq!(cell(&text, "solve", "waiting"), "475.00 ms");
    assert!(text.contains(" ███░░░░░░░ "), "{text}");
}

#[test]
fn shares_are_of_the_wall_time_however_many_threads_work() {
    let report = job(1, 300 * MS, |_| {
        team("kernel", 0, &[100 * MS; 4]);
        wait("mpi", 100 * MS, 300 * MS);
    });
    let text = report.to_string();
    assert_eq!(["parallel", "mpi"].map(|row| cell(&text, row, "share")), ["33.3%", "66.7%"]);
    assert_eq!(region_names(&text), ["kernel", "parallel", "mpi"]);
}

#[test]
fn the_table_of_one_profile_has_no_summary() {
    scripted(|| {
        let profile = TimeProfile::new("cg");
        side_by_side(2, |_| interval(&profile, Kind::Comms, 0, 500 * MS));
        assert!(profile.to_string().starts_with("\n─ cg ─"), "{profile}");
        assert_eq!(profile.to_string().lines().count(), 5, "{profile}");
    });
}

#[test]
fn idle_threads_have_a_line_even_if_their_rows_are_hidden() {
    let report = job(1, 40 * MS, |_| team("solve", 0, &[40 * MS, 2 * MS, 2 * MS, 2 * MS]));
    for tables in [report.tables(), report.tables().depth(1)] {
        assert_eq!(cell(&tables.to_string(), "(serial or idle)", "share"), "71.2%");
    }
}

#[test]
fn solves_that_move_between_threads_have_the_figures_of_one() {
    let report = job(1, 400 * MS, |_| {
        let profile = TimeProfile::new("cg");
        side_by_side(4, |thread| {
            for start in (0..10).map(|round| (4 * round + u64::from(thread)) * 10 * MS) {
                interval(&profile, Kind::Compute, start, start + 10 * MS);
                profile.add_flops(Kind::Compute, 10 * MS);
            }
        });
    });
    let text = report.to_string();
    assert_eq!(
        ["self", "GFLOP/s"].map(|column| cell(&text, "compute", column)),
        ["400.00 ms", "1.00"]
    );
    assert!(report.findings().is_empty() && !text.contains("outside every timer"), "{text}");
}

#[test]
fn the_rate_of_a_row_that_one_rank_had_is_over_that_ranks_time() {
    let report = job(4, 100 * MS, |rank| {
        let profile = TimeProfile::new("cg");
        interval(&profile, if rank == 0 { Kind::Io } else { Kind::Compute }, 0, 100 * MS);
        profile.add_bytes(Kind::Io, if rank == 0 { 100 * MS } else { 0 });
    });
    assert_eq!(cell(&report.to_string(), "io", "GB/s"), "1.00");
}

#[test]
fn a_background_writer_is_set_apart_and_not_in_the_total() {
    let report = job(1, 100 * MS, |_| {
        region("solve", 0, 100 * MS, || side_by_side(1, |_| region("write", 0, 60 * MS, || ())));
    });
    let text = report.to_string();
    assert_eq!(["solve", "write"].map(|row| cell(&text, row, "share")), ["100.0%", "(60.0%)"]);
    assert!(text.contains(" write   + ") && text.contains("so it is not in TOTAL"), "{text}");
}

#[test]
fn a_killed_run_says_where_each_thread_was() {
    scripted(|| {
        let (opened, done) = (std::sync::Barrier::new(2), std::sync::Barrier::new(4));
        crate::begin("output");
        let report = std::thread::scope(|threads| {
            let workers = ["flux", "limiter", "flux"].map(|name| {
                let (opened, done) = (&opened, &done);
                let worker = threads.spawn(move || {
                    crate::region!("{name}");
                    opened.wait();
                    done.wait();
                });
                opened.wait();
                worker
            });
            at(MS);
            let report = capture_as(0, 1);
            done.wait();
            workers.into_iter().for_each(|worker| worker.join().unwrap());
            report
        });
        assert!(!report.to_string().contains("Still in"), "{report}");
        let text = Report { is_partial: true, ..report }.to_string();
        let places = " Still in output: thread 0.\n Still in limiter: thread 2.\n Still in flux: thread 1, thread 3.\n";
        assert!(text.contains(places), "{text}");
    });
}

#[test]
fn a_hung_job_names_the_rank_that_the_others_wait_for_first() {
    let hung = job(20, MS, |rank| {
        [crate::begin(if rank == 13 { "limiter" } else { "barrier" }), at(MS)][0]
    });
    let text = Report { is_partial: true, ..hung }.tables().width(1000).to_string();
    assert!(
        text.contains("limiter: thread 0 of rank 13.\n Still in barrier: thread 0 of rank 0, "),
        "{text}"
    );
    assert!(text.contains("thread 0 of rank 7, and 11 more.\n"), "{text}");
}

#[test]
fn a_pending_future_is_running_and_has_its_time_so_far() {
    scripted(|| {
        let mut fetch = pin!(crate::future("fetch", std::future::pending::<()>()));
        let _ = fetch.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        at(300 * MS);
        let text = capture_as(0, 1).to_string();
        assert!(text.contains(" fetch   * "), "{text}");
        assert_eq!(cell(&text, "fetch", "elapsed"), "300.00 ms");
    });
}

#[cfg(feature = "json")]
#[test]
fn an_old_report_has_its_own_figures_and_says_what_they_are() {
    let saved = include_str!("../../tests/data/version-2-threads.json");
    assert_snapshot("old-threads.txt", &Report::read_from(saved.as_bytes()).unwrap().to_string());
}
