//! Hints to the compiler, for the fast path. None changes a result.

/// Marks a branch as rare. `hint::cold_path` is newer than the oldest Rust that is supported.
#[cold]
#[inline(always)]
pub fn unlikely() {}

/// Marks a rare branch that the fast path comes back from. No value is kept in a register across it, if
/// it can be loaded again, so the branch has registers enough.
#[cold]
#[inline(always)]
pub fn detour() {
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
}

/// On x86-64 the compiler keeps an address as a base and an index, in two registers. The fast path would
/// then have to save some of its caller's.
#[inline(always)]
#[allow(unused_mut, reason = "other CPUs need no hint")]
pub fn in_one_register<T>(mut address: *const T) -> *const T {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    #[allow(clippy::pointers_in_nomem_asm_block, reason = "it does not follow the pointer")]
    // SAFETY: it is empty.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) address, options(pure, nomem, nostack, preserves_flags));
    }
    address
}
