//! Reading the CPU's cycle counter, and deciding whether it ticks steadily enough to be a clock.
//!
//! The read must be inlined: a call would force the hot path to save its registers.

pub use cpu::{NAME, is_steady, read};

#[cfg(target_arch = "x86_64")]
mod cpu {
    use std::arch::x86_64::{__cpuid, _rdtsc};

    pub const NAME: &str = "tsc";

    #[inline(always)]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 CPU has the instruction.
        unsafe { _rdtsc() }
    }

    pub fn is_steady() -> bool {
        const POWER_LEAF: u32 = 0x8000_0007;
        const INVARIANT: u32 = 1 << 8;
        #[allow(unused_unsafe, reason = "it is safe only in newer compilers")]
        // SAFETY: every x86-64 CPU has the instruction, and the leaf is asked for only if it exists.
        let is_invariant = unsafe {
            __cpuid(0x8000_0000).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & INVARIANT != 0
        };
        let sources = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
        is_invariant && is_trusted(std::fs::read_to_string(sources).ok().as_deref())
    }

    /// Linux takes a counter that it has marked unstable off its list. Other systems have no list.
    fn is_trusted(sources: Option<&str>) -> bool {
        sources.is_none_or(|sources| sources.split_whitespace().any(|source| source == NAME))
    }

    #[test]
    fn a_counter_that_linux_has_marked_unstable_is_not_used() {
        let lists =
            [None, Some("kvm-clock tsc acpi_pm \n"), Some("hpet acpi_pm \n"), Some("tsc-early")];
        assert_eq!(lists.map(is_trusted), [true, true, false, false]);
    }
}

#[cfg(target_arch = "aarch64")]
mod cpu {
    pub const NAME: &str = "cntvct";

    #[inline(always)]
    pub fn read() -> u64 {
        let ticks;
        // SAFETY: it only reads a register, which the systems that Rust supports let programs read.
        unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack)) };
        ticks
    }

    pub fn is_steady() -> bool {
        true
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod cpu {
    pub const NAME: &str = "none";

    pub fn read() -> u64 {
        0
    }

    pub fn is_steady() -> bool {
        false
    }
}
