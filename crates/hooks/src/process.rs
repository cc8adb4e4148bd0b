//! Whether this process is profiled, and when its run opens.
//!
//! A preloaded library is in every process below `timeprofile run`: a shell script, each of its
//! commands, the solver and the solver's children. The one that is profiled is the first on its
//! branch to start MPI, to open a parallel region, or to have timers of its own.

use std::ffi::{CStr, c_char};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};

use crate::address_map::AddressMap;
use crate::loader::{self, Module};
use crate::symbols::Symbols;
use crate::{blind_spots, keeping_errno, timing};

/// The process that loaded the hooks. A child that it forks has another id.
static LOADED_IN: AtomicU32 = AtomicU32::new(0);
/// Whether the program has reached a hook, or has timers of its own.
static HAS_SEEN_CALLS: AtomicBool = AtomicBool::new(false);
/// Whether a run has been opened, or is no longer to be opened without MPI.
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = at_start;

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = at_exit;

/// The variable that `timeprofile run` sets: a `-`, and the id of the process that it became. The
/// profiled process turns the `-` into a `+`, which its children inherit.
struct Launch(*mut c_char);

impl Launch {
    /// `None` if the hooks were linked, or preloaded by hand.
    fn find() -> Option<Self> {
        // SAFETY: the name is a C string, and so is a value that is not null.
        unsafe {
            let value = libc::getenv(c"TIMEPROFILE_LAUNCH".as_ptr());
            (!value.is_null() && *value != 0).then_some(Self(value))
        }
    }

    fn text(&self) -> &[u8] {
        // SAFETY: `find` has seen a C string there.
        unsafe { CStr::from_ptr(self.0) }.to_bytes()
    }

    fn is_this_process(&self) -> bool {
        self.text()[1..] == *std::process::id().to_string().as_bytes()
    }

    /// Fails in a child of the profiled process.
    fn claim(&self) -> bool {
        let is_free = self.text()[0] == b'-';
        if is_free {
            // SAFETY: the environment's strings are writable. Unlike `setenv`, changing one byte is
            // safe while the program's threads read the environment.
            unsafe { self.0.write_volatile(b'+' as c_char) };
        }
        is_free || self.is_this_process()
    }
}

/// Decides at the first call, so only ask once the program has shown that it is of interest.
pub fn is_profiled() -> bool {
    static DECISION: AddressMap<bool, 1> = AddressMap::new();
    static IS_CLAIMED: AtomicBool = AtomicBool::new(false);
    *DECISION.get_or_insert(0, || {
        HAS_SEEN_CALLS.store(true, Relaxed);
        // Threads may race here, and the second must not take the first one's claim for a parent's.
        let is_ours = Launch::find().is_none_or(|launch| {
            IS_CLAIMED.fetch_or(launch.text()[0] == b'-', SeqCst);
            launch.claim() || IS_CLAIMED.load(SeqCst)
        });
        is_ours && blind_spots::check_executable()
    })
}

/// Opens the run of a program that has not started MPI, unless one has been opened. Returns whether
/// the process is profiled.
pub fn begin_alone() -> bool {
    let is_profiled = is_profiled();
    if is_profiled && !HAS_BEGUN.swap(true, SeqCst) && LOADED_IN.load(Relaxed) == std::process::id()
    {
        timing::tp_open_default_run(None);
    }
    is_profiled
}

pub fn has_begun() -> bool {
    HAS_BEGUN.load(SeqCst)
}

/// Notes that the run is the MPI job's from here on.
pub fn begin_in_job() {
    HAS_BEGUN.store(true, SeqCst);
}

extern "C" fn at_start() {
    keeping_errno(|| {
        LOADED_IN.store(std::process::id(), Relaxed);
        let is_loaded = |name| loader::lookup(libc::RTLD_DEFAULT, name).is_some();
        let executable = Module::executable();
        let has_timers = executable.is_ours()
            || Symbols::of(&executable)
                .is_some_and(|symbols| symbols.imports().any(|name| name.starts_with("tp_")));
        // With MPI the wall time begins after `MPI_Init`, whose length is the launcher's doing.
        if is_loaded(c"PMPI_Init") {
            return;
        }
        if has_timers {
            begin_alone();
        } else if is_loaded(c"omp_get_thread_num") {
            // The run waits for the first parallel region, since many a tool in a script links OpenMP
            // and never uses it.
            timing::start_wall_clock();
        }
    });
}

/// Says why there is no report, if this is the program that the user meant to profile.
extern "C" fn at_exit() {
    if HAS_SEEN_CALLS.load(Relaxed) || LOADED_IN.load(Relaxed) != std::process::id() {
        return;
    }
    if Launch::find().is_some_and(|launch| launch.text()[0] != b'-') {
        return;
    }
    // A shell has left the work to its children, which speak for themselves.
    let is_meant = Launch::find().is_some_and(|launch| launch.is_this_process()) && !had_children();
    blind_spots::explain_silence(is_meant);
}

fn had_children() -> bool {
    // SAFETY: zeros are a valid `rusage`, and the call only fills it in.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage) == 0 && usage.ru_maxrss > 0
    }
}
