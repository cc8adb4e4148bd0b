//! SIGTERM and the like write a partial report and still kill, unless the program has them.

use std::ffi::c_int;
use std::os::unix::process::ExitStatusExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use libc::{SIGINT, SIGTERM};
use timeprofile::{Kind, Report, init, region};

use crate::support::{child, isolated, ready, scenario, wait_until};
use crate::{calls, fact, forked, make_fifo, sleep_forever, tables, thread_count, work};

fn handler_of(signal: c_int) -> libc::sighandler_t {
    // SAFETY: zeros are a valid action, and the pointer is to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction
    }
}

#[test]
fn a_signal_writes_where_each_thread_was_and_then_kills() {
    let program = child(|| {
        // SAFETY: the pointer is to a limit. Rust ignores SIGPIPE, which other languages do not.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        }
        let _run = init("table,json=run.json").unwrap();
        let _running = work().scope(Kind::Io);
        region!("main");
        std::thread::spawn(|| {
            region!("worker");
            ready();
            sleep_forever()
        });
        // SAFETY: no preconditions. It returns only if a handler does.
        unsafe { libc::pause() };
        println!("interrupted");
    });
    for (signal, name) in [
        (SIGTERM, "SIGTERM"),
        (SIGINT, "SIGINT"),
        (libc::SIGQUIT, "SIGQUIT"),
        (libc::SIGHUP, "SIGHUP"),
        (libc::SIGPIPE, "SIGPIPE"),
        (libc::SIGUSR1, "SIGUSR1"),
        (libc::SIGUSR2, "SIGUSR2"),
        (libc::SIGALRM, "SIGALRM"),
        (libc::SIGXCPU, "SIGXCPU"),
        (libc::SIGXFSZ, "SIGXFSZ"),
    ] {
        let (status, printed) = program.start().signal(signal).finish();
        assert_eq!((status.signal(), tables(&printed)), (Some(signal), 1));
        assert!(!printed.stdout.contains("interrupted"));
        let report = program.report("run.json");
        assert_eq!((report.is_partial(), fact(&report, "ended").as_str()), (true, name));
        let open =
            [report.region(&["main"]), report.region(&["worker"]), report.profile("cg", "io")];
        assert!(open.iter().all(|stats| stats.unwrap().is_running()), "{report}");
    }
}

#[test]
fn a_signal_at_any_moment_keeps_the_profile_and_kills() {
    let mut program = child(|| {
        let (mut run, tp) = (init("json=run.json").unwrap(), work());
        let activity = scenario();
        ready();
        for turn in 0u64.. {
            match activity.as_str() {
                "timing" => drop(tp.scope(Kind::Compute)),
                "allocating" => drop(std::hint::black_box(vec![1u8; 2000 + turn as usize % 9999])),
                "reporting" => timeprofile::set_metadata("calls", calls(&Report::capture())),
                _ => {
                    run.finalize().unwrap();
                    run = init("json=/dev/null").unwrap();
                }
            }
        }
    });
    for activity in ["timing", "allocating", "reporting", "finalizing"] {
        for _ in 0..25 {
            let program = program.scenario(activity).again();
            let (status, printed) = program.start().signal(SIGTERM).finish();
            assert_eq!(status.signal(), Some(SIGTERM), "{activity}: {printed:?}");
            assert!(program.files() == ["run.json"] && calls(&program.report("run.json")) > 0);
        }
    }
}

#[test]
fn a_signalled_program_does_not_get_to_end_normally() {
    let mut program = child(|| {
        make_fifo("slow");
        let (run, _alive) = (init("json=run.json,csv=slow").unwrap(), work());
        ready();
        // SAFETY: no preconditions.
        std::thread::spawn(|| println!("went on: {}", unsafe { libc::raise(SIGTERM) }));
        wait_until(|| std::path::Path::new("run.json").exists());
        if scenario() == "finalize" {
            println!("went on: {:?}", run.finalize());
        }
        std::process::exit(0);
    });
    for ending in ["finalize", "exit"] {
        let (status, printed) = program.scenario(ending).again().start().finish();
        assert!(status.signal() == Some(SIGTERM) && !printed.stdout.contains("went on"));
    }
}

#[test]
fn a_writer_that_cannot_finish_does_not_keep_the_process_alive() {
    let mut program = child(|| {
        make_fifo("pipe");
        let (_run, _alive) = (init("json=run.json,csv=pipe").unwrap(), work());
        if scenario() == "stuck" {
            // The writer needs the lock of the metadata, whose holder waits for memory.
            std::thread::spawn(crate::allocator::get_stuck_in_the_library);
            wait_until(crate::allocator::is_stuck);
        }
        ready();
        sleep_forever()
    });
    for obstacle in ["pipe", "stuck"] {
        let program = program.scenario(obstacle).again();
        let (job, begun) = (program.start().signal(SIGINT), Instant::now());
        assert_eq!(job.finish().0.signal(), Some(SIGINT));
        // The limit is 5 s; the rest is for a busy machine.
        assert!(begun.elapsed() < Duration::from_millis(6500), "{obstacle}");
        assert_eq!(program.path("run.json").exists(), obstacle == "pipe");
    }
}

#[test]
fn a_second_signal_kills_at_once() {
    let program = child(|| {
        make_fifo("pipe");
        let (_run, _alive) = (init("json=run.json,csv=pipe").unwrap(), work());
        ready();
        sleep_forever()
    });
    let (job, begun) = (program.start().signal(SIGINT), Instant::now());
    wait_until(|| program.path("run.json").exists());
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(job.signal(SIGTERM).finish().0.signal(), Some(SIGINT));
    assert!(begun.elapsed() < Duration::from_secs(4), "it has waited for its deadline");
}

#[test]
fn the_two_signals_of_timeout_count_as_one() {
    let mut program = child(|| {
        let (_run, _alive) = (init("json=run.json").unwrap(), work());
        ready();
        sleep_forever()
    });
    for _ in 0..10 {
        let program = program.under("timeout 100").again();
        // It takes this for the end of its time.
        assert_eq!(program.start().signal(libc::SIGALRM).finish().0.code(), Some(124));
        assert_eq!(fact(&program.report("run.json"), "ended"), "SIGTERM");
    }
}

/// Takes the signal in the way that is named, and returns a function that waits for it.
fn handle(way: &str, signal: c_int) -> Box<dyn FnOnce()> {
    static IS_CAUGHT: AtomicBool = AtomicBool::new(false);
    extern "C" fn note(_: c_int) {
        IS_CAUGHT.store(true, SeqCst);
    }
    // SAFETY: the handler only sets a flag.
    let install = |handler| unsafe { libc::signal(signal, handler) };
    match way {
        "ignore" => {
            install(libc::SIG_IGN);
            return Box::new(|| wait_until(|| std::path::Path::new("sent").exists()));
        }
        "libc" => _ = install(note as *const () as usize),
        "ctrlc" => ctrlc::set_handler(|| note(0)).unwrap(),
        "signal-hook" => {
            let is_caught = Arc::default();
            signal_hook::flag::register(signal, Arc::clone(&is_caught)).unwrap();
            return Box::new(move || wait_until(|| is_caught.load(SeqCst)));
        }
        "tokio" => {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
            let listen = async { tokio::signal::unix::signal(signal.into()).unwrap() };
            let mut signals = runtime.block_on(listen);
            return Box::new(move || runtime.block_on(signals.recv()).unwrap());
        }
        // Our threads must not take it in place of this one.
        // SAFETY: zeros are a valid set, and the pointers are to whole values.
        _ => unsafe {
            let mut set = std::mem::zeroed();
            libc::sigaddset(&mut set, signal);
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
            return Box::new(move || {
                wait_until(|| std::path::Path::new("sent").exists());
                assert_eq!(libc::sigwait(&set, &mut 0), 0)
            });
        },
    }
    Box::new(|| wait_until(|| IS_CAUGHT.load(SeqCst)))
}

#[test]
fn a_program_that_takes_the_signal_behaves_as_it_would_without_a_run() {
    let mut program = child(|| {
        let scenario = scenario();
        let [way, when, signal] = scenario.split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let signal = signal.parse().unwrap();
        let early = (when == "before").then(|| handle(way, signal));
        let run = init("json=run.json").unwrap();
        let wait = early.unwrap_or_else(|| handle(way, signal));
        let programs_own = handler_of(signal);
        ready();
        wait();
        work();
        run.finalize().unwrap();
        assert!(way == "sigwait" || handler_of(signal) == programs_own);
        // SAFETY: no preconditions. A chain of handlers may still lead to ours.
        unsafe { libc::raise(signal) };
    });
    for way in ["ignore", "libc", "signal-hook", "ctrlc", "tokio", "sigwait"] {
        for (when, signal) in ["before", "after"]
            .into_iter()
            .flat_map(|w| [(w, SIGTERM), (w, SIGINT), (w, libc::SIGHUP)])
        {
            let program = program.scenario(&format!("{way} {when} {signal}")).again();
            let job = program.start().signal(signal);
            std::fs::write(program.path("sent"), "").unwrap();
            let (status, printed) = job.finish();
            assert!(status.success(), "{way} {when} {signal}: {status} {printed:?}");
            let report = program.report("run.json");
            assert_eq!((calls(&report), report.is_partial()), (1, false));
        }
    }
}

#[test]
fn only_an_open_run_with_outputs_has_the_signals() {
    isolated(|| {
        // SAFETY: no preconditions.
        unsafe { libc::signal(SIGINT, libc::SIG_DFL) };
        let are_default = || [SIGINT, SIGTERM].map(|signal| handler_of(signal) == libc::SIG_DFL);
        let threads = thread_count();
        drop((work(), Report::capture()));
        let silent = init("none").unwrap();
        assert_eq!((are_default(), thread_count()), ([true; 2], threads));
        drop(silent);
        for (options, is_default) in [("table,signals=off", true), ("table", false)] {
            let run = init(options).unwrap();
            assert_eq!(are_default(), [is_default; 2]);
            drop(run);
            assert_eq!(are_default(), [true; 2]);
        }
    });
}

#[test]
fn a_forked_child_dies_of_a_signal_and_writes_only_a_run_of_its_own() {
    let program = child(|| {
        let _run = init("json=parent.json").unwrap();
        for options in [None, Some("json=worker.json")] {
            let status = forked(|| {
                let _own = (options.map(init), work());
                // SAFETY: no preconditions.
                unsafe { libc::raise(SIGTERM) };
            });
            assert_eq!((status(), std::path::Path::new("parent.json").exists()), (SIGTERM, false));
        }
    });
    program.run();
    let ended = program.files().into_iter().map(|name| fact(&program.report(&name), "ended"));
    assert_eq!(ended.collect::<Vec<_>>(), ["drop", "SIGTERM"]);
}
