//! Runs: their options, and that the profile is written however the program ends.

#![cfg(all(feature = "enable", feature = "json", target_os = "linux"))]

mod support;

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use support::{Printed, child, isolated};
use timeprofile::{Kind, Report, RunError, TimeProfile, Value, init};

fn work() -> TimeProfile {
    let tp = TimeProfile::new("cg");
    drop(tp.scope(Kind::Compute));
    tp
}

fn calls(report: &Report) -> u64 {
    report.profile("cg", Kind::Compute).unwrap().count()
}

fn tables(printed: &Printed) -> usize {
    printed.stderr.matches("\n cg").count()
}

#[test]
fn the_outputs_are_written_once_however_the_program_ends() {
    let mut program = child(|| {
        let (run, _alive) = (init("table,json=run.json").unwrap(), work());
        std::env::set_current_dir("/").unwrap();
        match std::env::var("ENDING").unwrap().as_str() {
            "finalize" => run.finalize().unwrap(),
            "drop" => drop(run),
            "forget" => std::mem::forget(run),
            "panic" => panic!("on purpose"),
            "exit" => std::process::exit(3),
            _ => std::thread::spawn(|| std::process::exit(4)).join().unwrap(),
        }
    });
    for (ending, status) in
        [("finalize", 0), ("drop", 0), ("forget", 0), ("panic", 101), ("exit", 3), ("thread", 4)]
    {
        let output = program.env("ENDING", ending).command().output().unwrap();
        assert_eq!(
            (output.status.code(), tables(&Printed::of(&output))),
            (Some(status), 1),
            "{ending}"
        );
        let report = program.report("run.json");
        assert_eq!(
            (calls(&report), report.is_partial(), program.files().len()),
            (1, ending == "panic", 1),
            "{ending}"
        );
        std::fs::remove_file(program.path("run.json")).unwrap();
    }
}

#[test]
fn a_killed_job_leaves_a_whole_file_marked_partial() {
    let program = child(|| {
        let _run = init("json=run.json,every=0.001").unwrap();
        let _running = work().scope(Kind::Io);
        std::thread::sleep(Duration::from_secs(120));
    });
    let (mut job, begun) =
        (program.command().stdout(Stdio::null()).spawn().unwrap(), Instant::now());
    let mut seen = 0;
    while seen < 50 && begun.elapsed() < Duration::from_secs(60) {
        // Whenever the file exists, it is whole.
        seen += u32::from(
            program.path("run.json").exists()
                && program.report("run.json").profile("cg", "io").is_some(),
        );
        std::thread::sleep(Duration::from_millis(1));
    }
    job.kill().unwrap();
    job.wait().unwrap();
    let report = program.report("run.json");
    assert!(report.is_partial() && report.to_string().contains("PARTIAL"));
    assert!(report.profile("cg", Kind::Io).unwrap().is_running());
}

#[test]
fn a_forked_child_writes_nothing_and_does_not_hang() {
    let program = child(|| {
        let (run, tp) = (init("table,json=run.{pid}.json,every=0.001").unwrap(), work());
        let busy = tp.clone();
        std::thread::spawn(move || {
            loop {
                drop(busy.scope(Kind::Io));
            }
        });
        for _ in 0..30 {
            // SAFETY: the child uses only this library and the allocator, which are what is tested.
            let (forked, mut status) = (unsafe { libc::fork() }, -1);
            if forked == 0 {
                // SAFETY: no preconditions. It turns a hang into a failure.
                unsafe { libc::alarm(30) };
                drop(tp.scope(Kind::Compute));
                let count = tp.stats(Kind::Compute).count();
                drop(run);
                std::process::exit(count as i32);
            }
            // SAFETY: the pointer is to an integer.
            unsafe { libc::waitpid(forked, &mut status, 0) };
            assert_eq!(status, 2 << 8);
        }
    });
    assert_eq!(tables(&program.run()), 1);
    let report = program.report(&program.files()[0]);
    assert_eq!((program.files().len(), calls(&report), report.is_partial()), (1, 1, false));
}

#[test]
fn on_a_full_disk_the_error_is_returned_and_nothing_else_is_lost() {
    let program = child(|| {
        let (run, _alive) = (init("csv=/dev/full,json=run.json").unwrap(), work());
        let message = run.finalize().unwrap_err().to_string();
        assert!(message.contains("/dev/full") && message.contains("No space left"), "{message}");
    });
    assert_eq!((tables(&program.run()), calls(&program.report("run.json"))), (1, 1));
}

#[test]
fn a_write_that_fails_halfway_leaves_the_old_file() {
    let program = child(|| {
        let (run, _alive) = (init("json=run.json").unwrap(), work());
        // SAFETY: the pointer is to a limit, and ignoring the signal makes the write fail instead.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 100, rlim_max: 100 });
        }
        drop(run);
    });
    std::fs::write(program.path("run.json"), "old").unwrap();
    let printed = program.run();
    assert!(
        tables(&printed) == 1 && printed.stderr.contains("timeprofile: cannot write"),
        "{printed:?}"
    );
    assert_eq!(
        (std::fs::read(program.path("run.json")).unwrap(), program.files().len()),
        (b"old".to_vec(), 1)
    );
}

#[test]
fn links_permissions_and_redirected_streams_survive() {
    let program =
        child(|| drop((work(), init("json=link.json,csv=private.csv,quda=/dev/stdout").unwrap())));
    std::os::unix::fs::symlink("target.json", program.path("link.json")).unwrap();
    std::fs::write(program.path("private.csv"), "").unwrap();
    std::fs::set_permissions(program.path("private.csv"), PermissionsExt::from_mode(0o600))
        .unwrap();
    let log = std::fs::File::create(program.path("log")).unwrap();
    assert!(program.command().stdout(log).status().unwrap().success());

    assert!(program.path("link.json").is_symlink() && calls(&program.report("target.json")) == 1);
    assert_eq!(program.path("private.csv").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let log = std::fs::read_to_string(program.path("log")).unwrap();
    assert!(log.contains("running 1 test") && log.contains("Total time"), "{log}");
}

#[test]
fn a_relative_path_to_a_device_holds_after_a_change_of_folder() {
    let program = child(|| {
        let _run = init("json=sink").unwrap();
        std::env::set_current_dir("elsewhere").unwrap();
    });
    std::os::unix::fs::symlink("/dev/null", program.path("sink")).unwrap();
    std::fs::create_dir(program.path("elsewhere")).unwrap();
    assert_eq!(
        (program.run().stderr.as_str(), program.path("elsewhere/sink").exists()),
        ("", false)
    );
}

#[test]
fn a_log_keeps_what_is_written_to_it_before_and_after_a_report() {
    let program = child(|| {
        for options in ["quda=/dev/stdout", "quda=-", "quda=stderr", "quda=/dev/fd/2"] {
            drop((work(), init(options).unwrap()));
            println!("{}", "after ".repeat(200));
        }
    });
    let log = std::fs::File::create(program.path("log")).unwrap();
    let status = program.command().stderr(log.try_clone().unwrap()).stdout(log).status().unwrap();
    let log = std::fs::read_to_string(program.path("log")).unwrap();
    assert!(status.success() && program.files() == ["log"]);
    assert_eq!(["cg Total time", "after"].map(|text| log.matches(text).count()), [4, 800], "{log}");
}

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
    assert!(job.to_string().contains(" 3 ranks."), "{job}");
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

#[test]
fn the_variable_replaces_the_options() {
    let mut program = child(|| drop((work(), init("table,json=ours.json").unwrap())));
    assert_eq!(tables(&program.env("TIMEPROFILE", " None ").run()), 0);
    assert_eq!(
        tables(&program.env("TIMEPROFILE", " J SON = My Run.json , Trace Limit=1,").run()),
        0
    );
    assert_eq!(program.files(), ["My Run.json"]);
    assert_eq!(tables(&program.env("TIMEPROFILE", "skip=other").run()), 1);
}

#[test]
fn what_is_wrong_fails_in_init() {
    let program = child(|| {
        for (options, cause) in [
            (
                "tabel",
                "unknown option `tabel`; the options are table, table=PATH, markdown=PATH, json=PATH",
            ),
            ("json", "`json` needs a value: json=PATH"),
            ("json=a,csv=./a", "/a: two outputs would be written to it"),
            ("json=a,every=0", "`every` takes a number of seconds"),
            ("every=5", "none is named"),
            ("none,table", "`none` asks for no output"),
            ("json=fine.json,csv=missing/run.csv", "missing/run.csv: No such file"),
            ("json=.", "directory"),
            ("json=new/", "directory"),
        ] {
            let message = init(options).unwrap_err().to_string();
            assert!(message.contains(cause), "{options}: {message}");
        }
        let first = init("none").unwrap();
        assert!(matches!(init("none"), Err(RunError::AlreadyOpen)));
        first.finalize().unwrap();
        init("none").unwrap().finalize().unwrap();
    });
    assert_eq!((program.run().stderr, program.files()), Default::default());
}

#[test]
fn metadata_has_what_is_asked_for_and_nothing_private() {
    let mut program = child(|| {
        let _run = init("json=run.json").unwrap();
        timeprofile::set_metadata("cells", 1);
        timeprofile::set_metadata("cells", 64);
        timeprofile::set_metadata("host", "mine");
        work();
    });
    program
        .env("SLURM_JOB_ID", "4242")
        .env("USER", "private-user")
        .env("TOKEN", "private-token")
        .run();
    let (report, saved) =
        (program.report("run.json"), std::fs::read_to_string(program.path("run.json")).unwrap());
    let expected: [Value; 4] = [64.into(), "mine".into(), "4242".into(), 1.into()];
    assert_eq!(
        ["cells", "host", "job_id", "threads"].map(|key| report.metadata(key).unwrap().clone()),
        expected
    );
    for key in [
        "executable",
        "started",
        "wall_ns",
        "user_ns",
        "system_ns",
        "ranks",
        "version",
        "clock",
        "timer_cost_ns",
    ] {
        assert!(report.metadata(key).is_some(), "{key}");
    }
    assert!(
        !saved.contains("private") && !saved.contains("--exact") && !saved.contains('/'),
        "{saved}"
    );
}

#[test]
fn user_and_system_time_cover_the_same_span_as_the_wall_time() {
    isolated(|| {
        let cpu_nanos = || {
            let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: the pointer is to a whole `timespec`.
            unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
            time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
        };
        while cpu_nanos() < 100e6 {}
        let before = cpu_nanos();
        drop(work());
        let (report, used) = (Report::capture(), cpu_nanos() - before);
        let nanos = |key| report.metadata(key).unwrap().to_string().parse::<f64>().unwrap();
        // The margin is for rounding to microseconds.
        assert!(nanos("user_ns") + nanos("system_ns") <= used + 1e4, "{report}");
    });
}

#[test]
fn printing_to_a_closed_stream_is_no_panic() {
    isolated(|| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        for stream in [1, 2] {
            // SAFETY: both descriptors are open.
            unsafe { libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&writer), stream) };
        }
        work().print();
        TimeProfile::print_global();
        init("table").unwrap().finalize().unwrap();
    });
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let mut program = child(|| work().print());
    let mut on_terminal = |no_color| {
        let (mut outer, mut inner) = (0, 0);
        let (name, settings, size) = (std::ptr::null_mut(), std::ptr::null(), std::ptr::null());
        // SAFETY: the descriptors that `openpty` fills in are ours alone.
        let [mut screen, terminal] = unsafe {
            assert_eq!(libc::openpty(&mut outer, &mut inner, name, settings, size), 0);
            [outer, inner].map(|descriptor| {
                <std::fs::File as std::os::fd::FromRawFd>::from_raw_fd(descriptor)
            })
        };
        let mut command = program.env("NO_COLOR", no_color).command();
        assert!(command.arg("--color=never").stdout(terminal).status().unwrap().success());
        let mut shown = [0; 4096];
        let length = std::io::Read::read(&mut screen, &mut shown).unwrap();
        let shown = String::from_utf8_lossy(&shown[..length]).into_owned();
        assert!(shown.contains("compute"), "{shown}");
        shown.contains('\x1b')
    };
    assert_eq!((on_terminal("1"), on_terminal("")), (false, true));
    assert!(!program.run().stdout.contains('\x1b'));
}

#[test]
fn sync_waits_for_the_device_at_the_edges_of_top_level_kinds() {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    static WAITS: AtomicU64 = AtomicU64::new(0);
    isolated(|| {
        timeprofile::set_device_sync(|| {
            let _timed_itself = timeprofile::scope(Kind::Comms);
            std::thread::sleep(Duration::from_millis(20));
            WAITS.fetch_add(1, SeqCst);
        });
        let tp = work();
        assert_eq!(WAITS.load(SeqCst), 0);
        let run = init("none,sync").unwrap();
        drop(tp.scope(Kind::LaunchKernel));
        assert_eq!(WAITS.load(SeqCst), 0);
        tp.start(Kind::H2D).unwrap();
        tp.switch(Kind::H2D, Kind::Compute).unwrap();
        tp.stop(Kind::Compute).unwrap();
        assert!(tp.last(Kind::H2D).min(tp.last(Kind::Compute)) >= Duration::from_millis(19));
        drop(tp.scope(Kind::D2H));
        assert_eq!(WAITS.load(SeqCst), 5);

        timeprofile::set_device_sync(|| panic!("the device is lost"));
        drop(tp.scope(Kind::D2H));
        assert_eq!(tp.stats(Kind::D2H).count(), 2);
        drop(run);
    });
}

#[test]
fn a_fork_never_copies_a_lock_that_another_thread_holds() {
    isolated(|| {
        let _run = init("trace=/dev/null").unwrap();
        let use_locks = |turn: u64| {
            timeprofile::set_metadata("turn", turn);
            timeprofile::region!("label {}", turn % 1000);
            Report::capture();
        };
        std::thread::spawn(move || {
            (0..u64::MAX).for_each(|turn| timeprofile::set_metadata("busy", turn))
        });
        std::thread::spawn(move || (0..u64::MAX).for_each(use_locks));
        for turn in 0..100 {
            // SAFETY: the child uses only this library and the allocator, which are what is tested.
            let (forked, mut status) = (unsafe { libc::fork() }, -1);
            if forked == 0 {
                // SAFETY: no preconditions. It turns a hang into a failure.
                unsafe { libc::alarm(20) };
                use_locks(turn);
                // SAFETY: no preconditions.
                unsafe { libc::_exit(Report::capture().metadata("turn").is_none().into()) };
            }
            // SAFETY: the pointer is to an integer.
            unsafe { libc::waitpid(forked, &mut status, 0) };
            assert_eq!(status, 0);
        }
    });
}
