//! The CPU's counter, read with no call around it.

pub use platform::{fence, read};

/// What every timer must do for a start and stop.
#[inline(always)]
pub fn floor() {
    std::hint::black_box(read());
    std::hint::black_box(read());
}

/// After all earlier instructions, and before all later ones.
#[inline(always)]
pub fn read_fenced() -> u64 {
    fence();
    let reading = read();
    fence();
    reading
}

#[cfg(target_arch = "x86_64")]
mod platform {
    #[inline(always)]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 has the instruction.
        unsafe { std::arch::x86_64::_rdtsc() }
    }

    #[inline(always)]
    pub fn fence() {
        // SAFETY: every x86-64 has the instruction.
        unsafe { std::arch::x86_64::_mm_lfence() }
    }
}

#[cfg(target_arch = "aarch64")]
mod platform {
    use std::arch::asm;

    #[inline(always)]
    pub fn read() -> u64 {
        let reading;
        // SAFETY: it only reads a register that programs may read.
        unsafe { asm!("mrs {}, cntvct_el0", out(reg) reading, options(nostack)) };
        reading
    }

    #[inline(always)]
    pub fn fence() {
        // SAFETY: it only waits.
        unsafe { asm!("isb", options(nostack)) };
    }
}
