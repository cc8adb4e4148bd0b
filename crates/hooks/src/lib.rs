//! Times a program's MPI calls and OpenMP parallel regions, without edits to the program.
//!
//! This library defines functions with the names of MPI's and libgomp's. The dynamic loader finds
//! them first, because `timeprofile run` has preloaded it or the program has linked it. Each opens a
//! region through timeprofile's C interface, and calls the function that it has hidden. LLVM's
//! libomp offers callbacks instead.
//!
//! A Rust program depends on this crate, and names it with `use timeprofile_hooks as _;`.
//!
//! | Module | Job |
//! |---|---|
//! | `process` | Decides whether this process is profiled, and opens its run |
//! | `blind_spots` | Tells the user what the hooks cannot see |
//! | `mpi`, `openmp` | The hooks |
//! | `timing` | The calls into timeprofile |
//! | `loader`, `symbols` | What is loaded, and what its functions are called |

// Arguments are passed on as words, which is right for these calling conventions.
#![cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]

mod address_map;
mod blind_spots;
#[path = "../../capi/src/group_type.rs"]
mod group_type;
mod loader;
mod mpi;
mod openmp;
mod process;
mod symbols;
mod timing;

#[cfg(feature = "bundled")]
use timeprofile_capi as _;

/// An integer or a pointer among a function's arguments. If it is a C `int`, only its low half has
/// meaning.
type Word = usize;

/// Prints one line to standard error. All ranks would say the same, so only the first does.
fn warn(message: impl std::fmt::Display) {
    // MPI itself cannot be asked, since it may be unknown or out of sight.
    let ranks = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK", "SLURM_PROCID"];
    if ranks.into_iter().find_map(std::env::var_os).is_none_or(|rank| rank == "0") {
        warn_on_any_rank(message);
    }
}

fn warn_on_any_rank(message: impl std::fmt::Display) {
    let line = format!("timeprofile: {message}\n");
    // SAFETY: the pointer and the length are those of the string.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

/// Runs rare work that makes system calls, and leaves the program its `errno`.
#[cold]
#[inline(never)]
fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the location is this thread's own.
    let errno = unsafe { *libc::__errno_location() };
    let result = work();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
    result
}
