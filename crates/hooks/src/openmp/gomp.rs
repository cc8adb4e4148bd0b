//! Hooks for libgomp, which has no interface for tools. GCC turns the body of a region or a task
//! into a function, and hands that to the runtime. We hand over one of ours, which calls it.
//!
//! No hook adds a barrier or any other call to the runtime, so it behaves as it would without us.

use std::cell::Cell;
use std::ffi::CStr;

use super::trampolines::stand_in_for;
use super::{BARRIER, Member, Restore, TASKWAIT, new_row};
use crate::Word;
use crate::address_map::AddressMap;
use crate::loader::{self, Module};
use crate::timing::{Region, Team};

pub type Body = unsafe extern "C-unwind" fn(Word);

struct Thread {
    member: Member,
    /// The runtime of the team that the thread is in.
    runtime: Cell<Option<&'static Runtime>>,
}

thread_local! {
    static THREAD: Thread = const { Thread { member: Member::new(), runtime: Cell::new(None) } };
}

/// This is inlined, as `LocalKey::with` may not be.
#[inline(always)]
fn this_thread<'a>() -> &'a Thread {
    // SAFETY: it has no destructor, and a reference to its cells cannot leave the thread.
    unsafe { &*THREAD.with(std::ptr::from_ref) }
}

/// What each thread of a team is given in place of the region's data.
#[repr(C)]
struct Assignment<'a> {
    /// `GOMP_parallel_reductions` reads the first word of the data, so that is copied here.
    first_word: Word,
    body: Body,
    data: Word,
    team: &'a Team,
    runtime: &'static Runtime,
}

unsafe extern "C-unwind" fn run_share(assignment: Word) {
    // SAFETY: it is on the stack of `parallel`, which returns after all shares have.
    let (assignment, thread) = (unsafe { &*(assignment as *const Assignment) }, this_thread());
    thread.runtime.set(Some(assignment.runtime));
    let _work = thread.member.join(assignment.team);
    // SAFETY: the program has given this function this data.
    unsafe { (assignment.body)(assignment.data) }
}

/// # Safety
/// The runtime calls it, through a stand-in that [`task`] has given out.
#[inline(never)]
pub unsafe fn run_task(data: Word, task: Body) {
    // SAFETY: the task was made in a team of ours, and only threads that have joined that run it.
    unsafe {
        let _work = this_thread().member.run_task();
        task(data);
    }
}

/// Runs a parallel region. `start` calls the runtime, with the function and the data that it is given.
#[inline(always)]
fn parallel(
    body: Body,
    data: Word,
    first_word: Word,
    start: impl FnOnce(&Runtime, Body, Word) -> Word,
) -> Word {
    static SITES: AddressMap<(&Runtime, Option<Region>), 1024> = AddressMap::new();
    let address = body as usize;
    let learn = move || (Runtime::of(address), new_row(address));
    let &(runtime, row) = SITES.get_or_insert(address, learn);
    let Some(row) = row else { return start(runtime, body, data) };
    let thread = this_thread();
    let _outer = (Restore::new(&thread.runtime, Some(runtime)), thread.member.suspend());
    let team = Team::open(row);
    let assignment = Assignment { first_word, body, data, team: &team, runtime };
    start(runtime, run_share, (&raw const assignment).expose_provenance())
}

/// The runtime that is to run a task, and the function to give it.
#[inline(always)]
fn task(body: Body) -> (&'static Runtime, Body) {
    static SITES: AddressMap<(&Runtime, Body), 1024> = AddressMap::new();
    let learn = move || (Runtime::of(body as usize), stand_in_for(body));
    let &(runtime, stand_in) = SITES.get_or_insert(body as usize, learn);
    (runtime, if this_thread().member.is_working.get() { stand_in } else { body })
}

/// Declares the hooks, and a [`Runtime`] with the functions that they hide.
macro_rules! entry_points {
    (
        regions: $($region:ident($($of_region:ident)*) $(reading $reads:ident)?,)*
        ; tasks: $($task:ident($($of_task:ident)*),)*
        ; waits: $($wait:ident($($of_wait:ident)?) in $row:ident,)*
    ) => {
        /// An older runtime lacks some of the functions, and then the program does not call them.
        #[allow(non_snake_case)]
        struct Runtime {
            $($region: Option<unsafe extern "C-unwind" fn(Body, Word, $($of_region: Word),*) -> Word>,)*
            $($task: Option<unsafe extern "C-unwind" fn(Body, $($of_task: Word),*)>,)*
            $($wait: Option<unsafe extern "C-unwind" fn($($of_wait: Word)?) -> Word>,)*
        }

        impl Runtime {
            fn new(lookup: &dyn Fn(&CStr) -> Option<usize>) -> Self {
                Self {
                    $($region: entry_points!(@find lookup $region),)*
                    $($task: entry_points!(@find lookup $task),)*
                    $($wait: entry_points!(@find lookup $wait),)*
                }
            }
        }

        $(#[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $region(body: Body, data: Word, $($of_region: Word),*) -> Word {
            let first_word = entry_points!(@first_word data $($reads)?);
            // SAFETY: the arguments are the program's, or stand in for them.
            parallel(body, data, first_word, |runtime, body, data| unsafe {
                entry_points!(@get runtime $region)(body, data, $($of_region),*)
            })
        })*

        $(#[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $task(body: Body, $($of_task: Word),*) {
            let (runtime, body) = task(body);
            // SAFETY: as for a region.
            unsafe { entry_points!(@get runtime $task)(body, $($of_task),*) }
        })*

        $(#[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $wait($($of_wait: Word)?) -> Word {
            let thread = this_thread();
            let runtime = thread.runtime.get().unwrap_or_else(Runtime::of_caller);
            let _wait = thread.member.wait(&$row);
            // SAFETY: the argument is the program's.
            unsafe { entry_points!(@get runtime $wait)($($of_wait)?) }
        })*
    };
    (@name $name:ident) => {
        CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()).unwrap_or_default()
    };
    (@find $lookup:ident $name:ident) => {
        // SAFETY: the field has the function's signature.
        $lookup(entry_points!(@name $name)).map(|at| unsafe { std::mem::transmute_copy(&at) })
    };
    (@get $runtime:ident $name:ident) => {
        $runtime.$name.unwrap_or_else(|| loader::undefined(entry_points!(@name $name)))
    };
    (@first_word $data:ident) => { 0 };
    (@first_word $data:ident $reads:ident) => {
        // SAFETY: the runtime would read the same word.
        unsafe { *($data as *const Word) }
    };
}

// A loop that is combined with its region has an entry point for each schedule. A result is passed
// on as a word, whether or not there is one.
entry_points! {
    regions:
    GOMP_parallel(threads flags),
    GOMP_parallel_reductions(threads flags) reading data,
    GOMP_parallel_sections(threads count flags),
    GOMP_parallel_loop_static(threads start end step chunk flags),
    GOMP_parallel_loop_dynamic(threads start end step chunk flags),
    GOMP_parallel_loop_guided(threads start end step chunk flags),
    GOMP_parallel_loop_runtime(threads start end step flags),
    GOMP_parallel_loop_nonmonotonic_dynamic(threads start end step chunk flags),
    GOMP_parallel_loop_nonmonotonic_guided(threads start end step chunk flags),
    GOMP_parallel_loop_nonmonotonic_runtime(threads start end step flags),
    GOMP_parallel_loop_maybe_nonmonotonic_runtime(threads start end step flags),
    ; tasks:
    GOMP_task(data copy size alignment is_deferred flags depend priority detach),
    GOMP_taskloop(data copy size alignment flags tasks priority start end step),
    GOMP_taskloop_ull(data copy size alignment flags tasks priority start end step),
    ; waits:
    GOMP_barrier() in BARRIER,
    GOMP_barrier_cancel() in BARRIER,
    GOMP_loop_end() in BARRIER,
    GOMP_loop_end_cancel() in BARRIER,
    GOMP_sections_end() in BARRIER,
    GOMP_sections_end_cancel() in BARRIER,
    GOMP_single_copy_start() in BARRIER,
    GOMP_single_copy_end(data) in BARRIER,
    GOMP_workshare_task_reduction_unregister(is_cancelled) in BARRIER,
    GOMP_taskwait() in TASKWAIT,
    GOMP_taskwait_depend(depend) in TASKWAIT,
    GOMP_taskgroup_end() in TASKWAIT,
}

impl Runtime {
    /// The runtime that all code uses, if the executable has brought one.
    fn global() -> Option<&'static Self> {
        static GLOBAL: AddressMap<Option<Runtime>, 1> = AddressMap::new();
        let next = |name: &CStr| loader::lookup(libc::RTLD_NEXT, name);
        GLOBAL
            .get_or_insert(0, || next(c"GOMP_parallel").map(|at| Self::pinned(at, &next)))
            .as_ref()
    }

    /// The runtime that the code at this address would have called. Plug-ins may each bring their
    /// own, as Python's wheels do, and one's threads mean nothing to another.
    fn of(address: usize) -> &'static Self {
        static BY_MODULE: AddressMap<Runtime, 1> = AddressMap::new();
        Self::global().unwrap_or_else(|| {
            let module = Module::holding(address).unwrap_or_else(Module::executable);
            BY_MODULE.get_or_insert(module.addresses.start, || {
                let lookup = |name: &CStr| module.lookup(name);
                lookup(c"GOMP_parallel").map_or_else(Self::load, |at| Self::pinned(at, &lookup))
            })
        })
    }

    /// For a barrier outside any team, which comes with no address of the program's.
    #[cold]
    fn of_caller() -> &'static Self {
        Self::global()
            .unwrap_or_else(|| crate::keeping_errno(|| Self::of(loader::caller().unwrap_or(0))))
    }

    fn pinned(address: usize, lookup: &dyn Fn(&CStr) -> Option<usize>) -> Self {
        Module::holding(address).inspect(Module::pin);
        Self::new(lookup)
    }

    /// A linker drops libgomp if the hooks define all that the program needs of it.
    fn load() -> Self {
        let library = loader::open(c"libgomp.so.1", 0);
        Self::new(&|name| loader::lookup(library?, name))
    }
}
