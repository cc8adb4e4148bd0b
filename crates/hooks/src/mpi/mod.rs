//! MPI's calls as regions. No `mpi.h` is compiled in, so one binary serves every MPI that it knows.
//!
//! `calls.rs` is the table from which the hooks are made, and `bytes.rs` has its rules for what a
//! call sends. `library.rs` knows how MPIs differ. `job.rs` opens and closes the run.

mod bytes;
mod calls;
mod job;
mod library;
mod type_sizes;

use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use crate::timing::{Span, StaticRegion};
use library::Library;

/// Set from `MPI_Init` to `MPI_Finalize`, if the calls are timed.
static TIMED: AtomicPtr<Library> = AtomicPtr::new(ptr::null_mut());
/// Whether `MPI_Init` has reached us, or the user has been told that it has not.
static HAS_SEEN_INIT: AtomicBool = AtomicBool::new(false);

/// Until Fortran has made a call, a call from C need not look whether it is inside one.
static HAS_FORTRAN: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_IN_CALL: Cell<bool> = const { Cell::new(false) };
}

/// Marks this thread as inside an MPI call. One binding may call another, as MPICH's Fortran calls
/// its C, and only the program's own call counts.
struct Outermost(NonNull<Cell<bool>>);

impl Outermost {
    #[inline(always)]
    fn new() -> Option<Self> {
        // The address is kept, because finding a thread-local in a shared library takes a call.
        IS_IN_CALL.with(|is_in_call| (!is_in_call.replace(true)).then(|| Self(is_in_call.into())))
    }
}

impl Drop for Outermost {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: it has no destructor, and this type stays on its thread.
        unsafe { self.0.as_ref() }.set(false);
    }
}

/// A call that is being timed.
struct Call {
    library: &'static Library,
    span: Span,
    _outermost: Option<Outermost>,
}

impl Call {
    #[inline(always)]
    fn begin(region: &StaticRegion, is_from_fortran: bool) -> Option<Self> {
        // SAFETY: it is null or was leaked.
        let Some(library) = (unsafe { TIMED.load(Acquire).as_ref() }) else {
            tell_if_init_was_missed();
            return None;
        };
        if is_from_fortran && !HAS_FORTRAN.load(Relaxed) {
            HAS_FORTRAN.store(true, Relaxed);
        }
        let may_nest = is_from_fortran || HAS_FORTRAN.load(Relaxed);
        let _outermost = if may_nest { Some(Outermost::new()?) } else { None };
        Some(Self { library, span: region.open(), _outermost })
    }
}

#[cold]
fn tell_if_init_was_missed() {
    if !HAS_SEEN_INIT.load(Relaxed) && !HAS_SEEN_INIT.swap(true, Relaxed) {
        crate::keeping_errno(|| {
            if crate::process::is_profiled() {
                crate::warn(
                    "MPI calls are not timed: the hooks did not see MPI_Init. The program may use \
                     sessions, or PMPI_Init",
                );
            }
        });
    }
}
