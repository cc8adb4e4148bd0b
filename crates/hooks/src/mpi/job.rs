//! The run of an MPI job: it opens in `MPI_Init`, and reports in `MPI_Finalize` or `MPI_Abort`.
//!
//! It is a default run, so it gives way if the program opens its own. That may happen on some ranks
//! only, so all ranks compare notes before each collective step.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use super::library::{Handle, Library, Status};
use super::{HAS_SEEN_INIT, Outermost, TIMED};
use crate::group_type::tp_group;
use crate::loader::{self, Hidden, Module};
use crate::timing::{self, Region, Time};
use crate::{Word, blind_spots, keeping_errno, process, warn};

/// Set for good once MPI has started, if we know it.
static JOB: AtomicPtr<Job> = AtomicPtr::new(ptr::null_mut());

struct Job {
    library: Library,
    /// A duplicate of the world, so that our messages never match the program's.
    comm: Handle,
    /// The barrier that timeprofile is waiting at.
    request: AtomicUsize,
    /// Cleared if the ranks cannot report together. Each then writes its own report.
    is_together: AtomicBool,
}

/// Makes the hooks of a call in all bindings. `$around` gets a function that makes the call and
/// returns its status.
macro_rules! hooks {
    ($around:ident: $c:literal ($($in_c:ident)*), $fortran:literal ($($argument:ident)*)) => {
        const _: () = {
            #[unsafe(export_name = $c)]
            unsafe extern "C-unwind" fn hook($($in_c: Word),*) -> c_int {
                static HIDDEN: Hidden = Hidden::new(concat!($c, "\0"));
                type Function = unsafe extern "C-unwind" fn($($in_c: Word),*) -> c_int;
                // SAFETY: this is its signature, and the arguments are the program's.
                $around(&|| unsafe { HIDDEN.get::<Function>()($($in_c),*) })
            }
        };
        hooks!($around: $fortran "_" ($($argument)*));
        hooks!($around: $fortran "_f08_" ($($argument)*));
    };
    ($around:ident: $name:literal $suffix:literal ($($argument:ident)*)) => {
        const _: () = {
            #[unsafe(export_name = concat!($name, $suffix))]
            unsafe extern "C-unwind" fn hook($($argument: Word,)* error: *mut c_int) {
                static HIDDEN: Hidden = Hidden::new(concat!($name, $suffix, "\0"));
                type Function = unsafe extern "C-unwind" fn($($argument: Word,)* *mut c_int);
                // SAFETY: this is its signature, and the arguments are the program's.
                $around(&|| unsafe {
                    HIDDEN.get::<Function>()($($argument,)* error);
                    error.as_ref().copied().unwrap_or(0)
                });
            }
        };
    };
}

hooks!(init: "MPI_Init" (argc argv), "mpi_init" ());
hooks!(init: "MPI_Init_thread" (argc argv asked given), "mpi_init_thread" (asked given));
hooks!(finalize: "MPI_Finalize" (), "mpi_finalize" ());
hooks!(abort: "MPI_Abort" (comm code), "mpi_abort" (comm code));

type HiddenCall<'a> = &'a dyn Fn() -> c_int;

fn init(call: HiddenCall<'_>) -> c_int {
    let Some(_outermost) = Outermost::new() else { return call() };
    let is_first = !HAS_SEEN_INIT.swap(true, Relaxed);
    // If the wall clock runs already, this wait must not pass for work.
    let waiting = process::has_begun().then(|| Region::new("MPI_Init", Time::Waiting).open());
    let status = call();
    drop(waiting);
    if status == 0 && is_first {
        keeping_errno(|| process::is_profiled().then(open));
    }
    status
}

fn open() {
    let library = match Library::find() {
        Ok(library) => library,
        Err(which) => {
            return warn(format_args!("MPI calls are not timed: this MPI is unknown ({which})"));
        }
    };
    let (mut comm, mut rank, mut ranks) = (0, 0, 0);
    // SAFETY: MPI has started, and the program has yet to make a call on any rank.
    unsafe {
        (library.functions.comm_dup)(library.constants.world, &mut comm);
        (library.functions.comm_rank)(comm, &mut rank);
        (library.functions.comm_size)(comm, &mut ranks);
    }
    if rank == 0 {
        let caller = loader::caller().and_then(Module::holding);
        caller.filter(|module| !module.is_executable()).inspect(blind_spots::check_plug_in);
    }
    let job = Job { library, comm, request: 0.into(), is_together: true.into() };
    let job = &*Box::leak(Box::new(job));
    JOB.store(ptr::from_ref(job).cast_mut(), Release);
    process::begin_in_job();
    // Its integer handles go unused, since there is only one job.
    let group = tp_group {
        comm: 0,
        rank,
        ranks,
        world_rank: rank,
        world_ranks: ranks,
        is_inter: 0,
        is_alive: Some(is_alive),
        least: Some(least),
        begin_barrier: Some(begin_barrier),
        is_done: Some(is_done),
        send: Some(send),
        probe: Some(probe),
        receive: Some(receive),
        release: Some(release),
    };
    timing::tp_open_default_run(has_no_own_run_anywhere().then_some(&group));
    TIMED.store(ptr::from_ref(&job.library).cast_mut(), Release);
}

/// Collective.
fn has_no_own_run_anywhere() -> bool {
    least(0, (timing::tp_has_own_run() == 0).into()) == 1
}

fn finalize(call: HiddenCall<'_>) -> c_int {
    if !TIMED.swap(ptr::null_mut(), AcqRel).is_null() {
        keeping_errno(|| {
            // A rank that is done early waits here, which shows an imbalance in the last step.
            let waiting = Region::new("MPI_Finalize", Time::Waiting).open();
            job().is_together.store(has_no_own_run_anywhere(), Relaxed);
            drop(waiting);
            flush_output();
            timing::tp_close_default_run();
            let mut comm = job().comm;
            // SAFETY: this is the communicator's last use.
            unsafe { (job().library.functions.comm_free)(&mut comm) };
        });
    }
    call()
}

/// An error handler may call it from inside another call.
fn abort(call: HiddenCall<'_>) -> c_int {
    if process::has_begun() {
        timing::tp_abort_run();
    }
    call()
}

/// Keeps the tables from overtaking what the program has printed, unless a thread holds the stream.
fn flush_output() {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
        fn ftrylockfile(stream: *mut libc::FILE) -> c_int;
        fn funlockfile(stream: *mut libc::FILE);
    }
    // SAFETY: glibc's standard streams stay valid even when they are closed.
    unsafe {
        if ftrylockfile(stdout) == 0 {
            libc::fflush(stdout);
            funlockfile(stdout);
        }
    }
}

fn job() -> &'static Job {
    // SAFETY: `open` has leaked it before any of the callers can run.
    unsafe { &*JOB.load(Acquire) }
}

extern "C" fn is_alive() -> c_int {
    job().is_together.load(Relaxed).into()
}

extern "C" fn least(_: c_int, value: i64) -> i64 {
    let Job { library: Library { constants, functions, .. }, comm, .. } = job();
    let mut least = value;
    // SAFETY: both buffers hold one integer of this type.
    unsafe { (functions.allreduce)(&value, &mut least, 1, constants.int64, constants.min, *comm) };
    least
}

extern "C" fn begin_barrier(_: c_int) -> c_int {
    let mut request = 0;
    // SAFETY: the communicator is ours.
    unsafe { (job().library.functions.ibarrier)(job().comm, &mut request) };
    job().request.store(request, Relaxed);
    0
}

extern "C" fn is_done(_: c_int) -> c_int {
    let (mut request, mut is_done) = (job().request.load(Relaxed), 0);
    // SAFETY: the request is that of a barrier that has not been passed.
    unsafe { (job().library.functions.test)(&mut request, &mut is_done, &mut Status::default()) };
    is_done
}

unsafe extern "C" fn send(_: c_int, to: c_int, bytes: *const c_void, length: c_int) {
    let Job { library: Library { constants, functions, .. }, comm, .. } = job();
    // SAFETY: timeprofile gives a buffer of this length.
    unsafe { (functions.send)(bytes, length, constants.byte, to, 0, *comm) };
}

extern "C" fn probe(_: c_int, from: c_int) -> c_int {
    let Job { library: Library { constants, functions, .. }, comm, .. } = job();
    let (mut status, mut length) = (Status::default(), 0);
    // SAFETY: the first call fills in the status that the second reads.
    unsafe {
        (functions.probe)(from, 0, *comm, &mut status);
        (functions.get_count)(&status, constants.byte, &mut length);
    }
    length
}

unsafe extern "C" fn receive(_: c_int, from: c_int, bytes: *mut c_void, length: c_int) {
    let Job { library: Library { constants, functions, .. }, comm, .. } = job();
    let mut status = Status::default();
    // SAFETY: timeprofile gives a buffer of this length.
    unsafe { (functions.recv)(bytes, length, constants.byte, from, 0, *comm, &mut status) };
}

/// The communicator is freed in `finalize`, on all ranks, whether or not they had a run.
extern "C" fn release(_: c_int) {}
