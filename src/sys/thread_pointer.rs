//! One pointer for each thread, which every start and stop reads.
//!
//! In a shared library on x86-64, Rust reaches a thread-local by calling `__tls_get_addr`. That takes
//! four cache lines, and the caller must save its registers. A TLS descriptor, which other CPUs use by
//! default, takes one line and changes one register. Even that call costs as much as the rest of a
//! start, so it is left out if the variable has the same offset in all threads. It has, unless `dlopen`
//! loaded the library when the room for that had run out.

use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::reentry::{Flags, SLOW_PATH_ONLY};

#[cfg(all(feature = "bindings", target_arch = "x86_64", target_os = "linux", not(miri)))]
mod variable {
    use std::arch::{asm, global_asm};

    global_asm!(
        ".pushsection .tdata, \"awT\", @progbits",
        ".globl timeprofile_thread_pointer",
        ".hidden timeprofile_thread_pointer",
        ".balign 8",
        // Its name in `timeprofile.h`.
        ".globl tp_thread",
        ".type tp_thread, @tls_object",
        ".size tp_thread, 8",
        "tp_thread:",
        "timeprofile_thread_pointer: .quad {}",
        ".popsection",
        // The variable's offset in all threads, or zero.
        ".comm timeprofile_fixed_offset, 8, 8",
        ".hidden timeprofile_fixed_offset",
        sym super::SLOW_PATH_ONLY,
    );

    /// Called as the library is loaded.
    pub fn look_for_fixed_offset() {
        let (descriptor, offset) = ask_loader();
        // In an executable, the linker puts the offset in place of the descriptor. Otherwise the second
        // word of that is a fixed offset, which is negative, or else an address.
        // SAFETY: a descriptor has two words.
        let argument = || unsafe { *std::ptr::with_exposed_provenance::<isize>(descriptor + 8) };
        if offset < 0 && (descriptor.cast_signed() == offset || argument() == offset) {
            // SAFETY: it writes a word of ours.
            unsafe {
                asm!("mov [rip + timeprofile_fixed_offset], {}", in(reg) offset, options(nostack))
            };
        }
    }

    /// From the start of the thread's storage.
    #[inline(always)]
    fn offset() -> isize {
        let fixed: isize;
        // SAFETY: it reads a word of ours.
        unsafe {
            asm!("mov {}, [rip + timeprofile_fixed_offset]", out(reg) fixed, options(pure, readonly, nostack))
        };
        if fixed != 0 {
            return fixed;
        }
        crate::sys::hint::unlikely();
        ask_loader().1
    }

    /// Gives the address of the variable's descriptor, and its offset in this thread.
    #[inline(always)]
    fn ask_loader() -> (usize, isize) {
        let (descriptor, offset);
        // SAFETY: this is the ABI's sequence. It promises to keep all other registers, but glibc before
        // 2.40 may change those for vectors, when it allocates a thread's storage.
        unsafe {
            asm!(
                "leaq timeprofile_thread_pointer@TLSDESC(%rip), %rax",
                "movq %rax, {}",
                "call *timeprofile_thread_pointer@TLSCALL(%rax)",
                out(reg) descriptor,
                out("rax") offset,
                out("zmm0") _, out("zmm1") _, out("zmm2") _, out("zmm3") _, out("zmm4") _, out("zmm5") _,
                out("zmm6") _, out("zmm7") _, out("zmm8") _, out("zmm9") _, out("zmm10") _, out("zmm11") _,
                out("zmm12") _, out("zmm13") _, out("zmm14") _, out("zmm15") _, out("zmm16") _, out("zmm17") _,
                out("zmm18") _, out("zmm19") _, out("zmm20") _, out("zmm21") _, out("zmm22") _, out("zmm23") _,
                out("zmm24") _, out("zmm25") _, out("zmm26") _, out("zmm27") _, out("zmm28") _, out("zmm29") _,
                out("zmm30") _, out("zmm31") _, out("k1") _, out("k2") _, out("k3") _, out("k4") _, out("k5") _,
                out("k6") _, out("k7") _, out("k0") _,
                options(att_syntax, pure, nomem),
            );
        }
        (descriptor, offset)
    }

    /// The address of the thread's storage.
    #[inline(always)]
    pub fn key() -> usize {
        let address;
        // SAFETY: that is the storage's first word.
        unsafe { asm!("mov {}, fs:0", out(reg) address, options(pure, nomem, nostack)) };
        address
    }

    #[inline(always)]
    pub fn address() -> *const super::AtomicPtr<super::Flags> {
        std::ptr::with_exposed_provenance(key().wrapping_add_signed(offset()))
    }

    /// It does without the address, which is in a cache line of its own.
    #[inline(always)]
    pub fn get() -> *const super::Flags {
        let pointer;
        // SAFETY: it reads the variable.
        unsafe {
            asm!("mov {}, fs:[{}]", lateout(reg) pointer, in(reg) offset(), options(readonly, nostack))
        };
        pointer
    }
}

#[cfg(not(all(feature = "bindings", target_arch = "x86_64", target_os = "linux", not(miri))))]
mod variable {
    use super::{AtomicPtr, Flags, SLOW_PATH_ONLY};

    #[cfg(feature = "bindings")]
    pub fn look_for_fixed_offset() {}

    #[inline(always)]
    pub fn key() -> usize {
        address().addr()
    }

    #[inline(always)]
    pub fn address() -> *const AtomicPtr<Flags> {
        thread_local! {
            static POINTER: AtomicPtr<Flags> = const { AtomicPtr::new((&raw const SLOW_PATH_ONLY).cast_mut()) };
        }
        POINTER.with(std::ptr::from_ref)
    }

    #[inline(always)]
    pub fn get() -> *const Flags {
        // SAFETY: as in `set`.
        unsafe { (*address()).load(super::Relaxed) }
    }
}

#[cfg(feature = "bindings")]
pub use variable::look_for_fixed_offset;
pub use variable::{get, key};

#[inline(always)]
pub fn set(pointer: *const Flags) {
    // SAFETY: it has no destructor, so it lasts as long as its thread.
    unsafe { (*variable::address()).store(pointer.cast_mut(), Relaxed) }
}
