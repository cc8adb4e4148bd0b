//! Needs a GPU: `cargo test --release --features cuda --test cuda_hardware -- --ignored --nocapture --test-threads 1`

#![cfg(all(feature = "enable", feature = "cuda"))]

use std::ffi::CStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cudarc::driver::{CudaContext, CudaStream, result, sys};
use timeprofile::Kind::Compute;
use timeprofile::TimeProfile;

/// Spins for so many nanoseconds of the device's own clock.
const SPIN: &CStr = c"
.version 6.0
.target sm_52
.address_size 64
.visible .entry spin(.param .u64 nanoseconds) {
    .reg .pred %again;
    .reg .u64 %length, %now, %end;
    ld.param.u64 %length, [nanoseconds];
    mov.u64 %now, %globaltimer;
    add.u64 %end, %now, %length;
wait:
    mov.u64 %now, %globaltimer;
    setp.lt.u64 %again, %now, %end;
    @%again bra wait;
    ret;
}";

fn stream() -> Arc<CudaStream> {
    CudaContext::new(0).unwrap().new_stream().unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_device_time_is_within_2_percent_of_a_kernels_length_and_the_host_does_not_wait() {
    let (stream, tp, length) = (stream(), TimeProfile::new("gpu"), Duration::from_millis(50));
    // SAFETY: the text is a C string of PTX, and its module stays loaded.
    let kernel = unsafe {
        result::module::get_function(
            result::module::load_data(SPIN.as_ptr().cast()).unwrap(),
            c"spin".into(),
        )
    }
    .unwrap();
    for _warm_up_then_measure in 0..2 {
        tp.reset().unwrap();
        let (_scope, mut nanoseconds) = (tp.scope_on(Compute, &stream), length.as_nanos() as u64);
        let mut arguments = [(&raw mut nanoseconds).cast()];
        // SAFETY: the argument is the kernel's.
        unsafe {
            result::launch_kernel(
                kernel,
                (1, 1, 1),
                (1, 1, 1),
                0,
                stream.cu_stream(),
                &mut arguments,
            )
        }
        .unwrap();
    }
    // SAFETY: the stream is alive.
    let status = unsafe { sys::cuStreamQuery(stream.cu_stream()) };
    assert_eq!(status, sys::CUresult::CUDA_ERROR_NOT_READY);
    let (host, device) = (tp.last(Compute), tp.stats(Compute).device_time().unwrap());
    println!("a kernel of {length:?}: host {host:?}, device {device:?}");
    assert!(device.abs_diff(length) <= length / 50 && host < length / 10);
}

#[test]
#[ignore = "needs a GPU"]
fn on_a_gpu_a_scope_costs_the_host_at_most_1_2_times_two_event_records() {
    let (stream, tp) = (stream(), TimeProfile::new("gpu"));
    let events = [(); 2]
        .map(|()| stream.context().new_event(Some(sys::CUevent_flags::CU_EVENT_DEFAULT)).unwrap());
    let batch = |work: &dyn Fn()| {
        stream.synchronize().unwrap();
        let begun = Instant::now();
        (0..200).for_each(|_| work());
        begun.elapsed() / 200
    };
    let bare = || {
        for event in &events {
            // SAFETY: the events and the stream are alive, in one context.
            unsafe { result::event::record(event.cu_event(), stream.cu_stream()) }.unwrap();
        }
    };
    let rounds: Vec<_> =
        (0..100).map(|_| (batch(&bare), batch(&|| drop(tp.scope_on(Compute, &stream))))).collect();
    let mut ratios: Vec<f64> =
        rounds.iter().map(|(bare, scope)| scope.div_duration_f64(*bare)).collect();
    #[expect(clippy::disallowed_methods, reason = "only the library must build quickly")]
    ratios.sort_by(f64::total_cmp);
    println!(
        "two records and a scope, last round: {:?}; median ratio {:.2}",
        rounds[99], ratios[50]
    );
    assert!(ratios[50] <= 1.2);
}
