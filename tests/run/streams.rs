//! Pipes, devices and the standard streams, which may be closed, kept or never read.

use std::io::Read;
use std::time::{Duration, Instant};

use timeprofile::{TimeProfile, init};

use crate::support::{child, isolated, ready};
use crate::{calls, make_fifo, sleep_forever, tables, work};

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
fn the_exit_needs_no_lock_that_another_thread_keeps() {
    let program = child(|| {
        let (_run, _alive) = (init("table,quda=stdout").unwrap(), work());
        let (locked, is_locked) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let _kept = (std::io::stderr().lock(), std::io::stdout().lock());
            locked.send(()).unwrap();
            sleep_forever()
        });
        is_locked.recv().unwrap();
        ready();
        std::process::exit(0);
    });
    let (status, printed) = program.start().finish();
    assert!(status.success() && tables(&printed) == 1 && printed.stdout.contains("cg Total time"));
}

#[test]
fn pipes_that_nobody_reads_are_an_error_and_hold_up_nothing_else() {
    let program = child(|| {
        ["unopened", "full"].into_iter().for_each(make_fifo);
        let _idle_reader = std::fs::File::options().read(true).write(true).open("full").unwrap();
        let (run, _alive) = (init("table,csv=unopened,json=full,json=ok.json").unwrap(), work());
        timeprofile::set_metadata("more than a pipe holds", "x".repeat(1 << 20));
        ready();
        let begun = Instant::now();
        let message = run.finalize().unwrap_err().to_string();
        assert!(message.contains("unopened: nobody has read"), "{message}");
        // The limit is 10 s; the rest is for a busy machine.
        assert!(begun.elapsed() < Duration::from_secs(13));
    });
    let (status, printed) = program.start().finish();
    assert!(status.success(), "{printed:?}");
    assert_eq!((tables(&printed), calls(&program.report("ok.json"))), (1, 1));
}

#[test]
fn a_slow_reader_gets_everything() {
    isolated(|| {
        make_fifo("pipe");
        let (run, _alive) = (init("json=pipe").unwrap(), work());
        timeprofile::set_metadata("long", "x".repeat(1 << 20));
        let reader = std::thread::spawn(|| {
            let (pipe, mut text) = (std::fs::File::open("pipe").unwrap(), Vec::new());
            // In all, longer than a pipe may stand still.
            while (&pipe).take(1 << 16).read_to_end(&mut text).unwrap() > 0 {
                std::thread::sleep(Duration::from_millis(550));
            }
            text
        });
        run.finalize().unwrap();
        let text = reader.join().unwrap();
        assert_eq!(calls(&timeprofile::Report::read_from(&text[..]).unwrap()), 1);
    });
}
