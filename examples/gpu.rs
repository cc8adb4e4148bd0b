//! Copies an array to the GPU, runs a kernel on it and copies it back. The table shows how little
//! of the device's time the host's timers see.
//!
//! `cargo run --release --features cuda --example gpu`

use std::error::Error;
use std::ffi::CStr;

use cudarc::driver::{CudaContext, DevicePtrMut, result, sys};
use timeprofile::{Kind, TimeProfile};

const THREADS_PER_BLOCK: u32 = 256;
const LENGTH: u32 = 16_384 * THREADS_PER_BLOCK;
const ROUNDS: u32 = 4096;

/// `x ← x / 2 + 1`, `rounds` times over, which converges to 2. As PTX it needs no toolkit.
const KERNEL: &CStr = c"
.version 6.0
.target sm_52
.address_size 64
.visible .entry relax(.param .u64 values, .param .u32 rounds) {
    .reg .pred %again;
    .reg .u32 %block, %width, %index, %left;
    .reg .u64 %address, %offset;
    .reg .f32 %x;
    ld.param.u64 %address, [values];
    ld.param.u32 %left, [rounds];
    mov.u32 %block, %ctaid.x;
    mov.u32 %width, %ntid.x;
    mov.u32 %index, %tid.x;
    mad.lo.u32 %index, %block, %width, %index;
    mul.wide.u32 %offset, %index, 4;
    add.u64 %address, %address, %offset;
    ld.f32 %x, [%address];
round:
    fma.rn.f32 %x, %x, 0f3F000000, 0f3F800000;
    sub.u32 %left, %left, 1;
    setp.ne.u32 %again, %left, 0;
    @%again bra round;
    st.f32 [%address], %x;
    ret;
}";

fn main() -> Result<(), Box<dyn Error>> {
    // SAFETY: this only tries to load the driver.
    let has_driver = unsafe { sys::is_culib_present() };
    let Some(context) = has_driver.then(|| CudaContext::new(0).ok()).flatten() else {
        println!("There is no CUDA device here, so there is nothing to time.");
        return Ok(());
    };
    let (stream, tp) = (context.default_stream(), TimeProfile::new("gpu"));

    tp.start(Kind::Init)?;
    // SAFETY: the text is a C string of PTX.
    let module = unsafe { result::module::load_data(KERNEL.as_ptr().cast()) }?;
    // SAFETY: the module stays loaded.
    let kernel = unsafe { result::module::get_function(module, c"relax".into()) }?;
    let mut host = vec![0.0f32; LENGTH as usize];
    let mut device = stream.alloc_zeros::<f32>(host.len())?;
    tp.stop(Kind::Init)?;

    for _ in 0..10 {
        host.fill(1000.0);
        let copy = tp.scope_on(Kind::H2D, &stream);
        stream.memcpy_htod(&host, &mut device)?;
        drop(copy);

        let compute = tp.scope_on(Kind::Compute, &stream);
        let ((mut address, in_use), mut rounds) = (device.device_ptr_mut(&stream), ROUNDS);
        let mut arguments = [(&raw mut address).cast(), (&raw mut rounds).cast()];
        let (grid, block) = ((LENGTH / THREADS_PER_BLOCK, 1, 1), (THREADS_PER_BLOCK, 1, 1));
        // SAFETY: the arguments are the kernel's, and there is one thread for each value.
        unsafe {
            result::launch_kernel(kernel, grid, block, 0, stream.cu_stream(), &mut arguments)
        }?;
        drop((in_use, compute));

        let copy = tp.scope_on(Kind::D2H, &stream);
        stream.memcpy_dtoh(&device, &mut host)?;
        stream.synchronize()?;
        drop(copy);

        tp.add_bytes(Kind::H2D, 4 * u64::from(LENGTH));
        tp.add_flops(Kind::Compute, 2 * u64::from(ROUNDS) * u64::from(LENGTH));
        tp.add_bytes(Kind::D2H, 4 * u64::from(LENGTH));
    }
    if host.iter().any(|&x| (x - 2.0).abs() > 1e-5) {
        return Err("the kernel's result is wrong".into());
    }
    tp.print();
    Ok(())
}
