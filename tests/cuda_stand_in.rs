//! The logic of device time, against a stand-in for the driver. `cuda_hardware.rs` needs a GPU.

#![cfg(all(feature = "enable", feature = "json", feature = "cuda", target_os = "linux"))]

mod support;

use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::{CudaContext, CudaStream, sys};
use support::{Child, build_stand_in, child, in_a_fork};
use timeprofile::Kind::{Compute, H2D};
use timeprofile::{Report, TimeProfile, tools};

/// Calls the stand-in's own function `standInNAME`.
fn device(name: &str, argument: u64) {
    // SAFETY: all of them take one integer.
    unsafe {
        sys::culib().get::<extern "C" fn(u64)>(format!("standIn{name}").as_bytes()).unwrap()(
            argument,
        )
    }
}

fn on_stand_in(scenario: impl FnOnce(TimeProfile, Arc<CudaStream>)) -> Child {
    let mut program = child(|| {
        let stream = CudaContext::new(0).unwrap().default_stream();
        scenario(TimeProfile::new("gpu"), stream);
    });
    build_stand_in("cuda.c", &program.path("libcuda.so.1"), &[]);
    std::os::unix::fs::symlink("libcuda.so.1", program.path("libcuda.so")).unwrap();
    let folder = program.path("");
    program.env("LD_LIBRARY_PATH", folder);
    program
}

fn kernel(tp: &TimeProfile, stream: &Arc<CudaStream>, microseconds: u64) {
    let _scope = tp.scope_on(Compute, stream);
    device("Launch", microseconds);
}

fn device_millis(tp: &TimeProfile) -> Option<u128> {
    tp.stats(Compute).device_time().map(|time| time.as_millis())
}

#[test]
fn a_scope_ends_before_its_kernel_and_the_report_waits_for_it() {
    let program = on_stand_in(|tp, stream| {
        let _run = timeprofile::init("table,json=run.json").unwrap();
        // The device finishes nothing until it is told to, so a scope that waited would never end.
        kernel(&tp, &stream, 50_000);
        tp.add_flops(Compute, 4_000_000_000);
        drop(tp);
        std::thread::spawn(|| {
            std::thread::sleep(Duration::from_millis(100));
            device("Finish", 0);
        });
    });
    let table = program.run().stderr;
    assert!(
        table.lines().any(|line| line.contains("compute") && line.ends_with("50.00 ms    80.00")),
        "{table}"
    );
    let compute = program.report("run.json").profile("gpu", Compute).unwrap();
    assert_eq!((compute.count(), compute.device_time()), (1, Some(Duration::from_millis(50))));
}

#[test]
fn events_are_reused_and_an_inner_scope_of_the_same_kind_is_not_counted_twice() {
    on_stand_in(|tp, stream| {
        for _ in 0..10_000 {
            let _outer = tp.scope_on(Compute, &stream);
            kernel(&tp, &stream, 1000);
            device("Finish", 0);
        }
        device("ExpectEvents", 64);
        assert_eq!(device_millis(&tp), Some(10_000));
    })
    .run();
}

#[test]
fn the_pool_is_bounded_and_a_partial_device_time_gives_no_rate() {
    let program = on_stand_in(|tp, stream| {
        (0..41_000).for_each(|_| kernel(&tp, &stream, 1000));
        tp.add_flops(Compute, 1000);
        device("ExpectEvents", 2 * 4096);
        device("Finish", 0);
        assert_eq!((device_millis(&tp), tp.stats(Compute).count()), (Some(4096), 41_000));
        assert!(
            tp.to_string().contains("only some calls have a device time")
                && !tp.to_string().contains("GFLOP/s")
        );
    });
    assert_eq!(program.run().stderr.lines().count(), 1);
}

#[test]
fn a_reset_leaves_out_kernels_that_were_still_queued() {
    on_stand_in(|tp, stream| {
        for reset in
            [|tp: &TimeProfile| tp.reset().unwrap(), |_: &TimeProfile| timeprofile::reset()]
        {
            kernel(&tp, &stream, 9000);
            device("Finish", 0);
            reset(&tp);
            kernel(&tp, &stream, 2000);
            device("Finish", 0);
            assert_eq!(device_millis(&tp), Some(2));
        }
    })
    .run();
}

#[test]
fn a_graph_that_is_being_captured_is_left_alone() {
    let program = on_stand_in(|tp, stream| {
        kernel(&tp, &stream, 3000);
        device("Finish", 0);
        device("Capture", 1);
        kernel(&tp, &stream, 5000);
        assert_eq!(device_millis(&tp), Some(3));
    });
    assert_eq!(program.run().stderr, "");
}

#[test]
fn raw_streams_and_threads_without_a_context_work() {
    on_stand_in(|tp, stream| {
        // SAFETY: the default stream and its context outlive this test.
        let raw = unsafe { tp.scope_on_raw(H2D, std::ptr::null_mut()) };
        device("Launch", 7000);
        drop(raw);
        std::thread::scope(|threads| {
            threads.spawn(|| {
                kernel(&tp, &stream, 1000);
                device("Finish", 0);
                assert_eq!(
                    (device_millis(&tp), tp.stats(H2D).device_time()),
                    (Some(1), Some(Duration::from_millis(7)))
                );
                device("ExpectNoContext", 0);
            });
        });
    })
    .run();
}

#[test]
fn a_context_outlives_its_pending_events_and_is_then_released() {
    on_stand_in(|tp, stream| {
        kernel(&tp, &stream, 1000);
        drop(stream);
        device("Finish", 0);
        assert_eq!(device_millis(&tp), Some(1));
        device("ExpectReleased", 0);
    })
    .run();
}

#[test]
fn releasing_a_context_leaves_the_threads_own_as_it_was() {
    on_stand_in(|tp, stream| {
        kernel(&tp, &stream, 1000);
        drop(stream);
        device("Finish", 0);
        let on_a_thread_without_context = std::thread::spawn(move || {
            assert_eq!(device_millis(&tp), Some(1));
            device("ExpectReleased", 0);
            device("ExpectNoContext", 0);
        });
        on_a_thread_without_context.join().unwrap();
    })
    .run();
}

#[test]
fn a_thread_that_waits_for_the_driver_holds_up_no_other() {
    on_stand_in(|tp, stream| {
        kernel(&tp, &stream, 1000);
        device("Stick", 1);
        std::thread::scope(|threads| {
            threads.spawn(|| device_millis(&tp));
            device("AwaitStuckCall", 0);
            (0..100).for_each(|_| kernel(&tp, &stream, 1000));
            device("Finish", 0);
            device("Stick", 0);
        });
        assert_eq!(device_millis(&tp), Some(101));
    })
    .run();
}

#[test]
fn a_forked_child_leaves_the_driver_alone() {
    let program = on_stand_in(|tp, stream| {
        kernel(&tp, &stream, 1000);
        let mut inherited = Some(tp.scope_on(H2D, &stream));
        in_a_fork(|| {
            drop(inherited.take());
            kernel(&tp, &stream, 1000);
            tools::start_capture();
            assert_eq!(device_millis(&tp), None);
        });
        device("Finish", 0);
        assert_eq!(device_millis(&tp), Some(1));
    });
    assert_eq!(program.run().lines_after("cuda "), [""; 0]);
}

#[test]
fn failed_calls_are_reported_once_and_host_timing_goes_on() {
    let program = on_stand_in(|tp, stream| {
        kernel(&tp, &stream, 1000);
        device("Fail", 1);
        (0..100).for_each(|_| kernel(&tp, &stream, 1000));
        assert_eq!((device_millis(&tp), tp.stats(Compute).count()), (None, 101));
    });
    let stderr = program.run().stderr;
    assert!(
        stderr.lines().count() == 1 && stderr.contains("cuEventRecord failed with CUDA error 719"),
        "{stderr}"
    );
}

#[test]
fn a_device_that_never_finishes_does_not_hang_the_report() {
    on_stand_in(|tp, stream| {
        kernel(&tp, &stream, 1000);
        assert_eq!((device_millis(&tp), device_millis(&tp)), (None, None));
        device("Finish", 0);
        assert_eq!(device_millis(&tp), Some(1));
    })
    .run();
}

#[test]
fn capture_reaches_the_profiler_control() {
    let calls =
        [tools::stop_capture, tools::start_capture, tools::start_capture, tools::stop_capture];
    let program = on_stand_in(|_, _| calls.iter().for_each(|call| call()));
    assert_eq!(program.run().lines_after("cuda "), ["start", "stop"]);
}

#[test]
fn a_start_that_failed_for_want_of_a_context_does_not_count() {
    let program = on_stand_in(|_, _| {
        std::thread::spawn(tools::start_capture).join().unwrap();
        tools::start_capture();
    });
    assert_eq!(program.run().lines_after("cuda "), ["start"]);
}

#[test]
fn an_unusable_driver_is_reported_once() {
    let mut program = child(|| {
        let tp = TimeProfile::new("gpu");
        tools::start_capture();
        // SAFETY: without a driver, the stream is never used.
        (0..3).for_each(|_| drop(unsafe { tp.scope_on_raw(Compute, std::ptr::null_mut()) }));
        let compute = Report::capture().profile("gpu", Compute).unwrap();
        assert_eq!((compute.count(), compute.device_time()), (3, None));
    });
    // SAFETY: this only tries to load the driver.
    let is_absent = !unsafe { sys::is_culib_present() };
    let without_driver = is_absent.then(|| program.run());
    build_stand_in("ranges.c", &program.path("libcuda.so.1"), &[]);
    let folder = program.path("");
    for printed in without_driver.into_iter().chain([program.env("LD_LIBRARY_PATH", folder).run()])
    {
        assert!(
            printed.stderr.lines().count() == 1 && printed.stderr.contains("no CUDA driver"),
            "{printed:?}"
        );
    }
}
